"""One metric of several jobs as one table, with the learners that lead."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
import xarray as xr

from bandits_jax.results.statistics import compare, summarize

FIGURES = ["metric", "mean", "std", "sem", "seeds"]


def score_table(
    jobs: Sequence[xr.Dataset], settings: Sequence[dict[str, Any]], metric: str
) -> pd.DataFrame:
    """The summaries' rows for `metric`, led by their job's `settings` and indexed by its place."""
    tables = [x[x.metric == metric] for x in map(summarize, jobs, settings, strict=True)]
    return pd.concat(tables, keys=range(len(tables))).droplevel(1)


def conditions_of(table: pd.DataFrame) -> list[str]:
    """The columns that tell apart the rows of one learner."""
    return [name for name in table if name not in (*FIGURES, "learner")]


def leaders(results: xr.Dataset, metric: str, among: Sequence[str], lowest: bool) -> xr.DataArray:
    """In each case, the best of `among`, and those whose paired 95% interval does not rule it out.

    Where seeds are orders of one table, the interval is over its tasks.
    """
    means = (
        results[metric].astype(float).mean("seed").sel(learner=list(among)).reset_coords(drop=True)
    )
    best = (means if lowest else -means).fillna(float("inf")).idxmin("learner")
    tied = xr.zeros_like(means, bool)
    for leader in set(best.values.ravel()):
        for label in among:
            gap = compare(results, leader, label, metric)
            low, high = (gap.get(f"{x}_over_tasks", gap[x]).fillna(gap[x]) for x in ("low", "high"))
            close = ((low <= 0) & (high >= 0)) | (gap["mean"] == 0)
            tied |= (tied.learner == label) & (best == leader) & close
    return tied
