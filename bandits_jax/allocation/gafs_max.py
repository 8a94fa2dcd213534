"""GAFS-MAX, which minimises the estimation error alone."""

import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from bandits_jax.allocation.protocol import Allocator, Goal, View
from bandits_jax.allocation.tracking import forced


class GafsMax(Allocator):
    """Minimise the error alone: pull the largest σ/pulls^(3/2), with forcing.

    Examples:
        >>> seen = bj.Estimates.empty(2).after(0, 9.0).after(0, 9.5).after(1, 0.0).after(1, 4.0)
        >>> int(bj.next_arm(bj.GafsMax(), seen, bj.Goal(eta=0.0), 0.25)[0])  # the noisier arm
        1
    """

    def choose(self, view: View, goal: Goal) -> tuple[Int[Array, ""], Float[Array, ""]]:
        return forced(view, goal, view.stds / (view.pulls * jnp.sqrt(view.pulls))), view.level
