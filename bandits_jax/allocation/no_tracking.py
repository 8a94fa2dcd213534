"""ForcingBalance with random draws in place of tracking."""

import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from bandits_jax.allocation.protocol import Allocator, Goal, View
from bandits_jax.allocation.tracking import forced, plan
from bandits_jax.backend import running_sum


class NoTracking(Allocator):
    """Draw the arm from the estimated optimal allocation, with forcing.

    Examples:
        >>> seen = bj.Estimates.empty(2).after(0, 0.0).after(0, 1.0).after(1, 0.0).after(1, 8.0)
        >>> goal = bj.Goal(w=0.0, eta=0.0)  # the optimum is then 0.2 and 0.8
        >>> [int(bj.next_arm(bj.NoTracking(), seen, goal, draw)[0]) for draw in (0.1, 0.3)]
        [0, 1]
    """

    def choose(self, view: View, goal: Goal) -> tuple[Int[Array, ""], Float[Array, ""]]:
        target = plan(view, goal)
        passed = running_sum(target.allocation)[:-1] <= view.uniform
        return forced(view, goal, jnp.arange(len(view.pulls)) == passed.sum()), target.level
