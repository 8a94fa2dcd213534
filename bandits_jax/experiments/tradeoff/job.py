"""The reward-and-error experiment as a job."""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import xarray as xr
from jaxtyping import Array, ArrayLike, Float, Int, PRNGKeyArray

from bandits_jax.allocation.arms import (
    AnyArms,
    Exact,
    GaussianArms,
)
from bandits_jax.allocation.protocol import Goal
from bandits_jax.allocation.solver import optimal_allocations
from bandits_jax.backend.cpu.loop import runs_fill_lanes
from bandits_jax.core.algorithm import Algorithm
from bandits_jax.errors import require
from bandits_jax.experiments.tradeoff import EXPERIMENT
from bandits_jax.experiments.tradeoff.instance import instance_of
from bandits_jax.experiments.tradeoff.settings import TradeoffSettings
from bandits_jax.results.layout import Layout
from bandits_jax.settings import MAX_ARMS
from bandits_jax.simulation.tradeoff import Trial, checkpoints, simulate_tradeoff
from bandits_jax.sweeps.job import Cost, Job
from bandits_jax.sweeps.lineup import LearnerChoice, make_lineup
from bandits_jax.sweeps.probes import allocator_probe
from bandits_jax.sweeps.runner import Out, run_job
from bandits_jax.tables.outcomes import control_place

OVER_TIME = ("regret", "rescaled_regret", "reward", "error")
METRICS = (*OVER_TIME, "rel_dcg", "rank_error", "bias", "rmse", "coverage", "power")
ESTIMATES = ("estimated_mean", "interval_low", "interval_high")
ALLOCATIONS = ("allocation", "estimated_allocation")


class Inputs(Algorithm):
    arms: AnyArms
    exact: Exact
    allocators: dict[str, Any]
    goal: Goal
    weights: Float[ArrayLike, " w"]
    ideal_dcg: Float[ArrayLike, ""]
    control: Int[ArrayLike, ""]
    batch: int
    stops: tuple[int, ...] = dataclasses.field(metadata={"static": True})


def run_tradeoff(
    learners: LearnerChoice = None, *, out: Out = None, progress: bool = False, **settings: Any
) -> xr.Dataset:
    """Run the [reward-and-error experiment](tradeoff.md), as `bandits-jax tradeoff` does.

    Args:
        learners: A list of built-in names, or a dict from labels to names, allocators or Hydra
            configs. `None` is the default set.
        out: A folder to save in, and to resume from.
        progress: Whether to show a progress bar.
        **settings: The command's [keys](configuration.md).

    Returns:
        The [results](sweeps.md#the-results-format-version-1).

    Examples:
        >>> results = bj.run_tradeoff(["uniform"], means=[1, 2], stds=[1, 3], steps=20, seeds=2)
        >>> [f"{x:.2f}" for x in results.allocation.mean(["seed", "w", "learner"]).values]
        ['0.50', '0.50']

    References:
        Erraqabi et al., AISTATS 2017.
    """
    return run_job(tradeoff_job(TradeoffSettings.parse(settings), learners), out, progress)


def tradeoff_job(settings: TradeoffSettings, learners: LearnerChoice) -> Job:
    arms, exact, truth, offset, centres, identity, reordered = instance_of(settings)
    count, steps, batch = truth.sizes["arm"], settings.steps, settings.batch
    source = "outcomes" if settings.outcomes else "means"
    require(2 <= count <= MAX_ARMS, source, f"({count} arms)", f"2 to {MAX_ARMS} arms")
    names = truth.arm.values.tolist()
    least = np.array(settings.least_shares(names, in_doubt=reordered))
    control = control_place(settings.control, names) or 0
    require(steps >= 2 * count, "steps", steps, f"at least {2 * count}, two pulls of each arm")
    require(batch <= steps, "batch", batch, f"at most steps={steps}")
    # Estimates jump at a group's end, as they do after a discrete outcome.
    warm = isinstance(arms, GaussianArms) and batch == 1
    goal = Goal(0.0, settings.eta, least, warm)  # type: ignore[arg-type]
    lineup = make_lineup(EXPERIMENT.name, learners, None, allocator_probe(count, goal))
    stops, weights = checkpoints(count, steps, settings.curve_points), np.array(settings.w)

    fixed = truth.assign_coords({"w": weights, "step": list(stops)} | lineup.coords(()))
    fixed.attrs["control"] = names[control]
    for name, floor in (("optimal_allocation", np.zeros(())), ("restricted_allocation", least)):
        shares = optimal_allocations(
            truth.true_mean.values - offset, truth.true_std.values, weights, floor
        )
        fixed[name] = ("w", "arm"), np.asarray(shares, float)
    # An ideal DCG that is not positive leaves the relative loss undefined.
    ideal_dcg = (np.sort(truth.true_mean)[::-1] / np.log(np.arange(count) + 2)).sum()
    rows, runs = ("w", "learner"), len(weights) * len(lineup.rows)
    dcg = np.array(max(ideal_dcg, 0))
    offsets: dict[str, Any] = {"reward": offset, "reward_curve": offset}
    offsets |= dict.fromkeys(ESTIMATES, centres)
    return Job(
        EXPERIMENT.name,
        EXPERIMENT.version,
        settings,
        lineup,
        _one_seed,
        Inputs(arms, exact, lineup.entries, goal, weights, dcg, np.array(control), batch, stops),
        finals=dict.fromkeys(METRICS, rows)
        | dict.fromkeys((*ALLOCATIONS, *ESTIMATES, "estimated_std"), (*rows, "arm")),
        curves={f"{name}_curve": (*rows, "step") for name in OVER_TIME}
        | {f"{name}_curve": (*rows, "step", "arm") for name in ALLOCATIONS},
        metrics=METRICS if ideal_dcg > 0 else tuple(m for m in METRICS if m != "rel_dcg"),
        fixed=fixed,
        layout=Layout(("w",), {str(k): ("w",) * ("w" in x.dims) for k, x in fixed.items()}),
        cost=Cost(
            seed_bytes=4 * runs * count * (10 * len(stops) + 50),
            seed_work=runs * steps * (100 + 50 * count),
            size_keys="curve_points or the number of w",
            in_lanes=runs_fill_lanes((count,)),
        ),
        runs=len(weights),
        design=settings.identity(),
        data_identity=identity,
        offsets=offsets,
    )


def _one_seed(key: PRNGKeyArray, inputs: Inputs) -> dict[str, Array]:
    stops, ideal_dcg = inputs.stops, jnp.asarray(inputs.ideal_dcg)
    study = inputs.exact, inputs.batch, jnp.asarray(inputs.control)

    def at_weight(w: Any) -> dict[str, Array]:
        goal = dataclasses.replace(inputs.goal, w=w)
        trial = simulate_tradeoff(key, inputs.arms, inputs.allocators, goal, stops, *study)
        measures = trial._asdict() | {"rescaled_regret": trial.regret * np.sqrt(stops)[None]}
        measures["rel_dcg"] = jnp.where(ideal_dcg > 0, trial.lost_dcg / ideal_dcg, jnp.nan)
        for name in (*OVER_TIME, *ALLOCATIONS):
            measures[f"{name}_curve"], measures[name] = measures[name], measures[name][:, -1]
        return measures | _of_the_estimates(trial)

    return jax.vmap(at_weight)(jnp.asarray(inputs.weights))


def _of_the_estimates(trial: Trial) -> dict[str, Array]:
    low, high = trial.deviation - trial.below, trial.deviation + trial.above
    return dict(zip(ESTIMATES, (trial.deviation, low, high), strict=True)) | {
        "bias": trial.deviation.mean(1),
        "rmse": jnp.sqrt((trial.deviation**2).mean(1)),
        "coverage": ((low <= 0) & (high >= 0)).astype(float).mean(1),
        "power": trial.shown.astype(float),
    }
