"""What an allocator sees, and what it must provide."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from bandits_jax.allocation.objective import Arms
from bandits_jax.core.algorithm import Algorithm
from bandits_jax.errors import LearnerError


class Goal(Algorithm):
    """The weight on reward, the forcing rate and the least share of any arm."""

    w: float = 0.9
    eta: float = 1.0
    lambda_min: float = 0.0
    warm: bool = False
    """Start each solve from the last. Safe only where estimates move smoothly."""


class View(NamedTuple):
    """What an allocator knows before step `step`, counted from 1."""

    step: Float[Array, ""]
    pulls: Arms
    means: Arms
    stds: Arms
    level: Float[Array, ""]
    """The solver's last level, or 0."""
    uniform: Float[Array, ""]
    """A fresh uniform draw."""
    centred: Arms
    """`means` less one constant, which keeps the digits of their differences."""


class Allocator(Algorithm):
    """Chooses an arm at each step after the two opening sweeps."""

    def choose(self, view: View, goal: Goal) -> tuple[Int[Array, ""], Float[Array, ""]]:
        """The arm to pull, and the level to hand back in the next view."""
        raise NotImplementedError(f"{type(self).__name__} defines no choose(view, goal)")


def choice_of(
    allocator: Allocator, view: View, goal: Goal
) -> tuple[Int[Array, ""], Float[Array, ""]]:
    choice = allocator.choose(view, goal)
    if not isinstance(choice, tuple) or [jnp.shape(x) for x in choice] != [(), ()]:
        name = type(allocator).__name__
        raise LearnerError(f"{name}: choose must return two scalars: the arm, and view.level")
    return choice
