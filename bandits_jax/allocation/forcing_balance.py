"""ForcingBalance (Erraqabi et al., 2017)."""

from jaxtyping import Array, Float, Int

from bandits_jax.allocation.protocol import Allocator, Goal, View
from bandits_jax.allocation.tracking import forced, lag, plan


class ForcingBalance(Allocator):
    """Pull the arm that lags most behind the estimated optimal allocation, with forcing."""

    def choose(self, view: View, goal: Goal) -> tuple[Int[Array, ""], Float[Array, ""]]:
        target = plan(view, goal)
        return forced(view, goal, lag(view, target.allocation)), target.level
