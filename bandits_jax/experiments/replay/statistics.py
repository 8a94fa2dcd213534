"""Gains over the vote, and what the learners made of each expert."""

import numpy as np
import pandas as pd
import xarray as xr

from bandits_jax.results.moments import MEAN
from bandits_jax.results.older import with_exact_vote
from bandits_jax.results.statistics import interval, over_orders_and_tasks, selected_from

VOTE = "wmv"


def gains_over_vote(results: xr.Dataset) -> pd.DataFrame:
    """Each learner's gain over the vote, as in a [replay's report](replay.md#the-report).

    Args:
        results: Those of a replay, or a [selection](sweeps.md#selections) of them.

    Returns:
        The columns `learner`, `reward` and `gain`, and the ends of the gain's 95% intervals:
        `low_over_orders`, `high_over_orders`, `low_over_tasks` and `high_over_tasks`.

    Examples:
        >>> results = bj.run_arrays(np.eye(2)[:, None], np.eye(2), ["wmv"], seeds=2)
        >>> bj.gains_over_vote(results)[["learner", "reward", "gain"]].values.tolist()
        [['wmv', 1.0, 0.0], ['best_constant_arm', 0.5, -0.5], ['best_expert', 1.0, 0.0]]
    """
    results = with_exact_vote(selected_from("replay", results))
    by_task = results.get("task_reward" + MEAN)
    vote = results.get("vote_reward" + MEAN)
    if by_task is not None and VOTE in results.learner:
        vote = by_task.sel(learner=VOTE, drop=True)
    orders = interval(results.gain_over_vote)
    ends = over_orders_and_tasks(
        orders, None if by_task is None or vote is None else by_task - vote
    )
    columns = {"reward": interval(results.reward)["mean"], "gain": orders["mean"]}
    columns |= {name: end for name, end in ends.items() if not name.startswith("sem")}
    return pd.DataFrame(
        {"learner": results.learner.values} | {k: v.values for k, v in columns.items()}
    )


def expert_table(results: xr.Dataset) -> pd.DataFrame:
    """Each expert's record and learned weights, as in a [replay's report](replay.md#the-report).

    Args:
        results: Those of a replay, or a [selection](sweeps.md#selections) of them.

    Returns:
        The columns `expert`, `answers`, `expert_reward` (the mean reward of following them when
        they answered), and `weight_LABEL` for each learner that has weights.

    Examples:
        >>> advice = np.stack([np.eye(2), 1 - np.eye(2)], axis=1)
        >>> table = bj.expert_table(bj.run_arrays(advice, np.eye(2), ["wmv"], seeds=2))
        >>> table.answers.tolist(), table.expert_reward.tolist()
        ([2, 2], [1.0, 0.0])
    """
    results = selected_from("replay", results)
    weights = results.expert_weight.astype(float).mean("seed", skipna=False)
    columns = {name: results[name] for name in ("expert", "answers", "expert_reward")}
    for label in weighing_learners(results):
        columns[f"weight_{label}"] = weights.sel(learner=label)
    return pd.DataFrame({name: np.atleast_1d(values) for name, values in columns.items()})


def weighing_learners(results: xr.Dataset) -> list[str]:
    return results.expert_weight.dropna("learner", how="all").learner.values.tolist()


def most_and_least_trusted(results: xr.Dataset, count: int) -> tuple[str, pd.DataFrame]:
    """The best-scoring learner that has weights, and the experts at both ends of its ranking."""
    label = results.reward.sel(learner=weighing_learners(results)).mean("seed").to_series().idxmax()
    table = expert_table(results).rename(columns={f"weight_{label}": "weight"})
    ranked = table.sort_values("weight", ascending=False)[[*table.columns[:3], "weight"]]
    return str(label), pd.concat([ranked[:count], ranked[count:][-count:]])
