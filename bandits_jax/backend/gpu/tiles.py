"""Dealing an array's elements to the lanes of a team, in rounds."""

import itertools
import math
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Int

# Costs, in units of one arithmetic instruction.
SHARED_ACCESS, EXCHANGE = 4, 5


class Tiling(NamedTuple):
    places: Int[np.ndarray, "rounds lanes"]
    """The flat place that each lane takes in each round. At ragged edges some are taken twice."""
    terms: Int[np.ndarray, "turns lanes"]
    """For a reduction, the term that each lane takes in each turn."""
    fresh: Bool[np.ndarray, "turns lanes"]
    """Whether that term is taken for the first time."""
    split: int
    """The neighbouring lanes that share each reduction."""


def tile(shape: tuple[int, ...], team: int, terms: int = 1) -> Tiling:
    """The cheapest way to spread the axes of `shape`, and the `terms` of a reduction, over a team.

    All rounds have the same pattern, shifted, so that a lane's addresses differ by constants.
    """
    lengths = (*shape, terms)
    powers = [[2**i for i in range(team.bit_length()) if 2**i < 2 * n] for n in lengths]
    options = [x for x in itertools.product(*powers) if math.prod(x) <= team]
    spread = min(options, key=lambda x: _cost(lengths, x))
    lanes = np.unravel_index(np.arange(team) % math.prod(spread), spread)
    innermost = max((axis for axis, n in enumerate(spread) if n > 1), default=0)

    def along(axis: int) -> Int[np.ndarray, "rounds lanes"]:
        length, width, lane = lengths[axis], spread[axis], lanes[axis][None]
        rounds = np.arange(math.ceil(length / width))[:, None]
        if axis == innermost:
            return np.minimum(np.minimum(rounds * width, max(length - width, 0)) + lane, length - 1)
        # Outer axes go in blocks, which puts a round's addresses in different banks.
        return np.minimum(lane * len(rounds), length - len(rounds)) + rounds

    places = np.zeros((1, team), int)
    for axis, length in enumerate(shape):
        places = (places[:, None] * length + along(axis)[None]).reshape(-1, team)
    taken, split = along(len(shape)), spread[-1]
    fresh = (taken >= np.arange(len(taken))[:, None] * split) & (lanes[-1] < terms)[None]
    return Tiling(places, taken, fresh, split)


def _cost(lengths: tuple[int, ...], spread: tuple[int, ...]) -> tuple[float, int, int]:
    *sides, turns = (math.ceil(n / width) for n, width in zip(lengths, spread, strict=True))
    rounds = math.prod(sides)
    # A product of matrices reads only the sides of its tile.
    reads = sum(sides) if len(sides) > 1 and lengths[-1] > 1 else rounds
    finish = SHARED_ACCESS + EXCHANGE * math.log2(spread[-1])
    work = turns * (rounds + SHARED_ACCESS * reads) + rounds * finish
    return work, sum(width > 1 for width in spread), spread[0]
