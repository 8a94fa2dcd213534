"""Summaries, intervals and comparisons over seeds."""

import json
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bandits_jax.errors import require
from bandits_jax.results.moments import COUNT, MEAN, mean_and_std
from bandits_jax.settings import require_known

VOTE = "wmv"


def metrics(results: xr.Dataset) -> list[str]:
    """The final measures that each learner has, the headline first."""
    return results.attrs["metrics"].split()


def summarize(results: xr.Dataset, settings: dict[str, Any] | None = None) -> pd.DataFrame:
    """A row for each learner, Δ or w, and metric, led by `settings` (default: the swept ones)."""
    seeds, tables = int(results[COUNT]), []
    for metric in metrics(results):
        mean, std = mean_and_std(results, metric)
        table = xr.Dataset({"mean": mean, "std": std}).reset_coords(drop=True)
        order = ["learner", *(dim for dim in mean.dims if dim != "learner")]
        frame = table.to_dataframe(order).reset_index()
        frame.insert(len(order), "metric", metric)
        tables.append(frame.assign(sem=frame["std"] / seeds**0.5, seeds=seeds))
    summary = pd.concat(tables, ignore_index=True)
    settings = json.loads(results.attrs["swept"]) if settings is None else settings
    for name, value in reversed(settings.items()):
        if name not in summary:
            summary.insert(0, name, value if np.isscalar(value) else json.dumps(value))
    return summary


def interval(samples: xr.DataArray, dim: str = "seed", level: float = 0.95) -> xr.Dataset:
    """The mean over `dim`, its standard error, and the ends of Student's interval."""
    from scipy.special import stdtrit  # slow to load, and most commands never need it

    count = samples.sizes[dim]
    mean = samples.astype(float).mean(dim, skipna=False)
    sem = samples.astype(float).std(dim, ddof=1) / count**0.5 if count > 1 else mean * np.nan
    reach = sem * stdtrit(count - 1, (1 + level) / 2)
    return xr.Dataset({"mean": mean, "sem": sem, "low": mean - reach, "high": mean + reach})


def compare(
    results: xr.Dataset, first: str, second: str, metric: str | None = None, level: float = 0.95
) -> xr.Dataset:
    """`first` less `second`, paired by seed: `mean`, `sem`, and the interval `low` to `high`."""
    metric = metric or metrics(results)[0]
    require_known("metric", metric, metrics(results))
    require(0 < level < 1, "level", level, "between 0 and 1")
    for label in (first, second):
        require_known("learner", label, results.learner.values.tolist())
    values = results[metric].reset_coords(drop=True)
    gap = values.sel(learner=first, drop=True) - values.sel(learner=second, drop=True)
    return interval(gap, level=level)


def gains_over_vote(results: xr.Dataset) -> pd.DataFrame:
    """Each learner's reward in a replay, and its gain with 95% intervals over orders and tasks."""
    by_task = results["task_reward" + MEAN].reset_coords(drop=True)
    orders = interval(results.gain_over_vote)
    tasks = interval(by_task - by_task.sel(learner=VOTE, drop=True), "task")
    columns = {"reward": interval(results.reward)["mean"], "gain": orders["mean"]}
    for over, found in (("orders", orders), ("tasks", tasks)):
        columns |= {f"{end}_over_{over}": found[end] for end in ("low", "high")}
    return pd.DataFrame(
        {"learner": results.learner.values} | {k: v.values for k, v in columns.items()}
    )


def expert_table(results: xr.Dataset) -> pd.DataFrame:
    """Each expert of a replay: their answers, the reward of following them, and learned weights."""
    weights = results.expert_weight.astype(float).mean("seed", skipna=False)
    columns = {name: results[name].values for name in ("expert", "answers", "expert_reward")}
    for label in weighing_learners(results):
        columns[f"weight_{label}"] = weights.sel(learner=label).values
    return pd.DataFrame(columns)


def weighing_learners(results: xr.Dataset) -> list[str]:
    return results.expert_weight.dropna("learner", how="all").learner.values.tolist()


def most_and_least_trusted(results: xr.Dataset, count: int) -> tuple[str, pd.DataFrame]:
    """The best-scoring learner that has weights, and the experts at both ends of its ranking."""
    label = results.reward.sel(learner=weighing_learners(results)).mean("seed").to_series().idxmax()
    table = expert_table(results).rename(columns={f"weight_{label}": "weight"})
    ranked = table.sort_values("weight", ascending=False)[[*table.columns[:3], "weight"]]
    return str(label), pd.concat([ranked[:count], ranked[count:][-count:]])


def with_crossover(results: xr.Dataset) -> xr.Dataset:
    """Add the step from which each learner's mean curve leads the best expert's.

    That is where its running total stands furthest behind, which noise in single steps cannot
    fake. It is NaN unless the learner leads, by two standard errors, over the last tenth.
    """
    mean, std = mean_and_std(results, "scaled_reward_curve")
    best = {"learner": "best_expert"}
    lead = mean - mean.sel(best, drop=True)
    deficit = lead.cumsum("step") - lead
    tail = {"step": slice(-max(1, results.sizes["step"] // 10), None)}
    variance = (std**2 + std.sel(best, drop=True) ** 2).isel(tail).fillna(0) / int(results[COUNT])
    leads = lead.isel(tail).sum("step") > 2 * variance.sum("step") ** 0.5
    steps = results.step.values[deficit.values.argmin(deficit.get_axis_num("step"))]
    return results.assign(crossover_step=leads.copy(data=np.where(leads, steps, np.nan)))
