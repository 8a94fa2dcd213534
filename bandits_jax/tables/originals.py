"""Tasks and arms as the user has them: a file's own text, or a DataFrame's own values."""

import re
from typing import Any

import pandas as pd

from bandits_jax.tables.answers import Answers
from bandits_jax.tables.keys import TableKeys
from bandits_jax.tables.table import Table
from bandits_jax.tables.typed import with_index_columns

RESERVED = ("task", "answer", "probability")
PLAIN_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,17})(\.[0-9]+)?")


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
    values: dict[str, Any] = {"0": 0, "1": 1} if kind == "forecasts" else {}
    for place in reversed(_arm_columns(answers, keys)):  # gold wins
        texts = table.cells[place].drop_duplicates()
        for text, value in zip(texts, _originals(table, frame, place)[texts.index], strict=True):
            whole = isinstance(value, float) and text.lstrip("-").isdecimal()
            values[text] = int(value) if whole else value
    return [values.get(arm, arm) for arm in answers.arms]


def typed_arms(answers: Answers, keys: TableKeys, frame: pd.DataFrame | None) -> list[Any]:
    """Arms that equal the user's own values. A file's are text unless all are numbers or truths."""
    typed = list(map(_typed, answers.arms))
    if any(isinstance(x, str) for x in typed) or len(set(typed)) < len(typed):
        uniform: list[Any] = answers.arms
    else:
        uniform = typed
    if frame is None:
        declared = set(_arm_columns(answers, keys)[:1]) & set(answers.layout.table.text_columns)
        return answers.arms if declared else uniform
    originals = original_arms(answers, keys, frame)
    if keys.gold_table is not None and not all(isinstance(x, str) for x in originals):
        return uniform
    return [x if isinstance(x, str) else y for x, y in zip(originals, typed, strict=True)]


def _arm_columns(answers: Answers, keys: TableKeys) -> list[int]:
    table = answers.layout.table
    places: dict[str, list[Any]] = {"labels": [table.find(keys.gold), *answers.layout.places]}
    places |= {"values": [table.find(keys.arm)], "forecasts": [table.find(keys.reward)]}
    return [place for place in places[answers.layout.kind] if place is not None]


def _typed(text: str) -> str | bool | int | float:
    if PLAIN_NUMBER.fullmatch(text):
        return float(text) if "." in text else int(text)
    return {"true": True, "false": False}.get(text.lower(), text)


def _originals(table: Table, frame: pd.DataFrame | None, place: int) -> pd.Series:
    if frame is None:
        return table.cells[place]
    return with_index_columns(frame).iloc[:, place].reset_index(drop=True)
