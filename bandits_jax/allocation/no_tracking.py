"""ForcingBalance with random draws in place of tracking."""

import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from bandits_jax.allocation.protocol import Allocator, Goal, View
from bandits_jax.allocation.tracking import forced, plan
from bandits_jax.backend import running_sum


class NoTracking(Allocator):
    """Draw the arm from the estimated optimal allocation, with forcing."""

    def choose(self, view: View, goal: Goal) -> tuple[Int[Array, ""], Float[Array, ""]]:
        target = plan(view, goal)
        passed = running_sum(target.allocation)[:-1] <= view.uniform
        return forced(view, goal, jnp.arange(len(view.pulls)) == passed.sum()), target.level
