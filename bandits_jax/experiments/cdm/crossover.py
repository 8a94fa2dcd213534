"""When learners overtake the best expert."""

import math

import numpy as np
import xarray as xr

from bandits_jax.core.bins import last_tenth
from bandits_jax.errors import InputError
from bandits_jax.results.identity import config_of
from bandits_jax.results.moments import MEAN, mean_and_std
from bandits_jax.results.selection import KEEP_CURVES
from bandits_jax.results.statistics import selected_from

CROSSOVER = "crossover_step"


def crossover_step(results: xr.Dataset) -> xr.DataArray:
    """The [step](model.md#measures) from which each learner's mean curve leads the best expert's.

    That is where its running total stands furthest behind, which noise in single steps cannot
    fake. It is NaN unless the learner leads, by two standard errors, over the last tenth.

    Args:
        results: Those of `run_cdm`, or a [selection](sweeps.md#selections) of them.

    Returns:
        A step for each learner and case, from the mean over these seeds.

    Examples:
        >>> results = bj.run_cdm(["wmv"], expert_model="oracle", deltas=[0], steps=20, seeds=2)
        >>> bj.crossover_step(results).sel(learner="wmv").item()  # nobody leads a perfect expert
        nan
    """
    results, best = selected_from("cdm", results), {"learner": "best_expert"}
    if CROSSOVER in results:
        return results[CROSSOVER]
    if "scaled_reward_curve" + MEAN not in results:
        raise InputError(f"{CROSSOVER} needs the curves of the selected seeds: {KEEP_CURVES}")
    if "best_expert" not in results.learner:
        raise InputError(f"{CROSSOVER} needs best_expert among the selected learners")
    if not has_every_step(results):
        raise InputError(f"{CROSSOVER} needs every step of the selected seeds")
    mean, std = mean_and_std(results, "scaled_reward_curve")
    lead = mean - mean.sel(best, drop=True)
    tail = {"step": last_tenth(results.sizes["step"])}
    if "late_scaled_reward" in results:
        late = results.late_scaled_reward.astype(float)
        spread = mean_and_std((late - late.sel(best, drop=True)).to_dataset(name="gap"), "gap")[1]
    else:  # Saved by 0.2.0, whose moments allow no more than to take the steps as independent.
        variance = (std**2 + std.sel(best, drop=True) ** 2).isel(tail)
        spread = variance.sum("step") ** 0.5 / variance.sizes["step"]
    leads = lead.isel(tail).mean("step") > 2 * spread.fillna(0) / results.sizes["seed"] ** 0.5
    deficit = lead.cumsum("step") - lead
    steps = results.step.values[deficit.values.argmin(deficit.get_axis_num("step"))]
    return leads.copy(data=np.where(leads, steps, np.nan)).rename(CROSSOVER)


def has_every_step(results: xr.Dataset) -> bool:
    config = config_of(results)
    # A world may set its own length, which the last window gives.
    steps = int(results.window.max()) if "window" in results.coords else config["steps"]
    return results.sizes["step"] == math.ceil(steps / math.ceil(steps / config["curve_points"]))


def with_crossover(results: xr.Dataset) -> xr.Dataset:
    if CROSSOVER in results or "scaled_reward_curve" + MEAN not in results:
        return results
    return results.assign({CROSSOVER: crossover_step(results)})
