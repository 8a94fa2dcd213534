"""The uniform design."""

from jaxtyping import Array, Float, Int

from bandits_jax.allocation.protocol import Allocator, Goal, View
from bandits_jax.core.policies import any_best


class Uniform(Allocator):
    """Pull a least pulled arm."""

    def choose(self, view: View, goal: Goal) -> tuple[Int[Array, ""], Float[Array, ""]]:
        return any_best(-view.pulls, view.uniform), view.level
