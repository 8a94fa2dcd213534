"""What one seed of any world costs, read from its trace, and how to make it fit in memory."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Array, Int

from bandits_jax.core.play import BLOCK
from bandits_jax.core.protocol import Problem
from bandits_jax.core.world import World, stages
from bandits_jax.sweeps.footprint import Footprint, Sized, footprint
from bandits_jax.sweeps.machine import MEMORY_SHARE, Machine
from bandits_jax.sweeps.world_choice import WorldChoice, traced_fields

BLOCK_FLOATS = 2e7
GPU_BLOCK = 128
CACHED_FLOATS = 1.2e6
LIVE_TEMPORARIES = 2
Sizes = Mapping[str, int]


def block_steps(problem: Problem, cases: int, machine: Machine, scratch: int = 0) -> int:
    """How many steps to draw at once. `scratch` floats a step should stay in a CPU's cache."""
    fitting = BLOCK_FLOATS // (problem.arms * problem.rows * cases)
    if scratch and machine.is_cpu:
        fitting = min(fitting, CACHED_FLOATS // scratch)
    longest = int(min(max(fitting, 4), BLOCK if machine.is_cpu else GPU_BLOCK))
    return math.ceil(problem.steps / math.ceil(problem.steps / longest))  # of equal length


class WorldCost(NamedTuple):
    """Each method takes how many values of each axis run together."""

    setting_up: Footprint
    drawing: Footprint
    blocks: int
    playing: int
    """The floats that the learners and the curves of one case hold."""

    @classmethod
    def of(cls, choice: WorldChoice, block: int, playing: int) -> "WorldCost":
        world = choice.world
        fields = [frozenset({name} & choice.axes.keys()) for name in traced_fields(world)]

        jaxpr, state = choice.setting_up
        setting_up = footprint(jaxpr, fields)
        inputs = [*fields, *(x.axes for x in setting_up.results), frozenset()]
        drawing = footprint(choice.trace(_draw, state, np.arange(block))[0], inputs)
        return cls(setting_up, drawing, math.ceil(world.problem.steps / block), playing)

    def floats(self, together: Sizes) -> float:
        held = _sum(self.setting_up.results, together) + 2 * _sum(self.drawing.results, together)
        playing = self.playing * math.prod(together.values())
        return held + playing + LIVE_TEMPORARIES * self._largest_made(together)

    def largest_array(self, together: Sizes) -> int:
        return int(max(self._largest_made(together), self.playing * math.prod(together.values())))

    def work(self, together: Sizes) -> float:
        drawing = _sum(self.drawing.work, together)
        return _sum(self.setting_up.work, together) + self.blocks * drawing

    def fitting(self, sizes: Sizes, machine: Machine) -> dict[str, int]:
        """The most values of each axis to run together, in equal groups, which compile once."""
        together = dict(sizes)
        for axis, size in sizes.items():
            for group in divisors(size):
                together[axis] = group
                if self.floats(together) <= room(machine):
                    return together
        return together

    def _largest_made(self, together: Sizes) -> float:
        arrays = self.setting_up.arrays + self.drawing.arrays
        return max((x.total(together) for x in arrays), default=0)


def _draw(world: World, state: Any, steps: Int[Array, " steps"]) -> Any:
    return stages(world)[0](state, steps)[1]


def room(machine: Machine) -> float:
    """The floats that a plan may give one device."""
    return MEMORY_SHARE * machine.device_bytes / 4 / (len(machine.devices) if machine.is_cpu else 1)


def divisors(count: int) -> list[int]:
    """From the largest."""
    return [size for size in range(count, 0, -1) if count % size == 0]


def _sum(amounts: list[Sized], together: Sizes) -> float:
    return sum(x.total(together) for x in amounts)
