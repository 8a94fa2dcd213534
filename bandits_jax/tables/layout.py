"""Which cells of a table hold the answers, be it long or wide, and of which kind they are."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from bandits_jax.errors import InputError
from bandits_jax.tables.header import is_pattern, matches
from bandits_jax.tables.keys import TableKeys
from bandits_jax.tables.reader import read_table
from bandits_jax.tables.spellings import without_codes
from bandits_jax.tables.table import Column, Table
from bandits_jax.tables.task_columns import FILE_ORDER

LAYOUTS = """Name the columns of its layout:
  a row for each answer      task=COLUMN worker=COLUMN label=COLUMN gold=COLUMN
  a column for each expert   workers='[a,b,c]' or 'workers=net_*', and gold=COLUMN
  a value for each arm       task=COLUMN worker=COLUMN arm=COLUMN value=COLUMN reward=COLUMN
  forecasts of an event      task=COLUMN worker=COLUMN value=COLUMN reward=COLUMN"""
CHANCE = r"0?[.,][0-9]*[1-9][0-9]*"
PERCENT = r"100|[0-9]{1,2}([.,][0-9]+)?"
OUTCOME = r"[01](\.0)?|true|false|yes|no"
FEW_LABELS = 5


class Layout(NamedTuple):
    table: Table
    kind: str
    rows: pd.DataFrame
    """The task and the worker of each answer."""
    answers: pd.Series
    """Each label or value; empty if missing."""
    places: list[int]
    """The columns that hold them."""
    task_columns: list[Column]
    """Empty if each row is a task."""


def open_table(s: TableKeys) -> Table:
    labels = [s.label] * (not s.workers) + [s.gold] * (not s.gold_table)
    values = [s.arm, s.reward] + [s.value] * (not s.workers)
    # The other kind's default names are not wanted: "arm" or "value" may well be a label.
    if pointed := _kind_pointed_at(s):
        labels, values = (labels, []) if pointed == "labels" else ([], values)
    wanted = [*s.task, *(s.workers or [s.worker]), *labels, *values, *_task_facts(s)]
    table = read_table(str(s.table), wanted, s.header)
    found = {column: place for column in wanted if (place := table.find(column)) is not None}
    places = list(found.values())
    if table.headers and all(isinstance(column, int) for column in found):
        recurring = sum((table.cells[i] == table.headers[i]).any() for i in places)
        if recurring > 1 and table.headers != tuple(map(str, table.cells)):
            raise InputError(
                f"{table.source} starts with an answer, not a header: add header=false. "
                + table.columns_found
            )
    if not (s.header or s.gold_table):  # a gold table has no gold for a title, which drops it
        _refuse_title(table, places)
    return table


def find_layout(table: Table, keys: TableKeys) -> Layout:
    return _wide(table, keys) if keys.workers else _long(table, keys)


def has_column(table: Table, keys: TableKeys, name: str) -> bool:
    """Whether the table has this key's column, or has to."""
    return keys.chose(name) or table.find(getattr(keys, name)) is not None


def _kind_pointed_at(keys: TableKeys) -> str | None:
    labels, values = map(keys.chose, ("gold", "reward") if keys.workers else ("label", "value"))
    return None if labels == values else "labels" if labels else "values"


def _task_facts(keys: TableKeys) -> list[Column]:
    return [
        *keys.context,
        *([] if keys.order_by is None or keys.order_by == FILE_ORDER else [keys.order_by]),
    ]


def _refuse_title(table: Table, places: list[int]) -> None:
    """Opening rows that share no cell with another row, where all the rest do, are no answers."""
    if len(places) < 4 or any((table.cells[i] == table.cells[i].iloc[0]).sum() > 1 for i in places):
        return
    shares = table.cells[places].apply(lambda cells: cells.duplicated(keep=False)).any(axis=1)
    if shares.is_monotonic_increasing and shares.mean() > 0.5:
        table.fail(
            shares.index[0],
            f"{', '.join(table.cells.iloc[0])[:80]!r} looks like a title or a header, as no other "
            "row shares a cell with it: delete it or, if it is an answer, give the table a header",
        )


def _long(table: Table, keys: TableKeys) -> Layout:
    label, arm, value, reward = (
        table.find(getattr(keys, key)) is not None for key in ("label", "arm", "value", "reward")
    )
    lacking = [f"task={column}" for column in keys.task if table.find(column) is None]
    lacking += [f"worker={keys.worker}"] * (table.find(keys.worker) is None)
    lacking += [f"label={keys.label} or value={keys.value}"] * (not label and not value)
    if lacking:
        raise InputError(
            f"{table.source} has no column for {', nor for '.join(lacking)}. "
            f"{table.columns_found}\n{LAYOUTS}"
        )
    values = value and (not label or (arm and reward and keys.gold_table is None))
    kind = _kind_pointed_at(keys) or ("values" if values else "labels")
    rows = {"task": table.task_ids(keys.task), "worker": table.ids("worker", keys.worker)}
    key = "label" if kind == "labels" else "value"
    answers = without_codes(table.column(key, getattr(keys, key)), keys.missing)
    if kind == "values" and not has_column(table, keys, "arm"):
        kind = "forecasts"
    place = table.find(getattr(keys, key)) or 0
    return Layout(table, kind, pd.DataFrame(rows), answers, [place], keys.task)


def _wide(table: Table, keys: TableKeys) -> Layout:
    places = _worker_places(table, keys)
    names = [table.headers[i] or str(i) if table.headers else str(i) for i in places]
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise InputError(f"{table.source} has {names.count(twice)} columns named {twice!r}")
    filled = (table.cells[places] != "").to_numpy(copy=True)
    filled[:, 0] |= ~filled.any(1)  # a task that nobody answered is still a task
    row, column = np.nonzero(filled)
    parts = [table.cells[place][filled[:, i]] for i, place in enumerate(places)]
    answers = pd.concat(parts).sort_index(kind="stable").reset_index(drop=True)
    answers = without_codes(answers, keys.missing)
    kind = _wide_kind(table, keys, answers)

    by_answer = table._replace(lines=table.cells.index[row])
    if named := keys.task if keys.chose("task") or table.find("task") is not None else []:
        tasks = table.task_ids(named)
    elif keys.gold_table is not None or kind == "values":
        raise InputError(f"{table.source} needs task=COLUMN. {table.columns_found}")
    else:
        lines = table.cells.index
        numbers = np.arange(1, len(lines) + 1) + np.searchsorted(table.empty_rows, lines)
        tasks = pd.Series(numbers, lines).astype(str)
    workers = pd.Series(names).take(column).reset_index(drop=True)
    rows = pd.DataFrame({"task": by_answer.for_each_answer(tasks), "worker": workers})
    answers = answers.rename("label" if kind == "labels" else "value")
    if kind == "labels":
        _refuse_ids(table, answers, workers)
    return Layout(by_answer, kind, rows, answers, places, named)


def _refuse_ids(table: Table, labels: pd.Series, workers: pd.Series) -> None:
    """A pattern may well take in a column of ids or notes, nearly all of whose cells are unique."""
    unique = (~labels.duplicated(keep=False)).groupby(workers)
    if (suspect := (unique.mean() > 0.9) & (unique.sum() > 4 * FEW_LABELS)).any():
        raise InputError(
            f"{table.source} has ids or notes, not labels, in the column {suspect.idxmax()!r}: "
            "leave it out of workers, or name it with task=COLUMN"
        )


def _worker_places(table: Table, keys: TableKeys) -> list[int]:
    """A pattern passes over the columns that other keys name."""
    others = [*keys.task, *[keys.gold] * (not keys.gold_table), keys.arm, keys.reward]
    taken = {table.find(column) for column in (*others, *_task_facts(keys))}
    if keys.gold_table and isinstance(keys.gold, str):
        taken.add(table.find(keys.gold))
    places: list[int] = []
    for column in keys.workers:
        if (place := table.find(column)) is None:
            headers = enumerate(table.headers or ()) if is_pattern(str(column)) else ()
            found = [i for i, x in headers if x and i not in taken and matches(x, str(column))]
            if not found:
                raise InputError(
                    f"{table.source} has no column for workers={column}. {table.columns_found}"
                )
            places += found
        elif place in taken:
            raise InputError(f"workers lists {column}, but another key names that column too")
        else:
            places.append(place)
    return list(dict.fromkeys(places))


def _wide_kind(table: Table, keys: TableKeys, answers: pd.Series) -> str:
    gold = keys.gold_table is not None or has_column(table, keys, "gold")
    arm, reward = (has_column(table, keys, name) for name in ("arm", "reward"))
    given = answers[answers != ""]
    chances = given.str.fullmatch(CHANCE).mean() > 0.5 and given.nunique() > FEW_LABELS
    values = not gold and (arm or reward or chances)
    if (_kind_pointed_at(keys) or ("values" if values else "labels")) == "values":
        return "values" if arm else "forecasts"
    percents = given.str.fullmatch(PERCENT).all() and given.nunique() > 4 * FEW_LABELS
    if (chances or percents) and (place := table.find(keys.gold)) is not None:
        outcomes = without_codes(table.cells[place], keys.missing)
        outcomes = outcomes[outcomes != ""].str.lower()
        # Gold of one class alone may belong to a table of many numbered classes.
        if (chances or outcomes.nunique() == 2) and outcomes.str.fullmatch(OUTCOME).all():
            raise InputError(
                f"{table.source} seems to hold forecasts, not labels: name the column of outcomes "
                f"with reward={keys.gold}, in place of gold"
            )
    return "labels"
