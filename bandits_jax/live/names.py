"""Finding an arm or a category under any spelling that a table would allow."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bandits_jax.errors import require
from bandits_jax.settings import MAX_ARMS
from bandits_jax.tables.spellings import arm_keys

Name = str | bool | int | float
MOST_SPELLINGS = 10_000


class Names:
    """Names in a fixed order. It remembers each spelling, since matching one takes milliseconds."""

    def __init__(self, names: Sequence[Name]) -> None:
        self.names = list(names)
        self._places = {str(name): place for place, name in enumerate(self.names)}

    def __len__(self) -> int:
        return len(self.names)

    def find(self, name: object) -> int | None:
        if (place := self._places.get(text := str(name))) is None:
            *known, wanted = keys_of([*self.names, text])
            place = known.index(wanted) if wanted in known else None
            if place is not None and len(self._places) < MOST_SPELLINGS:
                self._places[text] = place
        return place


def keys_of(names: Sequence[object]) -> list[str]:
    """Equal for the spellings of one name."""
    return arm_keys(pd.Series([str(name).strip() for name in names], dtype=str)).tolist()


def arms_of(given: Any) -> Names:
    names = [as_name("arms", name) for name in as_sequence("arms", given)]
    require(2 <= len(names) <= MAX_ARMS, "len(arms)", len(names), f"from 2 to {MAX_ARMS}")
    keys = keys_of(names)
    distinct = len(set(keys) - {""}) == len(set(names)) == len(names)
    require(distinct, "arms", f"{names!r:.200}", "names that differ in more than their spelling")
    return Names(names)


def as_name(key: str, value: Any) -> Name:
    value = value.item() if isinstance(value, np.generic) else value
    named = isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value))
    require(named, key, repr(value), "text or a finite number")
    return value


def is_gap(value: Any) -> bool:
    """An empty cell, in any form that pandas or a file gives it."""
    if isinstance(value, str):
        return not value.strip()
    return pd.api.types.is_scalar(value) and bool(pd.isna(value))


def as_sequence(key: str, values: Any) -> list[Any]:
    listed = pd.api.types.is_list_like(values, allow_sets=False) and not isinstance(values, Mapping)
    require(listed, key, f"{values!r:.80}", "a list")
    return list(values)
