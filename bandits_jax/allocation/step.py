"""One step of one allocator: its choice, and the estimates after the outcome."""

import numbers
from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float, Int

from bandits_jax.allocation.objective import Arms
from bandits_jax.allocation.protocol import Allocator, Goal, View, choice_of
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

    Examples:
        >>> estimates = bj.Estimates.empty(arms=2).after(0, 1.0).after(0, 3.0)
        >>> estimates.pulls.tolist(), estimates.means.tolist()
        ([2.0, 0.0], [2.0, 0.0])
    """

    pulls: Arms
    means: Arms
    squares: Total
    level: Float[Array, ""]

    @classmethod
    def empty(cls, arms: int) -> "Estimates":
        """Before any outcome."""
        return cls(jnp.zeros(arms), jnp.zeros(arms), Total.of(jnp.zeros(arms)), jnp.zeros(()))

    @property
    def stds(self) -> Arms:
        return jnp.sqrt(jnp.maximum(self.squares.value, 0) / jnp.maximum(self.pulls - 1, 1))

    def after(self, arm: Int[ArrayLike, ""], outcome: Float[ArrayLike, ""]) -> "Estimates":
        """With one more outcome of `arm`."""
        if isinstance(arm, numbers.Integral):
            require(0 <= int(arm) < len(self.pulls), "arm", arm, f"from 0 to {len(self.pulls) - 1}")
        pulled = jnp.arange(len(self.pulls)) == arm
        pulls = self.pulls + pulled
        surprise = jnp.where(pulled, outcome - self.means, 0)
        means = self.means + surprise / jnp.maximum(pulls, 1)
        return Estimates(pulls, means, self.squares.plus(surprise * (outcome - means)), self.level)


def next_arm(
    allocator: Allocator,
    estimates: Estimates,
    goal: Goal,
    uniform: Float[ArrayLike, ""],
    done: Int[ArrayLike, ""] | None = None,
    scale: Scale = AS_GIVEN,
) -> tuple[Int[Array, ""], Estimates]:
    """Choose the arm to pull. With `Estimates.after`, this is the step that the simulator takes.

    The first 2K steps pull the K arms in turn, so that each has a standard deviation.

    Args:
        allocator: The rule.
        estimates: What has been seen.
        goal: The weight on reward, and the forcing.
        uniform: A fresh uniform draw, which breaks ties.
        done: The number of arms chosen so far; by default, the number of outcomes.
        scale: The origins and units in which outcomes were recorded; by default, as they are.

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
    count = len(estimates.pulls)
    done = estimates.pulls.astype(int).sum() if done is None else jnp.asarray(done)
    offsets = estimates.means * scale.units
    view = View(
        step=(done + 1).astype(float),
        pulls=jnp.maximum(estimates.pulls, 1),  # keeps the choices that the sweeps discard finite
        means=offsets + scale.origins,
        stds=estimates.stds * scale.units,
        level=estimates.level,
        uniform=jnp.asarray(uniform),
        centred=offsets + scale.centred,
    )
    arm, level = choice_of(allocator, view, goal)
    sweeping = done < 2 * count
    level = jnp.where(sweeping, 0, level)
    return jnp.where(sweeping, done % count, arm), estimates._replace(level=level)
