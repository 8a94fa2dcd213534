"""Planning an allocation, tracking it and forcing pulls. Ties are broken at random."""

import jax.numpy as jnp
from jaxtyping import Array, Bool, Int

from bandits_jax.allocation.objective import Arms
from bandits_jax.allocation.protocol import Goal, View
from bandits_jax.allocation.solver import COLD_PASSES, WARM_PASSES, Solution, solve
from bandits_jax.core.policies import any_best


def plan(view: View, goal: Goal) -> Solution:
    start, passes = (view.level, WARM_PASSES) if goal.warm else (None, COLD_PASSES)
    return solve(view.centred, view.stds, goal.w, goal.lambda_min, start, passes)


def lag(view: View, allocation: Arms) -> Arms:
    return allocation - view.pulls / (view.step - 1)


def forced(view: View, goal: Goal, scores: Arms | Bool[Array, " arms"]) -> Int[Array, ""]:
    """The best-scoring arm, unless the least pulled one has under eta·√t pulls."""
    starved = view.pulls.min() ** 2 < goal.eta**2 * view.step
    return any_best(jnp.where(starved, -view.pulls, scores), view.uniform)
