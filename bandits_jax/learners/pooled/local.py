"""Weights that depend on the context: grids over it, with a filter in each cell."""

import functools
import itertools
import math
from collections import Counter
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from bandits_jax.backend import stored
from bandits_jax.core.protocol import Problem, Round
from bandits_jax.learners.boxes import shape_count
from bandits_jax.learners.local import IN_BOUNDS, context_of, coordinates
from bandits_jax.learners.pooled.diagonal import Diagonal

USUAL_GRIDS, MOST_GRIDS = 100, 2500
Side = tuple[int, int]
"""A coordinate, and the number of parts that it is cut into."""


class Grids(NamedTuple):
    sides: tuple[tuple[Side, ...], ...]

    @property
    def sizes(self) -> list[int]:
        return [math.prod(parts for _, parts in grid) for grid in self.sides]

    def cells_at(self, context: Float[Array, " coordinates"]) -> Int[Array, " grids"]:
        """In each grid, the cell that holds `context`. All grids' cells are numbered together."""
        cells = jnp.zeros(len(self.sides), int)
        for side in itertools.zip_longest(*self.sides, fillvalue=(0, 1)):
            axes, parts = (jnp.array(x) for x in zip(*side, strict=True))
            cells = cells * parts + jnp.clip((context[axes] * parts).astype(int), 0, parts - 1)
        return stored(cells + jnp.array([0, *itertools.accumulate(self.sizes[:-1])]))


@functools.cache
def grids_of(problem: Problem) -> Grids:
    """Every grid of up to six cuts, or fewer where there are many coordinates.

    A cut halves a number, or separates all the categories. Grids too fine to learn are left out.
    """
    categories = problem.categories or (0,) * coordinates(problem)
    limits = ((depth, USUAL_GRIDS if depth > 2 else MOST_GRIDS) for depth in range(6, 1, -1))
    depth = next((x for x, most in limits if shape_count(len(categories), x) <= most), 1)
    grids = []
    for count in range(1, depth + 1):
        for axes in itertools.combinations_with_replacement(range(len(categories)), count):
            cuts = Counter(axes).items()
            grid = tuple((axis, categories[axis] or 2**times) for axis, times in cuts)
            repeats = any(categories[axis] and times > 1 for axis, times in cuts)
            if count == 1 or not (repeats or math.prod(x for _, x in grid) > problem.steps / 4):
                grids.append(grid)
    return Grids(tuple(grids))


Cells = Float[Array, "cells both"]
"""The means and the variances of each cell's filter, side by side, to be read together."""


def init(problem: Problem, prior: Float[Array, " features"]) -> Cells:
    return jnp.concatenate(Diagonal.prior(sum(grids_of(problem).sizes), prior), 1)


def filters_at(state: Cells, round: Round) -> Diagonal:
    """Those of the cells that hold the round's context."""
    cells = grids_of(round.problem).cells_at(context_of(round))
    return Diagonal(*jnp.split(stored(state.at[cells].get(**IN_BOUNDS)), 2, 1))


def update(
    state: Cells, round: Round, x: Float[Array, " features"], errors: Float[Array, " grids"]
) -> Cells:
    after = jnp.concatenate(filters_at(state, round).observe(x[None], errors), 1)
    cells = grids_of(round.problem).cells_at(context_of(round))
    return state.at[cells].set(stored(after), **IN_BOUNDS)


def mean_weights(state: Cells, problem: Problem) -> Float[Array, "grids features"]:
    """Each grid's weights, averaged over its cells."""
    sizes = jnp.array(grids_of(problem).sizes)
    grids = jnp.repeat(jnp.arange(len(sizes)), sizes, total_repeat_length=len(state))
    return jax.ops.segment_sum(jnp.split(state, 2, 1)[0], grids, len(sizes)) / sizes[:, None]
