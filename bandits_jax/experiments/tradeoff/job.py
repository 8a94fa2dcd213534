"""The reward-and-error experiment as a job."""

import dataclasses
import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import xarray as xr
from jaxtyping import Array, ArrayLike, Float, PRNGKeyArray

from bandits_jax.allocation.arms import (
    AnyArms,
    Exact,
    GaussianArms,
)
from bandits_jax.allocation.protocol import Goal
from bandits_jax.allocation.solver import optimal_allocation
from bandits_jax.backend.cpu.loop import runs_fill_lanes
from bandits_jax.core.algorithm import Algorithm
from bandits_jax.errors import require
from bandits_jax.experiments.tradeoff import EXPERIMENT
from bandits_jax.experiments.tradeoff.instance import instance_of
from bandits_jax.experiments.tradeoff.settings import TradeoffSettings
from bandits_jax.results.layout import Layout
from bandits_jax.simulation.tradeoff import checkpoints, simulate_tradeoff
from bandits_jax.sweeps.job import Cost, Job
from bandits_jax.sweeps.lineup import LearnerChoice, make_lineup
from bandits_jax.sweeps.probes import allocator_probe
from bandits_jax.sweeps.runner import Out, run_job

MAX_ARMS = 1024
OVER_TIME = ("regret", "rescaled_regret", "reward", "error")
METRICS = (*OVER_TIME, "rel_dcg", "rank_error")
ALLOCATIONS = ("allocation", "estimated_allocation")


class Inputs(Algorithm):
    arms: AnyArms
    exact: Exact
    allocators: dict[str, Any]
    goal: Goal
    weights: Float[ArrayLike, " w"]
    ideal_dcg: Float[ArrayLike, ""]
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
    arms, exact, truth, offset, identity = instance_of(settings)
    count, steps, least = truth.sizes["arm"], settings.steps, settings.lambda_min
    source = "outcomes" if settings.outcomes else "means"
    require(2 <= count <= MAX_ARMS, source, f"({count} arms)", f"2 to {MAX_ARMS} arms")
    require(least <= 1 / count, "lambda_min", least, f"at most 1/{count} for {count} arms")
    require(steps >= 2 * count, "steps", steps, f"at least {2 * count}, two pulls of each arm")
    goal = Goal(0.0, settings.eta, least, warm=isinstance(arms, GaussianArms))
    lineup = make_lineup(EXPERIMENT.name, learners, None, allocator_probe(count, goal))
    stops, weights = checkpoints(count, steps, settings.curve_points), np.array(settings.w)

    fixed = truth.assign_coords({"w": weights, "step": list(stops)} | lineup.coords(()))
    for name, floor in (("optimal_allocation", 0.0), ("restricted_allocation", least)):
        shares = _optima(truth.true_mean.values - offset, truth.true_std.values, weights, floor)
        fixed[name] = ("w", "arm"), np.asarray(shares, float)
    # An ideal DCG that is not positive leaves the relative loss undefined.
    ideal_dcg = (np.sort(truth.true_mean)[::-1] / np.log(np.arange(count) + 2)).sum()
    rows, runs = ("w", "learner"), len(weights) * len(lineup.rows)
    return Job(
        EXPERIMENT.name,
        EXPERIMENT.version,
        settings,
        lineup,
        _one_seed,
        Inputs(arms, exact, lineup.entries, goal, weights, np.array(max(ideal_dcg, 0)), stops),
        finals=dict.fromkeys(METRICS, rows) | dict.fromkeys(ALLOCATIONS, (*rows, "arm")),
        curves={f"{name}_curve": (*rows, "step") for name in OVER_TIME}
        | {f"{name}_curve": (*rows, "step", "arm") for name in ALLOCATIONS},
        metrics=METRICS if ideal_dcg > 0 else tuple(m for m in METRICS if m != "rel_dcg"),
        fixed=fixed,
        layout=Layout(("w",), {str(k): ("w",) * ("w" in x.dims) for k, x in fixed.items()}),
        cost=Cost(
            seed_bytes=4 * runs * count * (10 * len(stops) + 30),
            seed_work=runs * steps * (100 + 50 * count),
            size_keys="curve_points or the number of w",
            in_lanes=runs_fill_lanes((count,)),
        ),
        runs=len(weights),
        design=settings.identity(),
        data_identity=identity,
        offsets={"reward": offset, "reward_curve": offset},
    )


_optima = jax.jit(jax.vmap(optimal_allocation, (None, None, 0, None)))


def _one_seed(key: PRNGKeyArray, inputs: Inputs) -> dict[str, Array]:
    stops, ideal_dcg = inputs.stops, jnp.asarray(inputs.ideal_dcg)
    simulate = functools.partial(
        simulate_tradeoff, key, inputs.arms, inputs.allocators, stops=stops, exact=inputs.exact
    )

    def at_weight(w: Any) -> dict[str, Array]:
        trial = simulate(dataclasses.replace(inputs.goal, w=w))
        measures = trial._asdict() | {"rescaled_regret": trial.regret * np.sqrt(stops)[None]}
        measures["rel_dcg"] = jnp.where(ideal_dcg > 0, trial.lost_dcg / ideal_dcg, jnp.nan)
        for name in (*OVER_TIME, *ALLOCATIONS):
            measures[f"{name}_curve"], measures[name] = measures[name], measures[name][:, -1]
        return measures

    return jax.vmap(at_weight)(jnp.asarray(inputs.weights))
