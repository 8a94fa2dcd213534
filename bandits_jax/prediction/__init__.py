"""Answers for the tasks of a table that have no gold."""

from bandits_jax.command import Command, deferred
from bandits_jax.settings import MAX_SEED, key
from bandits_jax.tables.keys import Column, TableKeys


class PredictSettings(TableKeys):
    order_by: Column | None = key(
        None, "A column of numbers or dates over which experts may change; row is the file's order"
    )
    root_seed: int = key(0, "The root of all random draws", ge=0, le=MAX_SEED)


COMMAND = Command(
    "Answer the tasks of a table that have no gold",
    PredictSettings,
    ("table=answers.csv", "table=models.parquet task=image gold=truth 'workers=net_*'"),
    deferred(f"{__name__}.report:report"),
)
