"""ForcingBalance (Erraqabi et al., 2017) and its rivals. Ties are broken at random."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from bandits_jax.backend import running_sum
from bandits_jax.errors import LearnerError, require
from bandits_jax.kernels.algorithm import Algorithm
from bandits_jax.kernels.policies import any_best
from bandits_jax.kernels.tradeoff.objective import Arms
from bandits_jax.kernels.tradeoff.solver import COLD_PASSES, WARM_PASSES, Solution, solve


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


class ForcingBalance(Allocator):
    """Pull the arm that lags most behind the estimated optimal allocation, with forcing."""

    def choose(self, view: View, goal: Goal) -> tuple[Int[Array, ""], Float[Array, ""]]:
        target = _plan(view, goal)
        return _forced(view, goal, _lag(view, target.allocation)), target.level


class NoTracking(Allocator):
    """Draw the arm from the estimated optimal allocation, with forcing."""

    def choose(self, view: View, goal: Goal) -> tuple[Int[Array, ""], Float[Array, ""]]:
        target = _plan(view, goal)
        passed = running_sum(target.allocation)[:-1] <= view.uniform
        return _forced(view, goal, jnp.arange(len(view.pulls)) == passed.sum()), target.level


class GafsMax(Allocator):
    """Minimise the error alone: pull the largest σ/pulls^(3/2), with forcing."""

    def choose(self, view: View, goal: Goal) -> tuple[Int[Array, ""], Float[Array, ""]]:
        return _forced(view, goal, view.stds / (view.pulls * jnp.sqrt(view.pulls))), view.level


class UCB(Allocator):
    """Maximise the reward alone: pull the largest μ + exploration·√(2 ln t/pulls)."""

    exploration: float = 1.0

    def check(self, problem: object) -> None:
        require(self.exploration >= 0, "exploration", self.exploration, "at least 0")

    def choose(self, view: View, goal: Goal) -> tuple[Int[Array, ""], Float[Array, ""]]:
        bonus = self.exploration * jnp.sqrt(2 * jnp.log(view.step) / view.pulls)
        return any_best(view.centred + bonus, view.uniform), view.level


class Uniform(Allocator):
    """Pull a least pulled arm."""

    def choose(self, view: View, goal: Goal) -> tuple[Int[Array, ""], Float[Array, ""]]:
        return any_best(-view.pulls, view.uniform), view.level


class NaiveLCB(Allocator):
    """Track the allocation for pessimistic estimates, without forcing. Fails as w nears 1."""

    delta: float = 0.05

    def check(self, problem: object) -> None:
        require(0 < self.delta <= 1, "delta", self.delta, "above 0 and at most 1")

    def bounds(self, view: View, on_mean: Arms, on_std: Arms) -> tuple[Arms, Arms]:
        return view.centred - on_mean, view.stds + on_std

    def choose(self, view: View, goal: Goal) -> tuple[Int[Array, ""], Float[Array, ""]]:
        rarity = jnp.log(4 * len(view.pulls) * view.step * (view.step + 1) / self.delta)
        on_mean = jnp.sqrt(rarity / (2 * view.pulls))
        on_std = jnp.sqrt(2 * (rarity + jnp.log(2)) / view.pulls)
        means, stds = self.bounds(view, on_mean, on_std)
        # Cold: a bound jumps at each pull of a rarely pulled arm.
        target = solve(means, stds, goal.w, goal.lambda_min)
        return any_best(_lag(view, target.allocation), view.uniform), view.level


class NaiveUCB(NaiveLCB):
    """Track the allocation for optimistic estimates, without forcing. Fails as w nears 0."""

    std_floor: float = 0.01

    def check(self, problem: object) -> None:
        super().check(problem)
        require(self.std_floor >= 0, "std_floor", self.std_floor, "at least 0")

    def bounds(self, view: View, on_mean: Arms, on_std: Arms) -> tuple[Arms, Arms]:
        return view.centred + on_mean, jnp.maximum(view.stds - on_std, self.std_floor)


def _plan(view: View, goal: Goal) -> Solution:
    start, passes = (view.level, WARM_PASSES) if goal.warm else (None, COLD_PASSES)
    return solve(view.centred, view.stds, goal.w, goal.lambda_min, start, passes)


def _lag(view: View, allocation: Arms) -> Arms:
    return allocation - view.pulls / (view.step - 1)


def _forced(view: View, goal: Goal, scores: Arms) -> Int[Array, ""]:
    """The best-scoring arm, unless the least pulled one has under eta·√t pulls."""
    starved = view.pulls.min() ** 2 < goal.eta**2 * view.step
    return any_best(jnp.where(starved, -view.pulls, scores), view.uniform)
