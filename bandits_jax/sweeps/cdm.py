"""The collective decision-making experiment as a job."""

import dataclasses
import functools
import math
from typing import Any

import jax
import numpy as np
import xarray as xr
from jaxtyping import Array, Float, PRNGKeyArray

from bandits_jax.backend.cpu.loop import is_narrow
from bandits_jax.core.algorithm import Algorithm
from bandits_jax.core.play import Learners
from bandits_jax.results.windows import last_tenth
from bandits_jax.settings import CdmSettings
from bandits_jax.simulation.cdm import REFERENCE_ROWS, simulate_cdm
from bandits_jax.sweeps.cdm_memory import block_steps, fit_memory, largest_array, run_work
from bandits_jax.sweeps.job import Job, smoothed, time_coords
from bandits_jax.sweeps.lineup import LearnerChoice, make_lineup, state_floats
from bandits_jax.sweeps.probes import learner_probe
from bandits_jax.sweeps.runner import Out, run_job
from bandits_jax.worlds.perlin.kernel_ridge import Training
from bandits_jax.worlds.perlin.world import Scenario

METRICS = ("scaled_reward", "reward", "regret", "expert_regret")


class Inputs(Algorithm):
    scenario: Scenario
    learners: Learners
    deltas: Float[Array, " deltas"]
    noises: Float[Array, "*levels"]
    deltas_at_once: int


def run_cdm(
    learners: LearnerChoice = None, *, out: Out = None, progress: bool = False, **settings: Any
) -> xr.Dataset:
    """Run `bandits-jax cdm` with its keys as arguments. With `out`, save there and resume."""
    return run_job(cdm_job(CdmSettings.parse(settings), learners), out, progress)


def cdm_job(settings: CdmSettings, learners: LearnerChoice) -> Job:
    scenario = scenario_of(settings)
    probe = learner_probe(scenario.problem, confidence=settings.confidence != "none")
    lineup = make_lineup("cdm", learners, scenario.problem, probe)
    deltas: Any = np.array(settings.deltas)
    noises: Any = np.squeeze(settings.confidence_noise)
    cases = ("delta", "confidence_noise")[: 1 + noises.ndim]
    references = ("linear_oracle",) * settings.linear_oracle + REFERENCE_ROWS
    fixed = xr.Dataset(
        coords=dict(zip(cases, (deltas, noises), strict=False))
        | lineup.coords(references)
        | {"expert": np.arange(settings.experts)}
        | time_coords(settings.steps, scenario.bin_width)
    )

    rows = fixed.sizes["learner"]
    curves = fixed.sizes["step"] * (3 * rows + settings.experts)
    states, runs = state_floats(lineup, scenario.problem), deltas.size * noises.size
    playing = noises.size * (curves + 3 * states)
    scenario, deltas_at_once, floats = fit_memory(settings, scenario, playing)
    return Job(
        "cdm",
        settings,
        lineup,
        _one_seed,
        Inputs(scenario, lineup.entries, deltas, noises, deltas_at_once),
        finals=dict.fromkeys((*METRICS, "late_scaled_reward"), (*cases, "learner"))
        | dict.fromkeys(("expert_distance", "expert_reward"), ("delta", "expert"))
        | {"expert_weight": (*cases, "learner", "expert")},
        curves={"scaled_reward_curve": (*cases, "learner", "step")}
        | {"scaled_reward_curve_smoothed": (*cases, "learner", "window")},
        metrics=METRICS,
        fixed=fixed,
        seed_bytes=4 * (floats + 2 * len(settings.deltas) * noises.size * rows * len(fixed.step)),
        size_keys="experts, arms, training_samples or curve_points",
        runs=runs,
        seed_work=runs * run_work(settings, states),
        largest_array=largest_array(settings, scenario, deltas_at_once, playing),
        # kernel_ucb pads every expert in a batch to the largest, which costs more than lanes save.
        narrow=is_narrow((scenario.problem.arms, scenario.problem.experts))
        and settings.expert_model != "kernel_ucb",
    )


def scenario_of(settings: CdmSettings) -> Scenario:
    shared = {field.name for field in dataclasses.fields(Scenario)} & set(CdmSettings.model_fields)
    kept = max(1, math.ceil(round(settings.keep_top * settings.experts, 9)))
    return Scenario(
        **settings.model_dump(include=shared),
        training=Training(
            settings.expert_ridge,
            settings.kernel_scale,
            settings.laplacian_share,
            settings.expert_exploration,
        ),
        spread=float(settings.configuration == "heterogeneous"),
        polarized=settings.configuration == "polarized",
        kept_experts=kept if kept < settings.experts else None,
        bin_width=-(-settings.steps // settings.curve_points),
        block=block_steps(settings),
    )


def _one_seed(key: PRNGKeyArray, inputs: Inputs) -> dict[str, Array]:
    def at_delta(delta: Float[Array, ""]) -> dict[str, Array]:
        simulate = functools.partial(simulate_cdm, key, inputs.scenario, inputs.learners, delta)
        if inputs.noises.ndim == 0:
            run = simulate(inputs.noises)
        else:
            run = jax.vmap(simulate)(inputs.noises)
            run = run._replace(
                expert_distance=run.expert_distance[0], expert_reward=run.expert_reward[0]
            )
        return run._asdict() | {
            "scaled_reward_curve": run.curve,
            "scaled_reward_curve_smoothed": smoothed(run.curve),
            "late_scaled_reward": run.curve[..., last_tenth(run.curve.shape[-1])].mean(-1),
        }

    if inputs.deltas_at_once == len(inputs.deltas):
        return jax.vmap(at_delta)(inputs.deltas)
    return jax.lax.map(at_delta, inputs.deltas, batch_size=inputs.deltas_at_once)
