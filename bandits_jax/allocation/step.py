"""One step of one allocator: its choice, and the estimates after the outcome."""

import numbers
from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float, Int, PRNGKeyArray, UInt32

from bandits_jax.allocation.objective import Arms
from bandits_jax.allocation.protocol import Allocator, Goal, View, choice_of
from bandits_jax.core.draws import bits_at, subkey, uniform_from
from bandits_jax.core.policies import any_best, first_best
from bandits_jax.core.totals import Total
from bandits_jax.errors import require


class Scale(NamedTuple):
    """Outcomes are recorded as (outcome - origin)/unit, which keeps their digits in float32."""

    origins: Float[ArrayLike, " *arms"] = 0.0
    units: Float[ArrayLike, " *arms"] = 1.0
    centred: Float[ArrayLike, " *arms"] = 0.0
    """The origins less any one constant."""


AS_GIVEN = Scale()


class Estimates(NamedTuple):
    """What an allocator has seen of each arm, as Welford's running moments.

    Attributes:
        pulls: The number of outcomes.
        means: Their mean.
        squares: The sum of their squared deviations; `stds` gives the standard deviation.
        level: What the allocator handed on from its last choice.
        cubes: The sum of their cubed deviations; `skews` gives the skewness.

    Examples:
        >>> estimates = bj.Estimates.empty(arms=2).after(0, 1.0).after(0, 3.0)
        >>> estimates.pulls.tolist(), estimates.means.tolist()
        ([2.0, 0.0], [2.0, 0.0])
    """

    pulls: Arms
    means: Arms
    squares: Total
    level: Float[Array, ""]
    cubes: Arms

    @classmethod
    def empty(cls, arms: int) -> "Estimates":
        """Before any outcome."""
        zeros = jnp.zeros(arms)
        return cls(zeros, zeros, Total.of(zeros), jnp.zeros(()), zeros)

    @property
    def stds(self) -> Arms:
        return jnp.sqrt(jnp.maximum(self.squares.value, 0) / jnp.maximum(self.pulls - 1, 1))

    @property
    def skews(self) -> Arms:
        squares = jnp.where(self.squares.value > 0, self.squares.value, 1)
        return self.cubes / squares * jnp.sqrt(self.pulls / squares)

    def after(self, arm: Int[ArrayLike, ""], outcome: Float[ArrayLike, ""]) -> "Estimates":
        """With one more outcome of `arm`."""
        if isinstance(arm, numbers.Integral):
            require(0 <= int(arm) < len(self.pulls), "arm", arm, f"from 0 to {len(self.pulls) - 1}")
        pulled = jnp.arange(len(self.pulls)) == arm
        pulls = self.pulls + pulled
        surprise = jnp.where(pulled, outcome - self.means, 0)
        move = surprise / jnp.maximum(pulls, 1)
        means = self.means + move
        square = surprise * (outcome - means)
        cubes = self.cubes + move * (square * (pulls - 2) - 3 * self.squares.value)
        return Estimates(pulls, means, self.squares.plus(square), self.level, cubes)


def view_of(estimates: Estimates, scale: Scale = AS_GIVEN) -> View:
    """The estimates in the outcomes' own unit, with nothing pending."""
    offsets = estimates.means * scale.units
    return View(
        step=estimates.pulls.sum() + 1,
        pulls=estimates.pulls,
        means=offsets + scale.origins,
        stds=estimates.stds * scale.units,
        level=estimates.level,
        uniform=jnp.zeros(()),
        centred=offsets + scale.centred,
        skews=estimates.skews,
    )


def next_arm(
    allocator: Allocator,
    estimates: Estimates,
    goal: Goal,
    uniform: Float[ArrayLike, ""],
    done: Int[ArrayLike, ""] | None = None,
    scale: Scale = AS_GIVEN,
    pending: Arms | None = None,
) -> tuple[Int[Array, ""], Estimates]:
    """Choose the arm to pull. With `Estimates.after`, this is the step that the simulator takes.

    The first 2K steps pull the K arms in turn, so that each has a standard deviation. Given
    `pending`, a least pulled arm goes next until every arm has two outcomes.

    Args:
        allocator: The rule.
        estimates: What has been seen.
        goal: The weight on reward, and the forcing.
        uniform: A fresh uniform draw, which breaks ties.
        done: The number of arms chosen so far; by default, the outcomes and pending pulls.
        scale: The origins and units in which outcomes were recorded; by default, as they are.
        pending: [arms]: the pulls whose outcomes are still to come, as within a group.

    Returns:
        The arm, and the estimates to record its outcome in.

    Examples:
        >>> estimates = bj.Estimates.empty(arms=2)
        >>> for outcome in (1.0, 5.0, 1.5, 9.0):
        ...     arm, estimates = bj.next_arm(bj.UCB(), estimates, bj.Goal(), 0.5)
        ...     estimates = estimates.after(arm, outcome)
        >>> int(bj.next_arm(bj.UCB(), estimates, bj.Goal(), 0.5)[0])
        1
    """
    pulls = estimates.pulls if pending is None else estimates.pulls + pending
    done = pulls.astype(int).sum() if done is None else jnp.asarray(done)
    view = view_of(estimates, scale)._replace(
        step=(done + 1).astype(float),
        pulls=jnp.maximum(pulls, 1),  # keeps the choices that the opening discards finite
        uniform=jnp.asarray(uniform),
        pending=0.0 if pending is None else pending,
    )
    arm, level = choice_of(allocator, view, goal)
    if pending is None:
        opening, due = done < 2 * len(pulls), done % len(pulls)
    else:
        opening = estimates.pulls.min() < 2
        due = jnp.where(pulls.min() < 2, first_best(-pulls), any_best(-pulls, view.uniform))
    return jnp.where(opening, due, arm), estimates._replace(level=jnp.where(opening, 0, level))


def draws_after(
    key: PRNGKeyArray, done: Int[Array, " steps"]
) -> tuple[UInt32[Array, " steps"], Float[Array, " steps"]]:
    """For the steps that follow `done` others, each outcome's bits and each choice's draw."""
    for_outcome, for_choice = bits_at(subkey(key, "steps"), done)
    return for_outcome, uniform_from(for_choice)
