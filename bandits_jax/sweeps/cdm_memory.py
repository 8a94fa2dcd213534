"""How much memory one seed of the decision-making experiment needs, and how to make it fit."""

import dataclasses

from bandits_jax.kernels.cdm.bias import POINTS_PER_CELL
from bandits_jax.kernels.cdm.kernel_ucb import sample_cap
from bandits_jax.kernels.cdm.world import Scenario
from bandits_jax.settings import CdmSettings
from bandits_jax.sweeps.machine import MEMORY_SHARE, Machine

BLOCK_FLOATS = 2e7
CACHED_FLOATS = 1.2e6


def block_steps(settings: CdmSettings) -> int:
    """How many steps' advice to make at once."""
    answers = settings.arms * settings.experts
    fitting = BLOCK_FLOATS // (answers * len(settings.deltas))
    if settings.formulation == "disjoint" and Machine.find(settings).is_cpu:
        # Every answer has its own similarity to each sample, and these should stay in cache.
        fitting = min(fitting, CACHED_FLOATS // (answers * settings.training_samples))
    return int(min(max(fitting, 4), 100))


def fit_memory(
    settings: CdmSettings, scenario: Scenario, playing: int
) -> tuple[Scenario, int, int]:
    """Choose how many experts and Δ go together, and count the floats that a seed holds.

    `playing` is what the learners and curves of one run hold. The counts follow the largest arrays.
    """
    arms, experts, samples = settings.arms, settings.experts, settings.training_samples
    disjoint = settings.formulation == "disjoint"
    points = (POINTS_PER_CELL * (settings.grid - 1)) ** 2 * (1 if disjoint else arms)
    calibration = 2 * experts * points
    shared = calibration + experts * samples * (3 * samples + scenario.block * arms**disjoint)
    per_delta = playing + experts * arms * (2 * scenario.block + 2 * samples + 2 * settings.grid**2)
    per_delta += calibration * scenario.polarized
    training = 0
    if settings.expert_model == "kernel_ucb":
        pulls = samples if disjoint else arms * samples
        per_delta += 3 * experts * pulls * (scenario.block * arms if disjoint else arms)
        shared += experts * pulls * scenario.block
        training = 2 * arms * samples**2 + 4 * sample_cap(arms, samples) ** 2

    machine = Machine.find(settings)
    room = MEMORY_SHARE * machine.device_bytes / 4 / (len(machine.devices) if machine.is_cpu else 1)
    deltas_at_once = _largest_divisor(
        len(settings.deltas), (room - shared) / (per_delta + training)
    )
    # Seeds keep a CPU's cores busy, so only an accelerator gains from training experts together.
    if training and not machine.is_cpu:
        group = _largest_divisor(experts, room / (settings.seeds * deltas_at_once * training))
        scenario = dataclasses.replace(scenario, experts_at_once=group)
    per_delta += training * scenario.experts_at_once
    return scenario, deltas_at_once, shared + deltas_at_once * per_delta


def _largest_divisor(count: int, most: float) -> int:
    """Equal groups need one compilation; a remainder would need a second."""
    return max(size for size in range(1, count + 1) if count % size == 0 and size <= max(most, 1))
