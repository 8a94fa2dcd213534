"""A table of text cells: finding its columns, reading its numbers, and naming its faulty rows."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple, NoReturn

import numpy as np
import pandas as pd

from bandits_jax.errors import InputError

Column = int | str
"""A position from 0, or a header."""
TRUTH_VALUES = {"true": "1", "false": "0"}
PLAIN_MARKS = str.maketrans("\N{MINUS SIGN},", "-.")
THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")
"""A number whose one mark may stand for decimals or for thousands."""


class Table(NamedTuple):
    source: str
    cells: pd.DataFrame
    """Stripped text, indexed by line number."""
    headers: tuple[str, ...] | None
    decimal_comma: bool = False
    """Whether the separator suggests decimal commas, so that a dot may mark thousands."""
    notes: Sequence[str] = ()
    """What the reader skipped or assumed."""

    def find(self, column: Column) -> int | None:
        if isinstance(column, int) and column < self.cells.shape[1]:
            return column
        # A number beyond the last column may still be a header, such as a year.
        wanted = header_key(str(column))
        places = [i for i, name in enumerate(self.headers or []) if header_key(name) == wanted]
        if len(places) > 1:
            raise InputError(f"{self.source} has {len(places)} columns named {column!r}")
        return places[0] if places else None

    def column(self, key: str, column: Column) -> pd.Series:
        if (place := self.find(column)) is None:
            raise InputError(
                f"{self.source} has no column for {key}={column}. {self.columns_found}"
            )
        return self.cells[place].rename(key)

    @property
    def columns_found(self) -> str:
        if self.headers is None:
            return f"It has no header; choose columns by position, 0 to {self.cells.shape[1] - 1}"
        return f"Columns found: {', '.join(self.headers)}"

    def names(self, key: str, column: Column) -> pd.Series:
        """A column in which every row must say something."""
        cells = self.column(key, column)
        self.refuse(cells, cells == "", "is empty")
        return cells

    def task_ids(self, columns: Sequence[Column]) -> pd.Series:
        parts = [self.names("task", column) for column in columns]
        if len(parts) == 1:
            return parts[0]
        # Escaped, so that (a/b, c) and (a, b/c) stay apart.
        first, *rest = (part.str.replace(r"([/\\])", r"\\\1", regex=True) for part in parts)
        return first.str.cat(rest, sep="/")

    def numbers(self, cells: pd.Series) -> pd.Series:
        """NaN for an empty cell; anything else must be a finite number, or true or false."""
        numbers = pd.to_numeric(cells, errors="coerce").astype(float)
        unread = cells[~np.isfinite(numbers) & (cells != "")]
        commas = unread[unread.str.contains(",", regex=False)]
        if self.decimal_comma or len(commas):
            dots = cells[cells.str.contains(".", regex=False)]
            if len(commas) and (len(dots) or _may_be_thousands(commas)):
                self.refuse(
                    commas, commas != "", "may hold a decimal comma or a thousands separator"
                )
            if len(dots) < (cells != "").sum() and _may_be_thousands(dots):
                self.refuse(dots, dots != "", "may hold a decimal point or a thousands separator")
        text = unread.str.lower().replace(TRUTH_VALUES).str.translate(PLAIN_MARKS)
        numbers[unread.index] = pd.to_numeric(text, errors="coerce").astype(float)
        self.refuse(unread, ~np.isfinite(numbers[unread.index]), "is not a finite number")
        return numbers

    def agreed(self, rows: pd.DataFrame, keys: list[str], column: str) -> pd.Series:
        """The one value of `column` for each combination of `keys`."""
        distinct = rows.drop_duplicates([*keys, column])
        if (conflicts := distinct.duplicated(keys)).any():
            line = conflicts.idxmax()
            named = ", ".join(f"{key} {distinct[key][line]!r}" for key in keys)
            earlier = (distinct[keys] == distinct.loc[line, keys]).all(axis=1).idxmax()
            self.fail(line, f"{named} has conflicting {column}; row {earlier} says otherwise")
        return distinct.set_index(keys)[column]

    def refuse(self, cells: pd.Series, bad: pd.Series, fault: str) -> None:
        if bad.any():
            line = bad.idxmax()
            self.fail(line, f"{cells.name} {cells[line][:80]!r} {fault}")

    def fail(self, line: object, message: str) -> NoReturn:
        raise InputError(f"{self.source}, row {line}: {message}")


def table_from_frame(frame: pd.DataFrame) -> Table:
    if frame.empty:
        raise InputError("the DataFrame is empty")
    text = frame.astype(object).where(frame.notna(), "").map(str).to_numpy()
    cells = pd.DataFrame(text, dtype=str).apply(lambda column: column.str.strip())
    headers = tuple(str(name).strip() for name in frame)
    return Table("the DataFrame", cells[(cells != "").any(axis=1)], headers)


def header_key(name: str) -> str:
    """Letter case, spacing and the way an accent is stored do not tell headers apart."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def _may_be_thousands(cells: pd.Series) -> bool:
    return all(THOUSANDS.fullmatch(cell.replace("\N{MINUS SIGN}", "-")) for cell in cells)
