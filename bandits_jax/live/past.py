"""A table of past tasks, as the calls that a live learner would have had."""

from collections.abc import Iterator
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from bandits_jax.errors import InputError, require
from bandits_jax.live.answers import GAVE_VALUES, Answers
from bandits_jax.live.keys import LiveKeys
from bandits_jax.live.names import arms_of
from bandits_jax.settings import require_known
from bandits_jax.tables.answers import panel_of, read_records
from bandits_jax.tables.keys import TableKeys
from bandits_jax.tables.originals import typed_arms
from bandits_jax.tables.panel import Panel
from bandits_jax.worlds.task_table import TaskTable

PastTask = tuple[dict[str, Any], dict[str, Any], dict[Any, float]]
"""The answers, the context, and what each arm paid."""


def read_past(
    table: str | PathLike[str] | pd.DataFrame, settings: dict[str, Any]
) -> tuple[Iterator[PastTask], dict[str, Any]]:
    """The tasks in the order in which they are played, and the arguments of a `Live` for them."""
    for name in settings:
        require_known(
            "key", name, dict.fromkeys([*TableKeys.model_fields, *LiveKeys.model_fields, "arms"])
        )
    frame = table if isinstance(table, pd.DataFrame) else None
    own = {name: x for name, x in settings.items() if name in LiveKeys.model_fields}
    reading = {name: x for name, x in settings.items() if name in TableKeys.model_fields}
    LiveKeys.parse(own)  # before a long read
    keys = TableKeys.parse(reading | {"table": table if frame is None else "DataFrame"})
    answers = read_records(keys, frame, every_task=False)
    panel, kind = panel_of(answers, keys), answers.layout.kind
    forecasts = kind == "forecasts"
    agrees = own.setdefault("forecasts", forecasts) == forecasts
    require(agrees, "forecasts", own["forecasts"], f"left out for a table of {kind}")
    live = LiveKeys.parse(own)
    tasks, rows, _ = panel.arrays.advice.shape

    own.setdefault("steps", max(live.steps, 2 * tasks))
    if rows < len(panel.experts):  # in a crowd, newcomers seldom mean more answers to a task
        own.setdefault("panel", min(rows, live.capacity or rows))
    arms = arms_of(settings.get("arms", typed_arms(answers, keys, frame))).names
    if forecasts:
        kept = len(arms) == 2 and list(map(arms_of(arms).find, panel.arms)) == [0, 1]
        require(kept, "arms", arms, f"{panel.arms}, in that order, for a table of forecasts")
    order = TaskTable(panel.arrays, shuffle=keys.order_by is None).init(live.run_key())
    past = _tasks(_with_arms(panel, arms), np.asarray(order).tolist(), live)
    return past, own | {
        "arms": arms,
        "experts": panel.experts,
        "context": panel.context_values or {},
    }


def _with_arms(panel: Panel, arms: list[Any]) -> Panel:
    """As if the table had listed these arms. In a table of labels, one that it lacks never paid."""
    places, tasks = list(map(arms_of(arms).find, panel.arms)), panel.arrays
    require(None not in places, "arms", arms, f"a list with all the table's: {panel.arms!r:.200}")
    if places == list(range(len(arms))):
        return panel._replace(arms=arms)
    if len(arms) > len(places) and len(Answers.of(np.asarray(tasks.rewards)).values):
        raise InputError(f"arms={arms}: a table of values has rewards only for {panel.arms}")
    moved = np.eye(len(arms), dtype=np.float32)[np.array(places)]
    arrays = tasks._replace(advice=tasks.advice @ moved, rewards=tasks.rewards @ moved)
    return panel._replace(arrays=arrays, arms=arms)


def _tasks(panel: Panel, order: list[int], keys: LiveKeys) -> Iterator[PastTask]:
    def scaled(shares: Any, scale: tuple[float, float] = keys.scale) -> list[float]:
        return np.interp(shares, (0, 1), scale).tolist()

    advice, rewards, present, _, ids, _ = (x if x is None else np.asarray(x) for x in panel.arrays)
    assert advice is not None and rewards is not None
    for task in order:
        rows = np.arange(advice.shape[1]) if present is None else np.flatnonzero(present[task])
        seats, labels = (
            rows if ids is None else ids[task, rows],
            Answers.of(advice[task, rows]).labels,
        )
        answers = {
            panel.experts[seat]: scaled(advice[task, row])
            if arm == GAVE_VALUES or keys.forecasts
            else panel.arms[arm]
            for seat, row, arm in zip(seats, rows, labels, strict=True)
        }
        context = {name: values[task] for name, values in (panel.context_values or {}).items()}
        paid = scaled(rewards[task], keys.reward_scale)
        yield answers, context, dict(zip(panel.arms, paid, strict=True))
