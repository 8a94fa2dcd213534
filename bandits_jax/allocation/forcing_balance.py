"""ForcingBalance (Erraqabi et al., 2017)."""

from jaxtyping import Array, Float, Int

from bandits_jax.allocation.protocol import Allocator, Goal, View
from bandits_jax.allocation.tracking import forced, lag, plan


class ForcingBalance(Allocator):
    """Pull the arm that lags most behind the estimated optimal allocation, with forcing.

    At step t, a least pulled arm goes first if it has under eta·√t pulls. Otherwise the arm with
    the largest λᵢ - Tᵢ/(t - 1) does, where T counts the pulls and λ is `optimal_allocation` for the
    estimated means and deviations.

    Examples:
        >>> seen = bj.Estimates.empty(2).after(0, 0.0).after(0, 1.0).after(1, 0.0).after(1, 8.0)
        >>> int(bj.next_arm(bj.ForcingBalance(), seen, bj.Goal(w=0.0, eta=0.0), 0.25)[0])
        1

    References:
        Erraqabi et al., AISTATS 2017.
    """

    def choose(self, view: View, goal: Goal) -> tuple[Int[Array, ""], Float[Array, ""]]:
        target = plan(view, goal)
        return forced(view, goal, lag(view, target.allocation)), target.level
