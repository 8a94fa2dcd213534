"""A task's named context as coordinates, on the scales that a table of the examples would give."""

import math
import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from jaxtyping import Float

from bandits_jax.errors import InputError, require
from bandits_jax.live.file import Column
from bandits_jax.live.names import Names, as_name, as_sequence, is_gap, keys_of
from bandits_jax.tables.task_columns import MOST_CATEGORIES


class Ranks:
    """A number's rank among the examples, from 0 to 1."""

    def __init__(self, values: list[float], shares: list[float]) -> None:
        self.values, self.shares = np.array(values), np.array(shares)

    def share(self, key: str, value: Any) -> float:
        if value is None:
            return 0.5
        require(_is_number(value) and math.isfinite(value), key, repr(value), "a number, or None")
        return float(np.interp(value, self.values, self.shares))


Columns = dict[str, Ranks | Names]


def columns_of(examples: Any) -> Columns:
    allowed = "a dict from names to lists of example values"
    require(isinstance(examples, Mapping), "context", f"{examples!r:.80}", allowed)
    return {str(name): _column(f"context[{name!r}]", values) for name, values in examples.items()}


def read_context(given: Any, columns: Columns) -> tuple[Float[np.ndarray, " columns"], Columns]:
    """Each number's rank and each category's place, and the columns with any new categories."""
    named = isinstance(given, Mapping | pd.Series)
    values = {str(name): value for name, value in given.items()} if named else {}
    if values.keys() != columns.keys() or not (named or given is None):
        allowed = f"a dict with the keys {list(columns)}" if columns else "declared to Live first"
        require(False, "context", f"{given!r:.200}", allowed)
    codes, after = [], dict(columns)
    for name, column in columns.items():
        key, value = f"context[{name!r}]", None if is_gap(values[name]) else values[name]
        if isinstance(column, Ranks):
            codes.append(column.share(key, value))
            continue
        category = "" if value is None else str(as_name(key, value))
        if (place := column.find(category)) is None:
            place, after[name] = len(column), _categories(key, [*column.names, category])
        codes.append(place)
    return np.array(codes, np.float32), after


def saved_columns(columns: Columns) -> dict[str, Column]:
    return {
        name: Column(categories=list(map(str, x.names)))
        if isinstance(x, Names)
        else Column(values=x.values.tolist(), shares=x.shares.tolist())
        for name, x in columns.items()
    }


def columns_from(saved: dict[str, Column]) -> Columns:
    return {
        name: Ranks(x.values, x.shares) if x.categories is None else Names(x.categories)
        for name, x in saved.items()
    }


def category_counts(columns: Columns) -> tuple[int, ...]:
    """As a `Problem` has them: 0 stands for a number."""
    return tuple(max(len(x), 1) if isinstance(x, Names) else 0 for x in columns.values())


def _column(key: str, examples: Any) -> Ranks | Names:
    examples = as_sequence(key, examples)
    given = [as_name(key, x) for x in examples if not pd.api.types.is_scalar(x) or pd.notna(x)]
    if not any(map(_is_number, given)):
        distinct = [*{str(x) for x in given}, *[""] * (len(given) < len(examples))]
        return _categories(key, sorted(set(keys_of(distinct))))
    if not all(map(_is_number, given)):
        raise InputError(f"{key} mixes numbers and text: give numbers alone, or categories as text")
    values, counts = np.unique(np.array(given, float), return_counts=True)
    require(len(values) > 1, key, values.tolist(), "at least two different numbers")
    return Ranks(values.tolist(), ((counts.cumsum() - counts / 2) / len(given)).tolist())


def _categories(key: str, names: list[Any]) -> Names:
    if len(names) > MOST_CATEGORIES:
        raise InputError(f"{key} has {len(names):,} categories, where {MOST_CATEGORIES} work")
    return Names(names)


def _is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool)
