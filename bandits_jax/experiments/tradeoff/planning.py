"""The tables from which a study is planned: what each w costs, and how good the estimates are."""

import numpy as np
import pandas as pd
import xarray as xr

from bandits_jax.results.statistics import interval

UNIFORM = "uniform"
RIVALS = ("no_tracking", "gafs_max", "ucb", "naive_ucb", "naive_lcb")
"""Allocators that are there for comparison, and that a study would not use."""


def candidates(results: xr.Dataset) -> list[str]:
    """The learners worth planning with, and the uniform design."""
    labels = [x for x in results.learner.values.tolist() if x != UNIFORM]
    return [*([x for x in labels if x.split("[")[0] not in RIVALS] or labels), UNIFORM]


def plan_table(results: xr.Dataset) -> pd.DataFrame:
    """For each learner and w, means over the seeds, each with the ends of its 95% interval."""
    measures = {"reward_given_up": results.true_mean.max() - results.reward}
    measures |= {name: results[name] for name in ("error", "rmse", "power")}
    columns: dict[str, xr.DataArray] = {}
    for name, values in measures.items():
        found = (_chance if name == "power" else interval)(values)
        columns |= {name: found["mean"], f"{name}_low": found.low, f"{name}_high": found.high}
    table = _as_rows(xr.Dataset(columns).sortby("w"), "learner", "w")
    if UNIFORM in results.learner:
        return table
    # These two need no simulation.
    exact = {
        "reward_given_up": float(results.true_mean.max() - results.true_mean.mean()),
        "error": float(results.true_std.mean()) * results.sizes["arm"] ** 0.5,
    }
    ends = {name + end: value for name, value in exact.items() for end in ("", "_low", "_high")}
    rows = pd.DataFrame({"learner": UNIFORM, "w": np.sort(results.w.values)} | ends)
    return pd.concat([table, rows], ignore_index=True)


def arm_table(results: xr.Dataset) -> pd.DataFrame:
    """For each learner, w and arm, how its final estimate and interval do over the seeds."""
    low, high, truth = results.interval_low, results.interval_high, results.true_mean
    deviation = results.estimated_mean - truth
    columns = {
        "share": results.allocation.mean("seed"),
        "bias": deviation.mean("seed"),
        "rmse": (deviation**2).mean("seed") ** 0.5,
        "coverage": ((low <= truth) & (truth <= high)).mean("seed"),
        "median_width": (high - low).median("seed"),
    }
    return _as_rows(xr.Dataset(columns), "learner", "w", "arm")


def _chance(events: xr.DataArray) -> xr.Dataset:
    """With Clopper and Pearson's interval, which keeps a width when every seed agrees."""
    from scipy.special import betaincinv  # slow to load

    hits = events.astype(float).sum("seed")
    misses = events.sizes["seed"] - hits
    low, high = betaincinv(hits, misses + 1, 0.025), betaincinv(hits + 1, misses, 0.975)
    ends = {"low": low.where(hits > 0, 0), "high": high.where(misses > 0, 1)}
    return xr.Dataset({"mean": hits / events.sizes["seed"]} | ends)


def _as_rows(columns: xr.Dataset, *dims: str) -> pd.DataFrame:
    return columns.reset_coords(drop=True).to_dataframe(dims).reset_index()
