"""The scan that advances every learner through a stream of rounds."""

import functools
import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jax.flatten_util import ravel_pytree
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from bandits_jax.backend import full_precision, matmul, one_step, repeat, scan_steps, with_rows
from bandits_jax.core.algorithm import Variants, over_variants, stack_rows
from bandits_jax.core.draws import keys_at, subkey
from bandits_jax.core.policies import race, race_noise
from bandits_jax.core.protocol import Learner, Problem, Round
from bandits_jax.core.totals import Total
from bandits_jax.errors import require, require_shape

Learners = Mapping[str, Learner | Variants]


class Step(NamedTuple):
    """All that happens at one step. A stream stacks a block of them along a first axis."""

    round: Round
    rewards: Float[Array, " arms"]
    """What each arm would pay. A learner sees only the entry of its own arm."""
    values: Float[Array, " arms"]
    """The expected rewards, by which choices are scored."""


class Played(NamedTuple):
    """The outcome of `play`. Entries for `Variants` have a leading axis."""

    earned: dict[str, Float[Array, " bins"]]
    """Each learner's expected reward, summed over the steps in each bin."""
    valid: dict[str, Bool[Array, ""]]
    """Whether each learner gave a distribution over the arms at every step."""
    states: dict[str, Any]
    tallies: Any


@full_precision()
def play(
    key: PRNGKeyArray,
    problem: Problem,
    learners: Learners,
    stream: Callable[[Int[Array, " steps"]], Any],
    *,
    unpack: Callable[[Any], Step] = lambda step: step,
    show: Callable[[Round], Round] = lambda round: round,
    tally: Callable[[Step], Any] = lambda step: (),
    bin_width: int = 1,
    block: int = 100,
    states: dict[str, Any] | None = None,
    start: int = 0,
    stop: int | None = None,
) -> Played:
    """Play steps `start` to `stop` of one run, from `states` if they are given.

    `stream` maps a block of step numbers to their stacked `Step`s, or to what `unpack` makes each
    step from. `show` turns a round into what the learners see, and `tally` gives any other figures
    of a step to sum in the same bins. Draws depend on the key, the step and the learner's label
    alone: `block` sets only speed and memory.
    """
    stop = problem.steps if stop is None else stop
    require(0 <= start < problem.steps, "start", start, f"from 0 to {problem.steps - 1}")
    require(start < stop <= problem.steps, "stop", stop, f"from {start + 1} to {problem.steps}")
    for name, size in (("block", block), ("bin_width", bin_width)):
        require(size >= 1, name, size, "at least 1")
    steps = stop - start
    block, bins = min(block, steps), math.ceil(steps / bin_width)
    states = _first_states(problem, learners, states)

    @jax.jit
    def draw_block(first: Int[Array, ""]) -> Any:
        steps = jnp.minimum(first + jnp.arange(block), stop - 1)
        races = jax.vmap(race_noise, (0, None))(keys_at(subkey(key, "arm"), steps), problem.arms)
        noises = {
            label: _noise(keys_at(subkey(key, f"learner {label}"), steps), entry, problem)
            for label, entry in learners.items()
        }
        return stream(steps), races, noises

    @jax.jit
    def play_step(states: dict[str, Any], drawn: Any) -> tuple[Any, Any]:
        packed, races, noises = drawn
        step = unpack(packed)
        shown = step._replace(round=show(step.round))
        shown.round.require_sizes(problem)
        require_shape("rewards", step.rewards, problem.arms)
        require_shape("values", step.values, problem.arms)
        advance = functools.partial(_advance, shown, races)
        after, earned, tallies = {}, {}, tally(step)
        for label, entry in learners.items():
            after[label], earned[label] = over_variants(
                entry, advance, states[label], noises[label]
            )
        return after, (earned, tallies)

    # Both functions are jitted so that finding their shapes here costs no second trace.
    one = one_step(jax.eval_shape(draw_block, jnp.zeros((), int)))
    figures = jax.eval_shape(play_step, states, one)[1]
    row, unravel = ravel_pytree(jax.tree.map(jnp.zeros_like, figures))

    def record_step(states: dict[str, Any], drawn: Any) -> tuple[Any, Array]:
        states, figures = play_step(states, drawn)
        return states, ravel_pytree(figures)[0]

    def play_block(index: Int[Array, ""], carry: tuple[Any, Total]) -> tuple[Any, Total]:
        (states, sums), done = carry, index * block
        count = jnp.minimum(block, steps - done) if steps % block else block
        sizes = problem.arms, problem.experts
        states, rows = scan_steps(record_step, states, draw_block(start + done), count, sizes)
        return states, _add_to_bins(sums, rows, done, bin_width)

    blocks = math.ceil(steps / block)
    rows = (blocks - 1) * block // bin_width + _bins_touched(block, bin_width)
    sums = Total.of(jnp.zeros((rows, len(row))), min(bin_width, steps))
    states, (sums, _) = repeat(play_block, (states, sums), blocks)
    earned, tallies = jax.vmap(unravel)(sums[:bins])
    valid = {label: ~jnp.isnan(x).any(0) for label, x in earned.items()}
    return Played({label: x.T for label, x in earned.items()}, valid, states, tallies)


def _first_states(problem: Problem, learners: Learners, saved: dict[str, Any] | None) -> Any:
    fresh = {
        label: over_variants(entry, lambda learner: learner.init(problem))
        for label, entry in learners.items()
    }
    if saved is None:
        return fresh
    shapes, expected = (jax.tree.map(jnp.shape, x) for x in (saved, fresh))
    require(shapes == expected, "states", shapes, f"of the shapes {expected}")
    return saved


def bin_sizes(steps: int, width: int) -> Int[Array, " bins"]:
    """The steps in each bin; only the last can be short."""
    return jnp.minimum(width, steps - jnp.arange(0, steps, width))


def final_weights(
    learners: Learners, states: dict[str, Any], problem: Problem
) -> Float[Array, "learners experts"]:
    """The learners' weights on the experts, sorted by label; NaN for those that have none."""

    def weights_of(learner: Learner, state: Any) -> Float[Array, " experts"]:
        weights = learner.expert_weights(state, problem)
        return jnp.full(problem.experts, jnp.nan) if weights is None else weights

    weights = {label: over_variants(x, weights_of, states[label]) for label, x in learners.items()}
    return stack_rows(weights, sorted(learners), ndim=1)


def _noise(keys: PRNGKeyArray, entry: Learner | Variants, problem: Problem) -> Any:
    return jax.vmap(lambda k: over_variants(entry, lambda learner: learner.noise(k, problem)))(keys)


def _advance(
    step: Step, races: Float[Array, " arms"], learner: Learner, state: Any, noise: Any
) -> tuple[Any, Float[Array, ""]]:
    """The next state and the choice's expected value, which is NaN if it is no distribution."""
    probabilities, memo = learner.act(state, step.round, noise)
    arm = race(probabilities, races)
    state = learner.update(state, step.round, memo, arm, step.rewards[arm])
    total = jnp.where(probabilities >= 0, probabilities, jnp.nan).sum()
    return state, jnp.where(jnp.abs(total - 1) < 1e-3, (probabilities * step.values).sum(), jnp.nan)


def _bins_touched(steps: int, width: int) -> int:
    return math.ceil((steps - 1) / width) + 1


def _add_to_bins(
    sums: Total,
    per_step: Float[Array, "steps figures"],
    first: Int[Array, ""],
    width: int,
) -> Total:
    if width == 1:
        return Total(with_rows(sums.value, per_step, first), None)
    touched = first // width + jnp.arange(_bins_touched(len(per_step), width))
    member = (first + jnp.arange(len(per_step)))[None] // width == touched[:, None]
    added = matmul(member.astype(float), per_step)
    before = jax.tree.map(lambda x: lax.dynamic_slice_in_dim(x, touched[0], len(touched)), sums)
    return jax.tree.map(lambda x, rows: with_rows(x, rows, touched[0]), sums, before.plus(added))
