"""This project's own allocator, which pools what the arms have shown."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from bandits_jax.allocation.objective import Arms
from bandits_jax.allocation.pooling import pooled_skew, pooled_std, shrunk, stds_with_surprises
from bandits_jax.allocation.protocol import Allocator, Goal, View
from bandits_jax.core.policies import any_best
from bandits_jax.errors import require

LOG_STD_PRIOR = 0.2
"""The variance between the arms' ln σ that is expected before any outcome."""
LOG_STD_CHANCE = 0.5
"""Under 1, because the noise in ln σ is overstated for outcomes of two values."""
STD_OPTIMISM = 0.15
"""In posterior deviations of ln σ: a pull too few can be made up, but only if it is noticed."""
TIE = 1e-5
"""In pooled deviations. Closer scores differ only by rounding, which depends on the unit."""
LEAST_STD, WIDEST_GAP = 1e-9, 1e8
"""In pooled deviations, so that their squares and ratios stay within float32."""


class Beliefs(NamedTuple):
    """All in multiples of `unit`, and the means from the best one seen."""

    unit: Float[Array, ""]
    means: Arms
    mean_variances: Arms
    stds: Arms


class PooledBalance(Allocator):
    """Pull the arm that adds most to the objective, for estimates pooled across the arms.

    The arms' means and log deviations are shrunk toward each other by empirical Bayes, as far as
    their scatter allows. At step t, with T an arm's pulls, it then pulls the largest

        w·μ + max((1 - w)·σ·(t/(T + ½))^(3/2)/2K,  w·exploration·s·√max(ln(t/KT) + 1, 0))

    where s is the posterior deviation of μ. The first term of the maximum is the error that a pull
    removes, and the second explores an arm that may yet be the best. An arm with under ln t pulls,
    or under its least share, goes first. It ignores `eta`, and the outcomes' unit and offset.

    Attributes:
        exploration: The weight on the bonus.
        pooling: The degrees of freedom that the prior, that arms are alike, counts for.

    Examples:
        >>> seen = bj.Estimates.empty(2)
        >>> for outcome in (0, 0, 0, 1, 0, 1, 0, 0, 1):
        ...     seen = seen.after(0, float(outcome))
        >>> seen = seen.after(1, 0.0).after(1, 0.0).after(1, 0.0).after(1, 0.0)
        >>> rivals, goal = (bj.PooledBalance(), bj.ForcingBalance()), bj.Goal(w=0.0)
        >>> [int(bj.next_arm(x, seen, goal, 0.5)[0]) for x in rivals]  # four zeros prove little
        [1, 0]
    """

    exploration: float = 1.0
    pooling: float = 5.0

    def check(self, problem: object) -> None:
        require(self.exploration >= 0, "exploration", self.exploration, "at least 0")
        require(self.pooling > 0, "pooling", self.pooling, "above 0")

    def beliefs(self, view: View) -> Beliefs:
        pooled, counts = pooled_std(view), jnp.maximum(view.observed, 2)
        unit = jnp.where(pooled > 0, pooled, 1)
        seen = jnp.maximum(stds_with_surprises(view, 1) / unit, LEAST_STD)
        seen = jnp.where(pooled > 0, seen, 1)
        # The bias of ln σ for normal outcomes, and its variance, which grows with their skew.
        bias = -1 / (2 * (counts - 1))
        noises = -bias * (1 + 2 * pooled_skew(view) ** 2)
        logs, doubts = shrunk(
            jnp.log(seen) - bias, noises, LOG_STD_PRIOR, self.pooling, LOG_STD_CHANCE
        )
        stds = jnp.exp(logs + STD_OPTIMISM * jnp.sqrt(doubts))
        means = jnp.maximum((view.centred - view.centred.max()) / unit, -WIDEST_GAP)
        means, variances = shrunk(means, stds**2 / counts, (stds**2).mean(), self.pooling)
        return Beliefs(unit, means, variances, stds)

    def choose(self, view: View, goal: Goal) -> tuple[Int[Array, ""], Float[Array, ""]]:
        _, means, variances, stds = self.beliefs(view)
        arms, w, rarity = len(means), goal.w, view.step / (view.pulls + 0.5)
        error_removed = (1 - w) * stds * rarity * jnp.sqrt(rarity) / (2 * arms)
        neglect = jnp.maximum(jnp.log(view.step / (arms * view.pulls)) + 1, 0)
        # Pending pulls will narrow the posterior too.
        bonus = w * self.exploration * jnp.sqrt(variances * view.observed / view.pulls * neglect)
        scores = w * means + jnp.maximum(error_removed, bonus)
        owed = jnp.maximum(jnp.log(view.step), goal.lambda_min * view.step) - view.pulls
        scores = jnp.where(owed.max() > 0, owed, scores)
        return any_best((scores >= scores.max() - TIE).astype(float), view.uniform), view.level

    def planned_moments(self, view: View) -> tuple[Arms, Arms]:
        unit, means, _, stds = self.beliefs(view)
        return unit * means, unit * stds
