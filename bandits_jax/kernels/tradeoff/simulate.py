"""One run of every allocator on one set of arms."""

import functools
from collections.abc import Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from bandits_jax.kernels.algorithm import Variants, over_variants, stack_rows
from bandits_jax.kernels.draws import subkey
from bandits_jax.kernels.loop import loop
from bandits_jax.kernels.sums import LONGEST_WRITTEN_OUT
from bandits_jax.kernels.tradeoff import objective, solver
from bandits_jax.kernels.tradeoff.arms import AnyArms
from bandits_jax.kernels.tradeoff.learners import Allocator, Goal, View
from bandits_jax.kernels.tradeoff.objective import Arms

DRAWS_AT_ONCE = 64


class Estimates(NamedTuple):
    """Welford's running moments of each arm."""

    pulls: Arms
    means: Arms
    squares: Arms
    lost: Arms
    """Kahan's correction to `squares`, which float32 needs over millions of steps."""
    level: Float[Array, ""]

    @property
    def stds(self) -> Arms:
        return jnp.sqrt(jnp.maximum(self.squares, 0) / jnp.maximum(self.pulls - 1, 1))

    def after(self, arm: Int[Array, ""], reward: Float[Array, ""], level: Array) -> "Estimates":
        pulled = jnp.arange(len(self.pulls)) == arm
        pulls = self.pulls + pulled
        surprise = jnp.where(pulled, reward - self.means, 0)
        means = self.means + surprise / jnp.maximum(pulls, 1)
        added = surprise * (reward - means) + self.lost
        squares = self.squares + added
        return Estimates(pulls, means, squares, added - (squares - self.squares), level)


class Trial(NamedTuple):
    """Rows are the allocators, sorted by label; points are the steps of `checkpoints`."""

    reward: Float[Array, "rows points"]
    error: Float[Array, "rows points"]
    regret: Float[Array, "rows points"]
    allocation: Float[Array, "rows points arms"]
    estimated_allocation: Float[Array, "rows points arms"]
    lost_dcg: Float[Array, " rows"]
    rank_error: Float[Array, " rows"]
    valid: Bool[Array, " rows"]


def checkpoints(arms: int, steps: int, points: int) -> list[int]:
    """At most `points` evenly spaced steps, from after the opening sweeps to the last."""
    width = -(-steps // points)
    return [step for step in range(width, steps, width) if step >= 2 * arms] + [steps]


def simulate_tradeoff(
    key: PRNGKeyArray,
    arms: AnyArms,
    allocators: Mapping[str, Allocator | Variants],
    goal: Goal,
    stops: Int[Array, " points"],
) -> Trial:
    """Run to each step in `stops` and measure. Mapped over w, those who ignore it run only once."""
    count = len(arms.means)
    fresh = Estimates(*(jnp.zeros(count),) * 4, jnp.zeros(()))
    states = {label: over_variants(entry, lambda _: fresh) for label, entry in allocators.items()}

    def run_block(block: Int[Array, ""], states: Any, first: Array, stop: Array) -> Any:
        block_key = jax.random.fold_in(key, block)
        noise = arms.noise(subkey(block_key, "rewards"), DRAWS_AT_ONCE)
        uniform = jax.random.uniform(subkey(block_key, "choices"), (DRAWS_AT_ONCE,))
        origin = block * DRAWS_AT_ONCE
        span = jnp.maximum(first - origin, 0), jnp.minimum(stop - origin, DRAWS_AT_ONCE)

        def advance(entry: Allocator | Variants, state: Estimates) -> Estimates:
            def step(index: Int[Array, ""], state: Estimates, draws: tuple[Array, Array]) -> Any:
                pull = functools.partial(_pull, arms, goal, origin + index, *draws)
                return over_variants(entry, pull, state)

            return loop(step, state, (noise, uniform), span, narrow=count <= LONGEST_WRITTEN_OUT)

        return {label: advance(entry, states[label]) for label, entry in allocators.items()}

    def run_to(carry: tuple[Any, Array], stop: Int[Array, ""]) -> tuple[Any, Any]:
        states, first = carry
        blocks = first // DRAWS_AT_ONCE, (stop - 1) // DRAWS_AT_ONCE + 1
        states = lax.fori_loop(
            *blocks, functools.partial(run_block, first=first, stop=stop), states
        )
        return (states, stop), {label: (x.pulls, x.means, x.stds) for label, x in states.items()}

    _, history = lax.scan(run_to, (states, jnp.zeros_like(stops[0])), stops)
    pulls, means, stds = (
        stack_rows({k: jnp.moveaxis(v[i], 0, -2) for k, v in history.items()}, sorted(history), 2)
        for i in range(3)
    )

    def measure(pulls: Arms, means: Arms, stds: Arms) -> tuple[Array, ...]:
        shares = pulls / pulls.sum()
        return (
            objective.average_reward(shares, arms.means),
            objective.estimation_error(shares, arms.stds),
            solver.regret(shares, arms.means, arms.stds, goal.w),
            shares,
            solver.solve(means, stds, goal.w, goal.lambda_min).allocation,
        )

    over_time = jax.vmap(jax.vmap(measure))(pulls, means, stds)
    ranking = jax.vmap(objective.ranking_errors, (0, None))(means[:, -1], arms.means)
    # An arm outside the range pulls nothing, which shows in the total.
    return Trial._make((*over_time, *ranking, pulls[:, -1].sum(1) == stops[-1]))


def _pull(
    arms: AnyArms,
    goal: Goal,
    done: Int[Array, ""],
    noise: Array,
    uniform: Float[Array, ""],
    allocator: Allocator,
    state: Estimates,
) -> Estimates:
    count = len(state.pulls)
    pulls = jnp.maximum(state.pulls, 1)  # keeps the choices that the sweeps discard finite
    view = View((done + 1).astype(float), pulls, state.means, state.stds, state.level, uniform)
    arm, level = allocator.choose(view, goal)
    sweeping = done < 2 * count
    arm = jnp.where(sweeping, done % count, arm)
    return state.after(arm, arms.reward(arm, noise), jnp.where(sweeping, 0, level))
