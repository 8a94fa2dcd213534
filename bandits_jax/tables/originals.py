"""Tasks and arms as the user has them: a file's own text, or a DataFrame's own values."""

from typing import Any

import pandas as pd

from bandits_jax.tables.answers import Answers
from bandits_jax.tables.keys import TableKeys
from bandits_jax.tables.table import Table
from bandits_jax.tables.typed import with_index_columns

RESERVED = ("task", "answer", "probability")


def original_tasks(answers: Answers, frame: pd.DataFrame | None) -> pd.DataFrame:
    """The column `task` and, if it joins several columns, each of those."""
    table, columns = answers.layout.table, answers.layout.task_columns
    if not columns:
        return pd.DataFrame({"task": map(int, answers.tasks)})
    first = answers.layout.rows.task.drop_duplicates()
    lines = table.line(pd.Series(first.index, first.array)[answers.tasks].to_numpy())
    parts = {}
    for place in (table.find(column) or 0 for column in columns):
        name = (table.headers[place] if table.headers else "") or str(place)
        cells = _originals(table, frame, place)[lines].reset_index(drop=True)
        parts[f"task_{name}" if name in RESERVED else name] = cells
    if len(columns) == 1:
        return pd.DataFrame({"task": cells})
    return pd.DataFrame({"task": answers.tasks} | parts)


def original_arms(answers: Answers, keys: TableKeys, frame: pd.DataFrame | None) -> list[Any]:
    if frame is None:
        return answers.arms
    table, kind = answers.layout.table, answers.layout.kind
    places: dict[str, list[Any]] = {"labels": [table.find(keys.gold), *answers.layout.places]}
    places |= {"values": [table.find(keys.arm)], "forecasts": [table.find(keys.reward)]}
    values: dict[str, Any] = {"0": 0, "1": 1} if kind == "forecasts" else {}
    for place in (place for place in places[kind] if place is not None):
        texts = table.cells[place].drop_duplicates()
        for text, value in zip(texts, _originals(table, frame, place)[texts.index], strict=True):
            whole = isinstance(value, float) and text.lstrip("-").isdecimal()
            values[text] = int(value) if whole else value
    return [values.get(arm, arm) for arm in answers.arms]


def _originals(table: Table, frame: pd.DataFrame | None, place: int) -> pd.Series:
    if frame is None:
        return table.cells[place]
    return with_index_columns(frame).iloc[:, place].reset_index(drop=True)
