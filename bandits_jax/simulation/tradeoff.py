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

from bandits_jax.allocation import intervals, objective, solver
from bandits_jax.allocation.arms import AnyArms, Exact
from bandits_jax.allocation.objective import Arms
from bandits_jax.allocation.protocol import Allocator, Goal
from bandits_jax.allocation.step import Estimates, Scale, draws_after, next_arm, view_of
from bandits_jax.backend import full_precision, repeat, scan_steps, with_part
from bandits_jax.core.algorithm import Variants, over_variants, stack_rows
from bandits_jax.core.draws import subkey
from bandits_jax.core.policies import is_largest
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
        deviation: [rows, arms]: each last estimate of a mean, less the true mean.
        estimated_std: [rows, arms]: the standard deviation of each arm's outcomes.
        below: [rows, arms]: how far the mean's [interval](study.md#the-intervals) reaches down.
        above: [rows, arms]: how far it reaches up.
        shown: [rows]: whether a truly best arm among the others is shown to beat the control.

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
    deviation: Float[Array, "rows arms"]
    estimated_std: Float[Array, "rows arms"]
    below: Float[Array, "rows arms"]
    above: Float[Array, "rows arms"]
    shown: Bool[Array, " rows"]


class State(NamedTuple):
    latest: Estimates
    told: Estimates | None
    """As they were when the last group ended, if there are groups."""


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
    batch: int = 1,
    control: Int[Array, ""] | int = 0,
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
        batch: The steps in a group, whose outcomes are all told at its end. It is static.
        control: The index of the arm that the others are compared with.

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
    require(batch >= 1, "batch", batch, "at least 1")
    if isinstance(control, int):
        require(0 <= control < len(arms.means), "control", control, "the index of an arm")
    truth = Exact.of(arms) if exact is None else exact
    means = truth.means.value
    scale = Scale(arms.means, arms.units, truth.anchors.value)
    last, history = _play(key, arms, scale, allocators, goal, stops, batch)
    pulls, centred, stds = (
        stack_rows({k: jnp.moveaxis(v[i], 0, -2) for k, v in history.items()}, sorted(history), 2)
        for i in range(3)
    )

    def measure(_: None, seen: tuple[Arms, Arms, Arms]) -> tuple[None, tuple[Array, ...]]:
        pulls, centred, stds = seen
        shares = pulls / pulls.sum()
        return None, (
            objective.average_reward(shares, means),
            objective.estimation_error(shares, truth.stds),
            solver.regret(shares, best, means, truth.stds, goal.w),
            shares,
            solver.solve(centred, stds, goal.w, goal.lambda_min).allocation,
        )

    def measure_row(*history: Float[Array, "points arms"]) -> tuple[Array, ...]:
        return scan_steps(measure, None, history, len(stops), arms.means.shape)[1]

    best = solver.solve(means, truth.stds, goal.w, 0.0)
    over_time = jax.vmap(measure_row)(pulls, centred, stds)
    luck = jax.random.uniform(subkey(key, "ranking"), arms.means.shape)
    judge = functools.partial(_judge, truth, scale, luck, jnp.asarray(control))
    lost_dcg, rank_error, *estimation = jax.vmap(judge)(_as_rows(last, allocators))
    # An arm outside the range pulls nothing, which shows in the totals, as stops out of order do.
    valid = (pulls.sum(2) == jnp.asarray(stops)[None]).all(1)
    return Trial._make((*over_time, lost_dcg, rank_error, valid, *estimation))


def _as_rows(last: dict[str, Estimates], allocators: Mapping[str, Any]) -> Estimates:
    rows = [
        last[label] if isinstance(entry, Variants) else jax.tree.map(lambda x: x[None], last[label])
        for label, entry in sorted(allocators.items())
    ]
    return jax.tree.map(lambda *parts: jnp.concatenate(parts), *rows)


def _judge(
    truth: Exact, scale: Scale, luck: Arms, control: Int[Array, ""], last: Estimates
) -> tuple[Array, ...]:
    """What one allocator's last estimates show."""
    view, offsets = view_of(last, scale), last.means * scale.units
    others = jnp.where(jnp.arange(len(luck)) == control, -jnp.inf, truth.means.value)
    shown = (intervals.least_leads(view, truth.binary, control) > 0) & is_largest(others)
    return (
        *objective.ranking_errors(truth.anchors.plus(offsets), truth.means, luck),
        offsets + truth.shifts,
        view.stds,
        *intervals.margins(view, truth.binary),
        shown.any(),
    )


def _play(
    key: PRNGKeyArray,
    arms: AnyArms,
    scale: Scale,
    allocators: Mapping[str, Allocator | Variants],
    goal: Goal,
    stops: Int[Array, " points"] | tuple[int, ...],
    batch: int,
) -> tuple[dict[str, Estimates], dict[str, tuple[Float[Array, "points ... arms"], ...]]]:
    """Each allocator's last estimates, and its pulls and planned moments at each stop."""
    length, stretches = _stretches(stops)
    ends, count = jnp.asarray(stops), len(arms.means)

    def planned(allocator: Allocator, state: State) -> tuple[Arms, Arms, Arms]:
        return state.latest.pulls, *allocator.planned_moments(view_of(state.latest, scale))

    def seen(states: dict[str, State]) -> Any:
        return {label: over_variants(x, planned, states[label]) for label, x in allocators.items()}

    def play_stretch(_: Int[Array, ""], carry: Any) -> Any:
        states, history, done, point = carry
        earlier, steps = done + jnp.arange(length), jnp.minimum(length, ends[point] - done)
        bits, uniform = draws_after(key, earlier)
        drawn = earlier, arms.noise(bits), uniform

        def advance(entry: Allocator | Variants, state: State) -> State:
            def step(state: State, draws: tuple[Array, Array, Array]) -> tuple[State, None]:
                pull = functools.partial(_pull, arms, scale, goal, batch, *draws)
                return over_variants(entry, pull, state), None

            return scan_steps(step, state, drawn, steps, (count,))[0]

        states = {label: advance(entry, states[label]) for label, entry in allocators.items()}
        history = jax.tree.map(lambda x, row: with_part(x, row, point), history, seen(states))
        done += steps
        return states, history, done, point + (done == ends[point])

    fresh = State(Estimates.empty(count), Estimates.empty(count) if batch > 1 else None)
    states = {label: over_variants(entry, lambda _: fresh) for label, entry in allocators.items()}
    blank = jax.tree.map(lambda x: jnp.zeros((len(ends), *x.shape)), jax.eval_shape(seen, states))
    zero = jnp.zeros((), ends.dtype)
    states, history, *_ = repeat(play_stretch, (states, blank, zero, zero), stretches)
    return {label: state.latest for label, state in states.items()}, history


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
    scale: Scale,
    goal: Goal,
    batch: int,
    done: Int[Array, ""],
    noise: Array,
    uniform: Float[Array, ""],
    allocator: Allocator,
    state: State,
) -> State:
    latest, told = state
    pending = None if told is None else latest.pulls - told.pulls
    arm, chosen = next_arm(allocator, told or latest, goal, uniform, done, scale, pending)
    latest = latest._replace(level=chosen.level).after(arm, arms.deviation(arm, noise))
    if told is None:
        return State(latest, None)
    at_its_end = functools.partial(jnp.where, jax.lax.rem(done + 1, batch) == 0)
    return State(latest, jax.tree.map(at_its_end, latest, chosen))
