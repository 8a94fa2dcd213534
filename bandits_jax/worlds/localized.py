"""Experts who know only part of the context space."""

import dataclasses
import itertools
import math
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from bandits_jax.backend import stored, uniform
from bandits_jax.core.draws import (
    keys_at,
    ranks_of,
    subkey,
)
from bandits_jax.core.protocol import Problem, Round
from bandits_jax.core.regions import Regions
from bandits_jax.core.world import Step, World
from bandits_jax.errors import require

HONESTY = (0.25, 0.75)


class Localized(World):
    """Each expert is mostly right in half of the regions of a context, and mostly wrong elsewhere.

    One uniformly drawn arm pays 1. The context is uniform in the unit cube, and its first two
    coordinates form a square grid of regions. An expert names the right arm with chance ¾ in a
    random half of the regions and ¼ in the others, and otherwise a wrong arm.

    Attributes:
        regions: The number of regions, a square. With 1, a fair coin gives each expert's chance.
        dimensions: The coordinates of the context.
        rotation: Turns the grid about the centre by these radians, wrapping around.
        shared_wrong: Whether all who err name the same arm, as in the authors' code.

    Examples:
        >>> world = bj.Localized(experts=1, regions=4)
        >>> sorted(world.init(jax.random.key(0))[1][:, 0].tolist())
        [0.25, 0.25, 0.75, 0.75]

    References:
        The code `axelabels/ExpertiseTrees`, at commit 098ec9d.
    """

    _: dataclasses.KW_ONLY
    experts: int = 8
    regions: int = 4
    dimensions: int = 2
    rotation: float = dataclasses.field(default=0.0, metadata={"static": True})
    shared_wrong: bool = True

    def check(self, problem: Problem) -> None:
        square = 1 <= self.regions <= 4096 and math.isqrt(self.regions) ** 2 == self.regions
        require(square, "regions", self.regions, "a square from 1 to 4096")
        require(2 <= self.dimensions <= 1024, "dimensions", self.dimensions, "from 2 to 1024")

    @property
    def problem(self) -> Problem:
        return Problem(
            self.arms,
            self.experts,
            self.steps,
            neutral_advice=1 / self.arms,
            reward_centre=1 / self.arms,
            context_shape=(self.dimensions,),
            regions=self._grid,
        )

    def init(self, key: PRNGKeyArray) -> tuple[PRNGKeyArray, Float[Array, "regions experts"]]:
        bits = jax.random.bits(subkey(key, "halves"), (self.experts, self.regions), jnp.uint32)
        # A fair coin decides the odd region out.
        odd = jax.random.bernoulli(subkey(key, "odd"), shape=(self.experts, 1)) * (self.regions % 2)
        good = ranks_of(bits) < self.regions // 2 + odd
        return subkey(key, "rounds"), jnp.where(good, HONESTY[1], HONESTY[0]).T

    def rounds(self, state: Any, steps: Int[Array, " steps"]) -> tuple[Any, Step]:
        arms, wrongs = jnp.arange(self.arms), 1 if self.shared_wrong else self.experts
        ends = list(itertools.accumulate((1, self.dimensions, self.experts, wrongs)))

        def step(key: PRNGKeyArray) -> Step:
            draws = stored(uniform(key, (ends[-1],)))
            pick, context, luck, errs = jnp.split(draws, ends[:-1])
            right = (pick * self.arms).astype(int)
            wrong = (right + 1 + (errs * (self.arms - 1)).astype(int)) % self.arms
            answers = stored(jnp.where(luck < state[1][self._grid.index(context)], right, wrong))
            values = (arms == right).astype(float)
            round = Round.of(
                self.problem, (answers[:, None] == arms[None]).astype(float), context=context
            )
            return Step(round, values, values)

        return state, jax.vmap(step)(keys_at(state[0], steps))

    @property
    def _grid(self) -> Regions:
        return Regions(self.regions, self.rotation)
