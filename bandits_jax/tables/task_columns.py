"""Columns that describe a task: its context, and its place in time."""

import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from jaxtyping import Float

from bandits_jax.errors import InputError
from bandits_jax.tables.keys import TableKeys
from bandits_jax.tables.spellings import arm_keys, without_codes
from bandits_jax.tables.table import Column, Table

FILE_ORDER = "row"
MOST_CATEGORIES = 1000
NUMERIC = re.compile(r"[-+−]?[\d.,\s]*\d(?:[eE][-+]?\d+)?")


def in_order(table: Table, keys: TableKeys, row_tasks: pd.Series, tasks: list[str]) -> list[str]:
    """`tasks` by the earliest time among their rows; equal times go by the file's order."""
    rows = row_tasks[row_tasks.isin(tasks)].to_frame()
    if keys.order_by is not None and keys.order_by != FILE_ORDER:
        cells = _cells(table, keys, "order_by", keys.order_by)[rows.index]
        rows["time"] = _times(table, cells)
        untimed = rows.time.isna().groupby(rows.task).transform("all")
        table.refuse(cells, untimed, "is empty, and so is every other row of its task")
        rows = rows.sort_values("time", kind="stable")
    return rows.task.drop_duplicates().tolist()


class Coordinate(NamedTuple):
    shares: Float[np.ndarray, " tasks"]
    """From 0 to 1."""
    categories: int
    """0 for numbers."""
    note: str
    values: list[Any]
    """Each task's number or category as it was read, or None."""


def read_context(
    table: Table, keys: TableKeys, row_tasks: pd.Series, tasks: list[str]
) -> list[Coordinate]:
    played = row_tasks[row_tasks.isin(tasks)] if keys.context else row_tasks
    return [_coordinate(table, keys, column, played, tasks) for column in keys.context]


def _coordinate(
    table: Table, keys: TableKeys, column: Column, played: pd.Series, tasks: list[str]
) -> Coordinate:
    name = f"context {column}"
    cells = _cells(table, keys, "context", column)[played.index].rename(name)
    if (cells := table.without_errors(cells[cells != ""])).empty:
        raise InputError(f"{table.source} has no value for context={column} in a played task")
    numeric = _mostly_numbers(cells)
    rows = pd.DataFrame(
        {"task": played[cells.index], name: table.numbers(cells) if numeric else arm_keys(cells)}
    )
    values = table.agreed(rows, ["task"], name).reindex(tasks)
    lacking = f", and none for {values.isna().sum():,} tasks" * bool(values.isna().any())
    plain = values.astype(object).where(values.notna(), None).tolist()
    if numeric:
        # Ranks, so that neither the unit nor an outlier matters.
        shares = ((values.rank() - 0.5) / values.count()).fillna(0.5)
        return Coordinate(shares.to_numpy(), 0, f"{name}: numbers{lacking}", plain)
    codes, names = pd.factorize(values.fillna(""), sort=True)
    if len(names) > MOST_CATEGORIES:
        raise InputError(
            f"{table.source} has {len(names):,} categories for context={column}, where "
            f"{MOST_CATEGORIES} work: is that the wrong column?"
        )
    note = f"{name}: {len(names)} categories{lacking}"
    return Coordinate((codes + 0.5) / len(names), len(names), note, plain)


def _cells(table: Table, keys: TableKeys, key: str, column: Column) -> pd.Series:
    """A number that stands for no answer, such as 0 or -1, is a real value in these columns."""
    words = [code for code in keys.missing if not NUMERIC.fullmatch(str(code))]
    return without_codes(table.column(key, column), words)


def _mostly_numbers(cells: pd.Series) -> bool:
    """If so, the other cells are slips or codes, which must not turn the column into categories."""
    counts = cells.value_counts()
    numeric = [bool(NUMERIC.fullmatch(cell)) for cell in counts.index]
    return counts[numeric].sum() > len(cells) / 2 or sum(numeric) > len(counts) / 2


def _times(table: Table, cells: pd.Series) -> pd.Series:
    given = cells[cells != ""]
    if len(given) and given.str.fullmatch(r"[0-9]{16,19}").all():  # more digits than a float holds
        return given.astype("uint64").rank().reindex(cells.index)
    if given.empty or (_mostly_numbers(given) and not given.str.fullmatch(r"(\d+\.){2}\d+").any()):
        return table.numbers(cells)
    times = pd.to_datetime(cells, format="ISO8601", utc=True, errors="coerce")
    fault = "is no number, and no date such as 2024-02-01 or 2024-02-01 14:30"
    table.refuse(cells, times.isna() & (cells != ""), fault)
    return times
