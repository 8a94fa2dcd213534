"""The simulator's step and intervals, applied to a real study's outcomes."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from bandits_jax.allocation import intervals
from bandits_jax.allocation.intervals import Binary
from bandits_jax.allocation.objective import Arms
from bandits_jax.allocation.protocol import Allocator, Goal
from bandits_jax.allocation.step import Estimates, Scale, draws_after, next_arm, view_of
from bandits_jax.core.draws import run_key
from bandits_jax.core.totals import Total
from bandits_jax.tables.outcomes import Outcomes, two_values


class Study(NamedTuple):
    """Outcomes in arms' own units, from their own means, so that float32 keeps their digits."""

    estimates: Estimates
    scale: Scale
    binary: Binary | None

    @classmethod
    def of(cls, groups: Outcomes) -> "Study":
        counts, means, units, squares, cubes = np.array(list(map(_moments, groups.values()))).T
        best = means[counts > 0].max() if counts.any() else 0.0
        means, zeros = np.where(counts > 0, means, best), np.zeros_like(means)
        estimates = Estimates._make((counts, zeros, Total._make((squares, zeros)), 0.0, cubes))
        pair = two_values(groups)
        binary = None if pair is None else Binary(pair[0] - best, pair[1] - pair[0])
        return cls(estimates, Scale(means, units, means - best), binary)


class Findings(NamedTuple):
    counts: Arms
    """Of the next group."""
    below: Arms
    above: Arms
    least_leads: Arms


@jax.jit
def next_group(
    study: Study,
    allocator: Allocator,
    goal: Goal,
    size: Int[Array, ""],
    control: Int[Array, ""],
    seeds: Int[Array, "2"],
) -> Findings:
    """`seeds` are the root seed, and the index of the simulated run whose draws break ties."""
    estimates, scale, binary = study
    key = run_key(*seeds)
    earlier, places = estimates.pulls.astype(int).sum(), jnp.arange(len(estimates.pulls))

    def assign(done: Int[Array, ""], carry: tuple[Estimates, Arms]) -> tuple[Estimates, Arms]:
        told, pending = carry
        uniform = draws_after(key, done[None])[1][0]
        arm, told = next_arm(allocator, told, goal, uniform, done, scale, pending)
        return told, pending + (places == arm)

    start = estimates, jnp.zeros(len(places))
    counts, view = jax.lax.fori_loop(earlier, earlier + size, assign, start)[1], view_of(*study[:2])
    below, above = intervals.margins(view, binary)
    return Findings(counts, below, above, intervals.least_leads(view, binary, control))


def _moments(outcomes: Float[np.ndarray, " outcomes"]) -> tuple[Any, ...]:
    """The count, the mean, a unit, and the sums of squared and cubed deviations in that unit."""
    if not len(outcomes):
        return 0, 0, 1, 0, 0
    rises = outcomes - outcomes[0]  # all exactly 0 if the outcomes are equal, unlike deviations
    unit = rises.max() or 1
    deviations = (rises - rises.mean()) / unit
    mean = outcomes[0] + rises.mean()
    return len(outcomes), mean, unit, (deviations**2).sum(), (deviations**3).sum()
