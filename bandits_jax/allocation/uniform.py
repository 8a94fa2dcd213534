"""The uniform design."""

from jaxtyping import Array, Float, Int

from bandits_jax.allocation.protocol import Allocator, Goal, View
from bandits_jax.core.policies import any_best


class Uniform(Allocator):
    """Pull a least pulled arm.

    Examples:
        >>> seen = bj.Estimates.empty(2)
        >>> for _ in range(6):
        ...     arm, seen = bj.next_arm(bj.Uniform(), seen, bj.Goal(), 0.5)
        ...     seen = seen.after(arm, 1.0)
        >>> seen.pulls.tolist()
        [3.0, 3.0]
    """

    def choose(self, view: View, goal: Goal) -> tuple[Int[Array, ""], Float[Array, ""]]:
        return any_best(-view.pulls, view.uniform), view.level
