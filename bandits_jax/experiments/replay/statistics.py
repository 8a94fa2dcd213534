"""Gains over the vote, and what the learners made of each expert."""

import numpy as np
import pandas as pd
import xarray as xr

from bandits_jax.results.moments import MEAN
from bandits_jax.results.older import with_exact_vote
from bandits_jax.results.statistics import interval, over_orders_and_tasks, selected_from

VOTE = "wmv"


def gains_over_vote(results: xr.Dataset) -> pd.DataFrame:
    """Each learner's reward in a replay, and its gain with 95% intervals over orders and tasks."""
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
    """Each expert of a replay: their answers, the reward of following them, and learned weights."""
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
