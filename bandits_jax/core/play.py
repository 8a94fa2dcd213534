"""The scan that advances every learner through a world's rounds."""

import dataclasses
import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from bandits_jax.backend import full_precision, scan_steps
from bandits_jax.core.advance import (
    Learners,
    Memory,
    Moment,
    advance_all,
    draws_at,
    first_states,
    with_queues,
)
from bandits_jax.core.algorithm import over_variants, stack_rows
from bandits_jax.core.bins import add_to_bins, empty_bins
from bandits_jax.core.blocks import Blocks, Unpack
from bandits_jax.core.feedback import AT_ONCE, Feedback
from bandits_jax.core.protocol import Learner, Problem, Round
from bandits_jax.core.world import Step, Stream, World
from bandits_jax.errors import require, require_shape

BLOCK = 100


class Played(NamedTuple):
    """The outcome of `play`, by each learner's label.

    Attributes:
        earned: The expected reward of its choices, summed over the steps in each bin.
        valid: Whether it gave a distribution over the arms at every step.
        states: Its last state.
        tallies: The sums of `tally` in each bin.

    Examples:
        >>> world = bj.TaskTable(bj.Tasks(jnp.ones((5, 1, 2)), jnp.ones((5, 2))))
        >>> key, learners = jax.random.key(0), {"vote": bj.WMV()}
        >>> played = bj.play_world(key, world, world.init(key), learners, bin_width=2)
        >>> played.earned["vote"].tolist(), bool(played.valid["vote"])
        ([2.0, 2.0, 1.0], True)
    """

    earned: dict[str, Float[Array, "*variants bins"]]
    valid: dict[str, Bool[Array, " *variants"]]
    states: dict[str, Any]
    tallies: Any


def play(
    key: PRNGKeyArray,
    problem: Problem,
    learners: Learners,
    stream: Callable[[Int[Array, " steps"]], Step],
    **options: Any,
) -> Played:
    """Play one run on rounds that are a function of the step numbers alone.

    Args:
        key: The key of the learners' draws.
        problem: The constants of the run.
        learners: Learners by their labels.
        stream: Maps a block of step numbers to their stacked `Step`s.
        **options: Those of `play_world`, such as `start`, `stop` and saved `states`.

    Examples:
        >>> problem = bj.Problem(arms=2, experts=1, steps=3)
        >>> def stream(steps):
        ...     values = jnp.stack([steps / 4, 1 - steps / 4], axis=1)
        ...     return bj.Step(bj.Round.of(problem, values[:, None]), values, values)
        >>> bj.play(jax.random.key(0), problem, {"vote": bj.WMV()}, stream).earned["vote"].tolist()
        [1.0, 0.75, 0.5]
    """
    return play_world(key, Stream(problem, stream), (), learners, **options)


@full_precision()
def play_world(
    key: PRNGKeyArray,
    world: World,
    world_state: Any,
    learners: Learners,
    *,
    feedback: Feedback = AT_ONCE,
    restrict: Callable[[Round], Round] = lambda round: round,
    tally: Callable[[Step], Any] = lambda step: (),
    bin_width: int = 1,
    block: int = BLOCK,
    states: dict[str, Any] | None = None,
    start: int = 0,
    stop: int | None = None,
) -> Played:
    """Play one run of a world. Draws depend on the key, the step and the learner's label alone.

    Args:
        key: The key of the learners' draws.
        world: The world, with one value in each field.
        world_state: Its state at step `start`, as from `world.init`.
        learners: Learners by their labels.
        feedback: When rewards are told.
        restrict: Turns each round into the one that the learners see.
        tally: Gives any other figures of a step, to be summed in the same bins.
        bin_width: The steps in each bin of the sums.
        block: The steps drawn at once, which sets only speed and memory.
        states: The learners' saved states; by default they start afresh.
        start: The first step. With a delay it must be 0.
        stop: The step after the last; by default the problem's length.

    Examples:
        >>> world, (world_key, key) = bj.Perlin(steps=50), jax.random.split(jax.random.key(0))
        >>> played = bj.play_world(key, world, world.init(world_key), {"vote": bj.WMV()})
        >>> played.earned["vote"].shape
        (50,)
    """
    length = world.problem.steps
    stop = length if stop is None else stop
    require(0 <= start < length, "start", start, f"from 0 to {length - 1}")
    require(start < stop <= length, "stop", stop, f"from {start + 1} to {length}")
    require(not (start and feedback.delay), "start", start, "0 with a delay: its queue is not kept")
    require(bin_width >= 1, "bin_width", bin_width, "at least 1")
    steps, blocks = stop - start, Blocks(world, world_state, range(start, stop), block)
    feedback = dataclasses.replace(feedback, delay=min(feedback.delay, steps))
    _require_sizes(blocks.step_shapes, world.problem)
    seen = jax.eval_shape(restrict, blocks.step_shapes.round)
    problem = seen.problem

    @jax.jit  # this and the next, so that finding their shapes costs no second trace
    def draw_moments(numbers: Int[Array, " steps"]) -> Moment:
        races, noises = jax.vmap(functools.partial(draws_at, key, problem, learners))(numbers)
        return Moment(numbers, races, noises, feedback.arrivals(key, numbers))

    @jax.jit
    def play_step(memory: Memory, step: Step, moment: Moment) -> tuple[Memory, Any]:
        tallies, step = tally(step), step._replace(round=restrict(step.round))
        memory, earned = advance_all(learners, feedback, memory, step, moment)
        return memory, (earned, tallies)

    moments = jax.eval_shape(draw_moments, jnp.arange(blocks.length))
    moment = jax.tree.map(lambda x: jax.ShapeDtypeStruct(x.shape[1:], x.dtype), moments)
    memory = Memory(first_states(problem, learners, states), dict.fromkeys(learners), None)
    if feedback.delay:
        memory = with_queues(learners, feedback, memory, seen, moment)
    figures = jax.eval_shape(play_step, memory, blocks.step_shapes, moment)[1]
    kinds, structure = jax.tree.flatten(figures)

    def play_block(carry: Any, done: Array, numbers: Array, drawn: Any, unpack: Unpack) -> Any:
        def record_step(memory: Memory, both: tuple[Any, Moment]) -> tuple[Memory, list]:
            memory, figures = play_step(memory, unpack(both[0]), both[1])
            return memory, [x.astype(float) for x in jax.tree.leaves(figures)]

        memory, sums = carry
        count = jnp.minimum(blocks.length, steps - done) if steps % blocks.length else blocks.length
        sizes = problem.arms, problem.experts
        memory, rows = scan_steps(record_step, memory, (drawn, draw_moments(numbers)), count, sizes)
        return memory, [
            add_to_bins(*pair, done, bin_width) for pair in zip(sums, rows, strict=True)
        ]

    sums = [empty_bins(steps, bin_width, blocks.length, x.shape) for x in kinds]
    memory, sums = blocks.fold(play_block, (memory, sums))
    bins = math.ceil(steps / bin_width)
    totals = [x.value[:bins].astype(kind.dtype) for x, kind in zip(sums, kinds, strict=True)]
    earned, tallies = jax.tree.unflatten(structure, totals)
    valid = {label: ~jnp.isnan(x).any(0) for label, x in earned.items()}
    return Played({label: x.T for label, x in earned.items()}, valid, memory.states, tallies)


def final_weights(
    learners: Learners, states: dict[str, Any], problem: Problem
) -> Float[Array, "learners experts"]:
    """The learners' weights on the experts, sorted by label; NaN for those that have none."""

    def weights_of(learner: Learner, state: Any) -> Float[Array, " experts"]:
        weights = learner.expert_weights(state, problem)
        return jnp.full(problem.experts, jnp.nan) if weights is None else weights

    weights = {label: over_variants(x, weights_of, states[label]) for label, x in learners.items()}
    return stack_rows(weights, sorted(learners), ndim=1)


def _require_sizes(step: Step, problem: Problem) -> None:
    step.round.require_sizes(problem)
    require_shape("rewards", step.rewards, problem.arms)
    require_shape("values", step.values, problem.arms)
