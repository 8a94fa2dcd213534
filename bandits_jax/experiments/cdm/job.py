"""The collective decision-making experiment as a job."""

import dataclasses
import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import xarray as xr
from jaxtyping import Array, PRNGKeyArray

from bandits_jax.core.advance import Learners
from bandits_jax.core.world import World
from bandits_jax.errors import InputError, WorldError
from bandits_jax.experiments.cdm import EXPERIMENT
from bandits_jax.experiments.cdm.crossover import CROSSOVER
from bandits_jax.experiments.cdm.settings import CdmSettings
from bandits_jax.experiments.cdm.worlds import PERLIN_KEYS, tuned, usual_learners, world_of
from bandits_jax.results.layout import Layout
from bandits_jax.simulation.cdm import REFERENCE_ROWS, simulate_world
from bandits_jax.simulation.conditions import Conditions
from bandits_jax.sweeps.job import Job, accumulated, smoothed, time_coords
from bandits_jax.sweeps.lineup import LearnerChoice, make_lineup
from bandits_jax.sweeps.machine import Machine
from bandits_jax.sweeps.probes import learner_probe
from bandits_jax.sweeps.runner import Out, run_job
from bandits_jax.sweeps.world_cost import block_steps
from bandits_jax.sweeps.world_job import feedback_of, world_job

METRICS = ("scaled_reward", "reward", "regret", "expert_regret")
CURVES = {
    "scaled_reward_curve": "step",
    "scaled_reward_curve_smoothed": "window",
    "regret_curve": "window",
}
NOISE = "confidence_noise"
# Names that the results, their summary or `sel` already use.
TAKEN = {
    *METRICS, *CURVES, *CURVES.values(), NOISE, CROSSOVER, "late_scaled_reward", "expert_reward",
    "expert_weight", "seed", "seed_count", "learner", "expert", "curve", "binned_regret", "valid",
    "sound",
    "metric", "mean", "std", "sem", "seeds", "low", "high", "method", "tolerance", "drop",
}  # fmt: skip


def run_cdm(
    learners: LearnerChoice = None, *, out: Out = None, progress: bool = False, **settings: Any
) -> xr.Dataset:
    """Run the [expert-bias experiment](model.md), as `bandits-jax cdm` does.

    Args:
        learners: A list of built-in names, or a dict from labels to names, learners or Hydra
            configs. `None` is the default set.
        out: A folder to save in, and to resume from.
        progress: Whether to show a progress bar.
        **settings: The command's [keys](configuration.md). `world` may be a `World`.

    Returns:
        The [results](sweeps.md#the-results-format-version-1).

    Examples:
        >>> results = bj.run_cdm(["wmv"], expert_model="oracle", deltas=[0, 1], steps=20, seeds=2)
        >>> [f"{abs(x):.2f}" for x in results.scaled_reward.sel(learner="wmv").mean("seed").values]
        ['1.00', '0.00']

    References:
        Abels, Lenaerts, Trianni and Nowé, *Dealing with Expert Bias in Collective Decision-Making*.
    """
    return run_job(cdm_job(CdmSettings.parse(settings), learners), out, progress)


def cdm_job(settings: CdmSettings, learners: LearnerChoice) -> Job:
    choice, design = world_of(settings)
    problem, cases = choice.world.problem, math.prod(map(len, choice.axes.values()))
    choice, scratch, in_lanes = tuned(choice, settings, cases)
    kept = max(1, math.ceil(round(settings.keep_top * problem.experts, 9)))
    noises: Any = np.squeeze(settings.confidence_noise)
    conditions = Conditions(
        feedback=feedback_of(settings),
        confidence="hindsight" if settings.confidence == "hindsight" else "none",
        confidence_noise=noises,
        kept_experts=kept if kept < problem.experts else None,
        linear_oracle=settings.linear_oracle,
        bin_width=math.ceil(problem.steps / settings.curve_points),
        block=block_steps(problem, cases, Machine.find(settings), scratch),
    )
    shown = conditions.shown(problem)
    seen = choice.round_shapes
    if (
        seen.confidence is not None
        and settings.confidence == "none"
        and "confidence" in settings.model_fields_set
    ):
        raise InputError(
            "confidence=none cannot take away this world's own confidence: leave it out"
        )
    confident = settings.confidence != "none" or seen.confidence is not None
    probe = learner_probe(shown, confident, absences=seen.mask is not None)
    learners = usual_learners(choice.world) if learners is None else learners
    lineup = make_lineup(EXPERIMENT.name, learners, shown, probe)

    records = choice.record_names
    if clash := sorted(TAKEN & {*records}):
        raise WorldError(f"expert_records: the results already use the name {clash[0]!r}")
    taken = TAKEN | {*records, *lineup.swept} | (CdmSettings.model_fields.keys() - PERLIN_KEYS)
    axes = {f"world.{name}" if name in taken else name: x for name, x in choice.axes.items()}
    coords = axes | ({NOISE: noises} if noises.ndim else {})
    references = ("linear_oracle",) * settings.linear_oracle + REFERENCE_ROWS
    fixed = xr.Dataset(
        coords=coords
        | lineup.coords(references)
        | {"expert": np.arange(problem.experts)}
        | time_coords(problem.steps, conditions.bin_width)
    )
    rows, per_expert = (*coords, "learner"), (*records, "expert_reward")
    return world_job(
        settings,
        choice,
        lineup,
        conditions,
        _measure,
        run_floats=fixed.sizes["step"] * (3 * fixed.sizes["learner"] + problem.experts),
        size_keys="experts, arms, training_samples or curve_points",
        in_lanes=in_lanes,
        experiment=EXPERIMENT.name,
        version=EXPERIMENT.version,
        completed=EXPERIMENT.completed,
        design=design,
        finals=dict.fromkeys((*METRICS, "late_scaled_reward"), rows)
        | dict.fromkeys(per_expert, (*axes, "expert"))
        | {"expert_weight": (*rows, "expert")},
        curves={name: (*rows, along) for name, along in CURVES.items()},
        metrics=METRICS,
        fixed=fixed,
        layout=Layout(tuple(coords), dict.fromkeys(per_expert, ("seed", *axes)), (CROSSOVER,)),
    )


def _measure(
    key: PRNGKeyArray, world: World, learners: Learners, conditions: Conditions
) -> dict[str, Array]:
    def at_noise(noise: Any) -> Any:
        heard = dataclasses.replace(conditions, confidence_noise=noise)
        return simulate_world(key, world, learners, heard)

    noises = jnp.asarray(conditions.confidence_noise)
    run = jax.vmap(at_noise)(noises) if noises.ndim else at_noise(noises)
    per_expert = run.records | {"expert_reward": run.expert_reward}
    return (
        run._asdict()
        | {name: x[0] if noises.ndim else x for name, x in per_expert.items()}
        | {
            "scaled_reward_curve": run.curve,
            "scaled_reward_curve_smoothed": smoothed(run.curve),
            "regret_curve": accumulated(run.binned_regret),
        }
    )
