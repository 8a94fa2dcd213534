"""One run of every allocator on one set of arms."""

import functools
import itertools
import math
import statistics
from collections.abc import Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from bandits_jax.allocation import objective, solver
from bandits_jax.allocation.arms import AnyArms, Exact
from bandits_jax.allocation.objective import Arms
from bandits_jax.allocation.protocol import Allocator, Goal
from bandits_jax.allocation.step import Estimates, Scale, next_arm
from bandits_jax.backend import full_precision, repeat, scan_steps, with_rows
from bandits_jax.core.algorithm import Variants, over_variants, stack_rows
from bandits_jax.core.draws import bits_at, subkey, uniform_from
from bandits_jax.errors import require, require_shape

USUAL_STRETCH, LONGEST_STRETCH = 64, 256


class Trial(NamedTuple):
    """The [measures](tradeoff.md#measures) of one run of `simulate_tradeoff`.

    Rows are the allocators, sorted by label, and points are the steps in `stops`.

    Attributes:
        reward: [rows, points]: ρ of the realised shares.
        error: [rows, points]: their ε.
        regret: [rows, points]: f at the optimum over the whole simplex, less f at those shares.
        allocation: [rows, points, arms]: the realised shares.
        estimated_allocation: [rows, points, arms]: the optimum for the estimates at that step.
        lost_dcg: [rows]: the Σ μ/ln(position + 1) lost by ranking the arms on the last estimates.
        rank_error: [rows]: the arms' mean displacement in that ranking.
        valid: [rows]: whether the pulls add up to each stop, as they do not if an arm was out of
            range or the stops out of order.

    Examples:
        >>> arms, allocators = bj.BernoulliArms(jnp.array([0.25, 0.75])), {"even": bj.Uniform()}
        >>> trial = bj.simulate_tradeoff(jax.random.key(0), arms, allocators, bj.Goal(), (8,))
        >>> trial.allocation.tolist(), trial.reward.tolist()
        ([[[0.5, 0.5]]], [[0.5]])
    """

    reward: Float[Array, "rows points"]
    error: Float[Array, "rows points"]
    regret: Float[Array, "rows points"]
    allocation: Float[Array, "rows points arms"]
    estimated_allocation: Float[Array, "rows points arms"]
    lost_dcg: Float[Array, " rows"]
    rank_error: Float[Array, " rows"]
    valid: Bool[Array, " rows"]


def checkpoints(arms: int, steps: int, points: int) -> tuple[int, ...]:
    """At most `points` evenly spaced steps, from after the opening sweeps to the last."""
    width = math.ceil(steps / points)
    return (*(step for step in range(width, steps, width) if step >= 2 * arms), steps)


@full_precision()
def simulate_tradeoff(
    key: PRNGKeyArray,
    arms: AnyArms,
    allocators: Mapping[str, Allocator | Variants],
    goal: Goal,
    stops: Int[Array, " points"] | tuple[int, ...],
    exact: Exact | None = None,
) -> Trial:
    """Play one run of every allocator on one set of arms, and measure it at each stop.

    Mapped over the goal's w, the allocators that ignore it run only once.

    Args:
        key: The key of the run.
        arms: `GaussianArms` or `BernoulliArms`.
        allocators: Allocators by their labels.
        goal: The weight on reward, and the forcing.
        stops: The increasing steps at which to measure. A tuple fixes the program's length, which
            makes it faster than an array, most of all on a GPU.
        exact: The arms' moments with the digits that float32 rounds off; by default their own.

    Examples:
        >>> arms = bj.GaussianArms(jnp.array([1.0, 2.0, 3.0]), jnp.ones(3))
        >>> key, allocators = jax.random.key(0), {"ucb": bj.UCB()}
        >>> bj.simulate_tradeoff(key, arms, allocators, bj.Goal(), stops=(6, 12)).allocation.shape
        (1, 2, 3)
    """
    arms = type(arms)._make(map(jnp.asarray, arms))
    arms = arms._replace(means=arms.means.astype(float))
    require_shape("means", arms.means, None)
    require_shape("stds", arms.stds, len(arms.means))
    truth = Exact.of(arms) if exact is None else exact
    means = truth.means.value
    history = _history(key, arms, truth.anchors.value, allocators, goal, stops)
    pulls, errors, stds = (
        stack_rows({k: jnp.moveaxis(v[i], 0, -2) for k, v in history.items()}, sorted(history), 2)
        for i in range(3)
    )

    def measure(_: None, seen: tuple[Arms, Arms, Arms]) -> tuple[None, tuple[Array, ...]]:
        pulls, errors, stds = seen
        shares = pulls / pulls.sum()
        return None, (
            objective.average_reward(shares, means),
            objective.estimation_error(shares, truth.stds),
            solver.regret(shares, best, means, truth.stds, goal.w),
            shares,
            solver.solve(truth.anchors.value + errors, stds, goal.w, goal.lambda_min).allocation,
        )

    def measure_row(*history: Float[Array, "points arms"]) -> tuple[Array, ...]:
        return scan_steps(measure, None, history, len(stops), arms.means.shape)[1]

    best = solver.solve(means, truth.stds, goal.w, 0.0)
    over_time = jax.vmap(measure_row)(pulls, errors, stds)
    luck = jax.random.uniform(subkey(key, "ranking"), arms.means.shape)
    rank = functools.partial(objective.ranking_errors, means=truth.means, luck=luck)
    ranking = jax.vmap(lambda x: rank(truth.anchors.plus(x)))(errors[:, -1])
    # An arm outside the range pulls nothing, which shows in the totals, as stops out of order do.
    return Trial._make((*over_time, *ranking, (pulls.sum(2) == jnp.asarray(stops)[None]).all(1)))


def _history(
    key: PRNGKeyArray,
    arms: AnyArms,
    anchors: Arms,
    allocators: Mapping[str, Allocator | Variants],
    goal: Goal,
    stops: Int[Array, " points"] | tuple[int, ...],
) -> dict[str, tuple[Float[Array, "points ... arms"], ...]]:
    """Each allocator's pulls, errors in the means, and estimated deviations at each stop."""
    length, stretches = _stretches(stops)
    ends, count = jnp.asarray(stops), len(arms.means)

    def seen(states: dict[str, Estimates]) -> Any:
        in_units = jax.vmap(jnp.multiply, (-1, 0), -1)
        units = jnp.broadcast_to(arms.units, count)
        return {
            k: (x.pulls, in_units(x.means, units), in_units(x.stds, units))
            for k, x in states.items()
        }

    def play_stretch(_: Int[Array, ""], carry: Any) -> Any:
        states, history, done, point = carry
        earlier, steps = done + jnp.arange(length), jnp.minimum(length, ends[point] - done)
        for_reward, for_choice = bits_at(subkey(key, "steps"), earlier)
        drawn = earlier, arms.noise(for_reward), uniform_from(for_choice)

        def advance(entry: Allocator | Variants, state: Estimates) -> Estimates:
            def step(state: Estimates, draws: tuple[Array, Array, Array]) -> tuple[Estimates, None]:
                pull = functools.partial(_pull, arms, anchors, goal, *draws)
                return over_variants(entry, pull, state), None

            return scan_steps(step, state, drawn, steps, (count,))[0]

        states = {label: advance(entry, states[label]) for label, entry in allocators.items()}
        history = jax.tree.map(lambda x, row: with_rows(x, row[None], point), history, seen(states))
        done += steps
        return states, history, done, point + (done == ends[point])

    fresh = Estimates.empty(count)
    states = {label: over_variants(entry, lambda _: fresh) for label, entry in allocators.items()}
    blank = jax.tree.map(lambda x: jnp.zeros((len(ends), *x.shape)), seen(states))
    zero = jnp.zeros((), ends.dtype)
    return repeat(play_stretch, (states, blank, zero, zero), stretches)[1]


def _stretches(stops: Int[Array, " points"] | tuple[int, ...]) -> tuple[int, int | Int[Array, ""]]:
    """The most steps to play at once, and how many such stretches reach every stop."""
    if not isinstance(stops, tuple):
        require_shape("stops", jnp.asarray(stops), None)
        gaps = jnp.diff(jnp.asarray(stops), prepend=0)
        return USUAL_STRETCH, jnp.maximum((gaps - 1) // USUAL_STRETCH + 1, 1).sum()
    steps = [b - a for a, b in itertools.pairwise((0, *stops))]
    require(min(steps, default=0) > 0, "stops", stops, "increasing steps, from 1")
    usual = statistics.median_high(steps)
    length = math.ceil(usual / math.ceil(usual / LONGEST_STRETCH))
    return length, sum(math.ceil(gap / length) for gap in steps)


def _pull(
    arms: AnyArms,
    anchors: Arms,
    goal: Goal,
    done: Int[Array, ""],
    noise: Array,
    uniform: Float[Array, ""],
    allocator: Allocator,
    state: Estimates,
) -> Estimates:
    scale = Scale(arms.means, arms.units, anchors)
    arm, state = next_arm(allocator, state, goal, uniform, done, scale)
    return state.after(arm, arms.deviation(arm, noise))
