"""What a table of answers says: by name, and as numbers in an order of their own."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float, Int

from bandits_jax.core.policies import TIE_TOLERANCE

Counts = dict[str, Any]
"""How many things were dropped or merged, by their description."""


class Reading(NamedTuple):
    advice: pd.DataFrame
    """The columns task, worker, arm and value."""
    rewards: pd.Series
    """By task and arm."""
    arms: dict[str, str]
    """Each arm's key, and the user's spelling of it."""
    counts: Counts
    notes: Sequence[str] = ()


class Cells(NamedTuple):
    """What each expert gave each arm of a task; for a label, its share of their answers."""

    task: Int[np.ndarray, " cells"]
    expert: Int[np.ndarray, " cells"]
    arm: Int[np.ndarray, " cells"]
    value: Float[np.ndarray, " cells"]


class Records(NamedTuple):
    kind: str
    """`labels`, `values` or `forecasts`."""
    cells: Cells
    rewards: Float[np.ndarray, "tasks arms"]
    """NaN for a task without gold."""
    context: Float[np.ndarray, "tasks columns"]
    categories: tuple[int, ...]
    """Those of each column of the context; 0 for numbers."""

    @property
    def known(self) -> Bool[np.ndarray, " tasks"]:
        return ~np.isnan(self.rewards[:, 0])

    @property
    def unnamed_advice(self) -> float:
        """The advice for an arm that an expert's answer does not name."""
        return 0 if self.kind == "labels" else 1 / max(self.rewards.shape[1], 1)


def best_arms(values: Float[np.ndarray, "*rows arms"]) -> Bool[np.ndarray, "*rows arms"]:
    """Those with the highest advice or reward; none in a row of NaN."""
    return values >= values.max(-1, keepdims=True) - TIE_TOLERANCE
