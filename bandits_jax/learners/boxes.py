"""Every box that a limited number of cuts can make in the unit cube.

A box's *shape* is its number of cuts in each coordinate. A point lies in one box of each shape.
"""

import functools
import itertools
import math
from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from bandits_jax.backend import sum_rows

Table = tuple[tuple[int, ...], ...]


class Boxes(NamedTuple):
    depth: int
    edges: tuple[float, ...]
    """Where `depth` rounds of cuts fall in one coordinate, in order."""
    cuts: Table
    """For each shape, the coordinates that it is cut in, with repeats."""
    children: Table
    """For each shape and coordinate, the shape after one more cut; itself at the full depth."""

    @property
    def total(self) -> int:
        return sum(2 ** len(cuts) for cuts in self.cuts)

    def holding(self, point: Float[Array, " coordinates"]) -> Int[Array, " shapes"]:
        """The box of each shape that holds `point`. Each cut adds a binary digit to its number."""
        cells = sum_rows((point[None] >= jnp.array(self.edges)[:, None]).astype(int))
        boxes = self._firsts
        for digit in range(self.depth):
            axes, shifts = jnp.array([self._digit(cuts, digit) for cuts in self.cuts]).T
            boxes += ((cells[axes] >> shifts) & 1) << digit
        return boxes

    @property
    def _firsts(self) -> Int[Array, " shapes"]:
        return jnp.array([0, *itertools.accumulate(2 ** len(cuts) for cuts in self.cuts[:-1])])

    def _digit(self, cuts: tuple[int, ...], digit: int) -> tuple[int, int]:
        """The coordinate of a cut, and where its side stands in the number of a finest cell."""
        if digit >= len(cuts):
            return 0, self.depth
        return cuts[digit], self.depth - 1 - cuts[:digit].count(cuts[digit])

    def other_sides(self, boxes: Int[Array, " shapes"]) -> Int[Array, "shapes coordinates"]:
        """For each box and coordinate, the half of it that does not hold the point."""
        firsts, children = self._firsts, jnp.array(self.children)
        digits = [
            [sum(x <= axis for x in cuts) for axis in range(len(self.children[0]))]
            for cuts in self.cuts
        ]
        return firsts[children] + ((boxes - firsts)[children] ^ (1 << jnp.array(digits)))


def shape_count(coordinates: int, depth: int) -> int:
    return math.comb(depth + coordinates, depth)


@functools.cache
def all_boxes(coordinates: int, depth: int, parts: int) -> Boxes:
    """Cuts fall on multiples of 1/`parts` while they can, and then in the middle."""
    edges: list[float] = [0, parts]
    for _ in range(depth):
        middles = [(a + b) // 2 if b - a > 1 else (a + b) / 2 for a, b in itertools.pairwise(edges)]
        edges = sorted(edges + middles)
    axes = range(coordinates)
    cuts = [x for n in range(depth + 1) for x in itertools.combinations_with_replacement(axes, n)]
    places = {x: place for place, x in enumerate(cuts)}
    children = [
        tuple(places.get(tuple(sorted((*x, axis))), places[x]) for axis in axes) for x in cuts
    ]
    return Boxes(depth, tuple(x / parts for x in edges[1:-1]), tuple(cuts), tuple(children))
