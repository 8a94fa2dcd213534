"""The keys that say how to read a table of answers."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from bandits_jax.errors import require
from bandits_jax.settings import FileName, Keys, as_list, key

Column = Annotated[int, Field(strict=True, ge=0)] | str


class TableKeys(Keys):
    table: FileName = key(None, "The table of answers: text, Excel, Parquet or JSON Lines")
    gold_table: FileName = key(None, "A separate table of each task's right answer")
    header: bool = key(True, "Whether the table has a header")
    task: Annotated[list[Column], BeforeValidator(as_list), Field(min_length=1)] = key(
        ["task"], "The column or columns that name the task, by header or position from 0"
    )
    worker: Column = key("worker", "The column that names the expert")
    workers: Annotated[list[Column], BeforeValidator(as_list)] = key(
        [], "In a wide table, the columns that hold an expert's answers each; * matches any text"
    )
    label: Column = key("label", "The column of answers in a label table")
    gold: Column = key("gold", "The column of right answers, in a label table or in gold_table")
    arm: Column = key("arm", "The column of arms in a value table")
    value: Column = key("value", "The column of advice in a value table, or of forecasts")
    reward: Column = key("reward", "The column of rewards in a value table, or of outcomes")
    context: Annotated[list[Column], BeforeValidator(as_list)] = key(
        [], "Columns, of categories or numbers, that give each task's context"
    )
    order_by: Column | None = key(
        None, "Play in the order of this column of numbers or dates; row is the file's order"
    )
    missing: Annotated[list[int | float | str], BeforeValidator(as_list)] = key(
        [], "Codes that mean no answer or no gold, as an empty cell does"
    )
    scale: tuple[float, float] = key((0.0, 1.0), "The [low,high] range of values and rewards")

    def check_combination(self) -> None:
        super().check_combination()
        require(self.scale[0] < self.scale[1], "scale", list(self.scale), "[low,high], low first")
        for name in ("worker", "label", "value"):
            alone = not (self.workers and self.chose(name))
            require(alone, name, getattr(self, name), "left out with workers")

    def chose(self, name: str) -> bool:
        """Whether the user named this key's column, which then has to exist."""
        return getattr(self, name) != type(self).model_fields[name].default
