"""The sizes that a learner is compiled for, and how they grow."""

from typing import NamedTuple

from bandits_jax.core.protocol import Problem
from bandits_jax.errors import InputError
from bandits_jax.tables.panel import MAX_EXPERTS

LEAST_SPARE = 4


class Room(NamedTuple):
    seats: int
    """Each expert keeps the seat that they took on joining."""
    rows: int
    """The most answers to one task."""
    steps: int
    categories: tuple[int, ...]

    def holding(self, needed: "Room") -> "Room":
        """This room, with spare places added to each size that is too small."""
        if needed.seats > MAX_EXPERTS:
            raise InputError(f"that makes {needed.seats:,} experts; the limit is {MAX_EXPERTS:,}")
        seats, steps = min(_grown(self.seats, needed.seats), MAX_EXPERTS), self.steps
        while steps < needed.steps:
            steps *= 2
        rows = min(_grown(self.rows, needed.rows), seats)
        return Room(
            seats, rows, steps, tuple(map(_grown, self.categories, needed.categories, strict=True))
        )

    @property
    def row_for_each(self) -> bool:
        """Whether each expert has a row of their own, as in a table that they all fill."""
        return self.rows == self.seats

    def problem(self, arms: int) -> Problem:
        return Problem(
            arms,
            self.seats,
            self.steps,
            neutral_advice=1 / arms,
            reward_centre=1 / arms,
            slots=None if self.row_for_each else self.rows,
            context_shape=(len(self.categories),) if self.categories else None,
            categories=self.categories,
        )


def _grown(size: int, needed: int) -> int:
    return size if needed <= size else needed + max(needed // 2, LEAST_SPARE)
