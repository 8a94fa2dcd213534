"""What an allocator sees, and what it must provide."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from bandits_jax.allocation.objective import Arms
from bandits_jax.core.algorithm import Algorithm
from bandits_jax.errors import LearnerError


class Goal(Algorithm):
    """What an allocator aims at, and within which limits.

    Attributes:
        w: The weight on reward in `objective`, from 0 to 1.
        eta: The forcing rate: an arm with under eta·√t pulls goes first.
        lambda_min: The least share of any arm in a planned allocation, or an array of one for each.
        warm: Start each solve from the last. Safe only where estimates move smoothly.

    Examples:
        >>> seen = bj.Estimates.empty(2).after(0, 5.0).after(0, 6.0).after(1, 0.0).after(1, 4.0)
        >>> goals = bj.Goal(w=0.0, eta=0.0), bj.Goal(w=0.9, eta=0.0)
        >>> [int(bj.next_arm(bj.ForcingBalance(), seen, goal, 0.5)[0]) for goal in goals]
        [1, 0]
    """

    w: float = 0.9
    eta: float = 1.0
    lambda_min: Arms | float = 0.0
    warm: bool = False


class View(NamedTuple):
    """What an allocator knows before a step. `next_arm` makes it from the `Estimates`.

    Attributes:
        step: The step's number, counted from 1.
        pulls: [arms]: how often each was pulled, with the pending pulls.
        means: [arms]: their estimated means.
        stds: [arms]: their estimated standard deviations.
        level: What the last choice handed on, such as the solver's level, or 0.
        uniform: A fresh uniform draw.
        centred: `means` less one constant, which keeps the digits of their differences.
        skews: [arms]: the skewness of each arm's outcomes.
        pending: [arms]: the pulls whose outcomes are still to come; `observed` counts the rest.

    Examples:
        >>> pulls, means, zero = jnp.array([5.0, 2.0]), jnp.array([1.0, 0.0]), jnp.zeros(())
        >>> view = bj.View(pulls.sum() + 1, pulls, means, jnp.ones(2), zero, zero, means)
        >>> int(bj.Uniform().choose(view, bj.Goal())[0])
        1
    """

    step: Float[Array, ""]
    pulls: Arms
    means: Arms
    stds: Arms
    level: Float[Array, ""]
    uniform: Float[Array, ""]
    centred: Arms
    skews: Arms | float = 0.0
    pending: Arms | float = 0.0

    @property
    def observed(self) -> Arms:
        return self.pulls - self.pending


class Allocator(Algorithm):
    """The base of the [trade-off experiment's learners](tradeoff.md#learners): define `choose`.

    It chooses the arm at each step, once every arm has two outcomes. A subclass is a frozen
    dataclass and a pytree, as a `Learner` is.

    Examples:
        >>> class Greedy(bj.Allocator):
        ...     def choose(self, view, goal):
        ...         return view.means.argmax(), view.level
        >>> seen = bj.Estimates.empty(2).after(0, 0.0).after(0, 1.0).after(1, 4.0).after(1, 5.0)
        >>> int(bj.next_arm(Greedy(), seen, bj.Goal(), 0.5)[0])
        1
    """

    def choose(self, view: View, goal: Goal) -> tuple[Int[Array, ""], Float[Array, ""]]:
        """The arm to pull, and the level to hand back in the next view."""
        raise NotImplementedError(f"{type(self).__name__} defines no choose(view, goal)")

    def planned_moments(self, view: View) -> tuple[Arms, Arms]:
        """The centred means and the deviations from which its `estimated_allocation` is solved."""
        return view.centred, view.stds


def choice_of(
    allocator: Allocator, view: View, goal: Goal
) -> tuple[Int[Array, ""], Float[Array, ""]]:
    choice = allocator.choose(view, goal)
    name = type(allocator).__name__
    if not isinstance(choice, tuple) or [jnp.shape(x) for x in choice] != [(), ()]:
        raise LearnerError(f"{name}: choose must return two scalars: the arm, and view.level")
    if jnp.issubdtype(jnp.result_type(choice[0]), jnp.floating):
        raise LearnerError(f"{name}: choose must return the arm as an integer, not a float")
    return choice
