"""What one seed of the decision-making experiment costs, and how to make it fit in memory."""

import dataclasses
import math

from bandits_jax.settings import CdmSettings
from bandits_jax.sweeps.machine import MEMORY_SHARE, Machine
from bandits_jax.worlds.perlin.bias import POINTS_PER_CELL
from bandits_jax.worlds.perlin.kernel_ucb import sample_cap
from bandits_jax.worlds.perlin.world import Scenario

BLOCK_FLOATS = 2e7
CPU_BLOCK, GPU_BLOCK = 100, 128
CACHED_FLOATS = 1.2e6


def block_steps(settings: CdmSettings) -> int:
    """How many steps' advice to make at once."""
    answers = settings.arms * settings.experts
    fitting = BLOCK_FLOATS // (answers * len(settings.deltas))
    on_cpu = Machine.find(settings).is_cpu
    if settings.formulation == "disjoint" and on_cpu:
        # Every answer has its own similarity to each sample, and these should stay in cache.
        fitting = min(fitting, CACHED_FLOATS // (answers * settings.training_samples))
    longest = int(min(max(fitting, 4), CPU_BLOCK if on_cpu else GPU_BLOCK))
    return math.ceil(settings.steps / math.ceil(settings.steps / longest))  # of equal length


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


def largest_array(settings: CdmSettings, scenario: Scenario, deltas: int, playing: int) -> int:
    """The most elements in one of a seed's arrays, with `deltas` values of Δ at once."""
    arms, experts, samples = settings.arms, settings.experts, settings.training_samples
    ucb, disjoint = settings.expert_model == "kernel_ucb", settings.formulation == "disjoint"
    points = (POINTS_PER_CELL * (settings.grid - 1)) ** 2
    similarities = samples * max(samples, scenario.block * arms ** (ucb or disjoint))
    per_delta = arms * max(scenario.block, samples * arms**ucb, points * scenario.polarized)
    if ucb:
        per_delta = max(per_delta, similarities * disjoint, sample_cap(arms, samples) ** 2)
    return max(experts * max(similarities, arms * points, deltas * per_delta), deltas * playing)


def run_work(settings: CdmSettings, state_floats: int) -> float:
    """Roughly the operations in one run: its experts' training, their advice, and the learners."""
    arms, experts, samples = settings.arms, settings.experts, settings.training_samples
    pulled = arms if settings.expert_model == "kernel_ucb" else 1
    step = arms * (experts * samples * pulled + state_floats) + 2500
    return settings.steps * step + experts * pulled**2 * samples**3


def _largest_divisor(count: int, most: float) -> int:
    """Equal groups need one compilation; a remainder would need a second."""
    return max(size for size in range(1, count + 1) if count % size == 0 and size <= max(most, 1))
