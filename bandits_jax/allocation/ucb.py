"""UCB1, which maximises the reward alone."""

import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from bandits_jax.allocation.protocol import Allocator, Goal, View
from bandits_jax.core.policies import any_best
from bandits_jax.errors import require


class UCB(Allocator):
    """Maximise the reward alone: pull the largest μ + exploration·√(2 ln t/pulls).

    Attributes:
        exploration: The weight on the bonus; 1 gives UCB1.

    Examples:
        >>> seen = bj.Estimates.empty(2).after(0, 0.0).after(0, 4.0).after(1, 3.0).after(1, 3.0)
        >>> int(bj.next_arm(bj.UCB(), seen, bj.Goal(), 0.25)[0])
        1
    """

    exploration: float = 1.0

    def check(self, problem: object) -> None:
        require(self.exploration >= 0, "exploration", self.exploration, "at least 0")

    def choose(self, view: View, goal: Goal) -> tuple[Int[Array, ""], Float[Array, ""]]:
        bonus = self.exploration * jnp.sqrt(2 * jnp.log(view.step) / view.pulls)
        return any_best(view.centred + bonus, view.uniform), view.level
