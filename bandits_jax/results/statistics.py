"""Summaries, intervals and comparisons over seeds."""

import json
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bandits_jax.errors import InputError, require
from bandits_jax.results.layout import layout_of
from bandits_jax.results.moments import MEAN, mean_and_std
from bandits_jax.results.older import with_exact_vote
from bandits_jax.results.selection import as_selected
from bandits_jax.settings import require_known


def metrics(results: xr.Dataset) -> list[str]:
    """The final measures that each learner has, the headline first."""
    return [name for name in results.attrs["metrics"].split() if name in results]


def summarize(results: xr.Dataset, settings: dict[str, Any] | None = None) -> pd.DataFrame:
    """The rows of `summary.csv`: one for each learner, case and metric.

    Args:
        results: A dataset, or a [selection](sweeps.md#selections) of one.
        settings: Values by name, for columns that lead each row; by default the swept settings.

    Returns:
        A table whose last columns are `metric`, `mean`, `std`, `sem` and `seeds`.

    Examples:
        >>> results = bj.run_arrays(np.eye(2)[:, None], np.eye(2), ["wmv"], seeds=2)
        >>> bj.summarize(results).query("metric == 'reward'")[["learner", "mean"]].values.tolist()
        [['wmv', 1.0], ['best_constant_arm', 0.5], ['best_expert', 1.0]]
    """
    results = with_exact_vote(as_selected(results))
    seeds, tables = results.sizes["seed"], []
    for metric in metrics(results):
        mean, std = mean_and_std(results, metric)
        table = xr.Dataset({"mean": mean, "std": std}).reset_coords(drop=True)
        order = sorted(mean.dims, key=lambda dim: dim != "learner")
        frame = (
            table.to_dataframe(order).reset_index() if order else pd.DataFrame([table.to_pandas()])
        )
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
    """One learner's result less another's, paired by seed, with Student's interval.

    Args:
        results: A dataset, or a [selection](sweeps.md#selections) of one.
        first: A learner's label.
        second: The label of the learner to subtract.
        metric: By default the experiment's headline one.
        level: The interval's confidence level.

    Returns:
        `mean`, and `sem`, `low` and `high` over seeds. A replay's seeds are orders of one table. It
        has these three by name for [both its intervals](replay.md#the-report) too, as in
        `low_over_orders` and `low_over_tasks`.

    Examples:
        >>> results = bj.run_arrays(np.eye(2)[:, None], np.eye(2), ["wmv"], seeds=2)
        >>> float(bj.compare(results, "wmv", "best_constant_arm")["mean"])
        0.5
    """
    layout = layout_of(results)
    picked = set(layout.cases) & set(results.coords) - set(results.dims)
    results = with_exact_vote(as_selected(results)).squeeze(picked)
    metric = metric or metrics(results)[0]
    like = results[metrics(results)[0]].dims
    require_known("metric", metric, [str(name) for name, x in results.items() if x.dims == like])
    require(0 < level < 1, "level", level, "between 0 and 1")
    for label in (first, second):
        require_known("learner", label, results.learner.values.tolist())

    def gap(name: str) -> xr.DataArray:
        values = results[name].reset_coords(drop=True).astype(float)
        return values.sel(learner=first, drop=True) - values.sel(learner=second, drop=True)

    over_seeds = interval(gap(metric), level=level)
    if layout.by_task is None:
        return over_seeds
    by_task = gap(layout.by_task + MEAN) if layout.by_task + MEAN in results else None
    return over_seeds.assign(over_orders_and_tasks(over_seeds, by_task, level))


def selected_from(experiment: str, results: xr.Dataset) -> xr.Dataset:
    if (found := results.attrs["experiment"]) != experiment:
        raise InputError(f"this needs the results of {experiment}, and these are of {found}")
    return as_selected(results)


def over_orders_and_tasks(
    orders: xr.Dataset, by_task: xr.DataArray | None, level: float = 0.95
) -> dict[str, xr.DataArray]:
    """Both intervals by name. The second is NaN where these seeds' own tasks were not kept."""
    tasks = orders * np.nan if by_task is None else interval(by_task, "task", level)
    return {
        f"{name}_over_{over}": found[name]
        for over, found in (("orders", orders), ("tasks", tasks))
        for name in ("sem", "low", "high")
    }
