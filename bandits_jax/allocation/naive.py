"""Confidence bounds in place of forcing: two rules that show why forcing is needed."""

import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from bandits_jax.allocation.objective import Arms
from bandits_jax.allocation.protocol import Allocator, Goal, View
from bandits_jax.allocation.solver import solve
from bandits_jax.allocation.tracking import lag
from bandits_jax.core.policies import any_best
from bandits_jax.errors import require


class NaiveLCB(Allocator):
    """Track the allocation for pessimistic estimates, without forcing. Fails as w nears 1.

    It tracks as `ForcingBalance` does, for the means μ - u and the deviations σ + v. For an arm
    with T pulls at step t, u = √(ln(1/δₜ)/2T), v = √(2 ln(2/δₜ)/T) and δₜ = delta/(4Kt(t + 1)).

    Attributes:
        delta: The bounds' failure probability; smaller values widen them.

    Examples:
        >>> seen = bj.Estimates.empty(2).after(0, 0.0).after(0, 1.0).after(1, 0.0).after(1, 8.0)
        >>> int(bj.next_arm(bj.NaiveLCB(), seen, bj.Goal(w=0.0), 0.25)[0])
        1
    """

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
        return any_best(lag(view, target.allocation), view.uniform), view.level


class NaiveUCB(NaiveLCB):
    """Track the allocation for optimistic estimates, without forcing. Fails as w nears 0.

    It is `NaiveLCB` with the means μ + u and the deviations max(σ - v, std_floor).

    Attributes:
        delta: The bounds' failure probability; smaller values widen them.
        std_floor: The least deviation that it plans for.

    Examples:
        >>> seen = bj.Estimates.empty(2).after(0, 0.0).after(0, 1.0).after(1, 4.0).after(1, 5.0)
        >>> int(bj.next_arm(bj.NaiveUCB(), seen, bj.Goal(w=0.9), 0.25)[0])
        1
    """

    std_floor: float = 0.01

    def check(self, problem: object) -> None:
        super().check(problem)
        require(self.std_floor >= 0, "std_floor", self.std_floor, "at least 0")

    def bounds(self, view: View, on_mean: Arms, on_std: Arms) -> tuple[Arms, Arms]:
        return view.centred + on_mean, jnp.maximum(view.stds - on_std, self.std_floor)
