"""From a study's outcomes so far, its next group and its estimates."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import jax
import numpy as np
import pandas as pd

from bandits_jax.allocation.protocol import Allocator, Goal
from bandits_jax.core.algorithm import Variants
from bandits_jax.core.blame import blaming
from bandits_jax.errors import LearnerError, require
from bandits_jax.live.study import AllocateSettings
from bandits_jax.live.study.group import Study, next_group
from bandits_jax.settings import MAX_ARMS, as_list
from bandits_jax.sweeps.lineup import LearnerChoice, make_lineup
from bandits_jax.sweeps.probes import allocator_probe
from bandits_jax.tables.outcomes import control_place, read_study

type Source = str | os.PathLike[str] | pd.DataFrame | Mapping[Any, Sequence[float]] | None


def allocate(
    outcomes: Source = None, learners: LearnerChoice | Allocator = None, **settings: Any
) -> pd.DataFrame:
    """Allocate a [study's](study.md) next group, as `bandits-jax allocate` does, and write nothing.

    It takes the simulator's own steps, so the same outcomes and seeds give the same group.

    Args:
        outcomes: The outcomes so far: a file or a DataFrame with a row for each, or a dict from
            each arm to its outcomes. With `None`, `arms` names the arms of a new study.
        learners: One allocator, or its name. `None` is `pooled_balance`.
        **settings: The command's [keys](configuration.md).

    Returns:
        A row for each `arm`: its `count` in the next group, its `outcomes` so far, their mean
        `estimate`, the `low` and `high` ends of its [95% interval](study.md#the-intervals), and
        `least_lead`, a lower bound on its lead over the
        [control](study.md#the-control-and-the-order). What cannot be told yet is NaN.

    Examples:
        >>> so_far = {"old": [0, 1, 0, 0, 0, 0], "new": [1, 1, 0, 1, 1, 0]}
        >>> table = bj.allocate(so_far, w=0.5, batch=20)
        >>> table[["arm", "count"]].values.tolist()
        [['old', 5], ['new', 15]]
    """
    if isinstance(outcomes, Mapping):
        named = [str(name) for name in as_list(settings.get("arms", list(outcomes)))]
        unseen = [str(arm) for arm, values in outcomes.items() if not len(values)]
        settings["arms"] = named + [arm for arm in unseen if arm not in named]
        rows = [(arm, x) for arm, values in outcomes.items() for x in values]
        columns = [settings.get(name, name) for name in ("arm", "outcome")]
        outcomes = pd.DataFrame(rows, columns=columns, dtype=object)
    frame = outcomes if isinstance(outcomes, pd.DataFrame) else None
    keys = AllocateSettings.parse(settings | ({"outcomes": outcomes} if frame is None else {}))
    return allocation_table(keys, learners, frame)


def allocation_table(
    settings: AllocateSettings,
    learners: LearnerChoice | Allocator,
    frame: pd.DataFrame | None = None,
) -> pd.DataFrame:
    source = settings.outcomes if frame is None else frame
    groups, table_order = read_study(source, settings.arm, settings.outcome, settings.arms)
    names, allowed = list(groups), f"2 to {MAX_ARMS} arms, with those in outcomes"
    require(2 <= len(names) <= MAX_ARMS, "arms", f"({len(names)} in all)", allowed)
    named = control_place(settings.control, names)
    control, known = named or 0, named is not None or table_order is None
    # An earlier group's `arms` may have had the control first, whichever row is first now.
    least = settings.least_shares(
        names, table_order is not None and (table_order != names or control > 0)
    )
    goal = Goal(settings.w, settings.eta, np.array(least))  # type: ignore[arg-type]
    label, allocator = _one_allocator(learners, len(names), goal)
    study, seeds = Study.of(groups), np.array([settings.root_seed, settings.seed])
    with blaming(f"learner {label!r}", "choose"):
        found = jax.device_get(next_group(study, allocator, goal, settings.batch, control, seeds))
    if found.counts.sum() != settings.batch:
        raise LearnerError(f"learner {label!r} chose an arm that is out of range")

    seen = np.asarray(study.estimates.pulls)
    means, told = np.where(seen > 0, study.scale.origins, np.nan), seen > (study.binary is None)
    compared = known & told & told[control] & (np.arange(len(names)) != control)
    ends = np.where(told, [means - found.below, means + found.above], np.nan)
    table = pd.DataFrame(
        {
            "arm": names,
            "count": found.counts.astype(int),
            "outcomes": seen.astype(int),
            "estimate": means,
            "low": ends[0],
            "high": ends[1],
            "least_lead": np.where(compared, found.least_leads.astype(float), np.nan),
        }
    ).replace([np.inf, -np.inf], np.nan)
    table.attrs = {"learner": label, "control": names[control] if known else None}
    return table


def _one_allocator(
    learners: LearnerChoice | Allocator, arms: int, goal: Goal
) -> tuple[str, Allocator]:
    if isinstance(learners, Allocator):
        learners = {type(learners).__name__: learners}
    lineup = make_lineup("allocate", learners, None, allocator_probe(arms, goal))
    require(len(lineup.rows) == 1, "learners", lineup.rows, "one allocator, at one setting")
    (entry,) = lineup.entries.values()
    if isinstance(entry, Variants):
        entry = jax.tree.map(lambda x: x[0], entry.stacked)
    return lineup.rows[0], entry
