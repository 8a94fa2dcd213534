"""The step loop on a CPU, which stops at `count` and fills its vectors with runs or with arms."""

import functools
import math
from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Int

from bandits_jax.backend.cpu import lanes
from bandits_jax.backend.cpu.sums import FEW, LONGEST_WRITTEN_OUT
from bandits_jax.backend.forms import Leaves
from bandits_jax.backend.reference import over_runs
from bandits_jax.backend.tracing import TracedStep, in_form

Advance = Callable[[Leaves, Leaves], tuple[Leaves, Leaves]]


def is_narrow(sizes: tuple[int, ...]) -> bool:
    """Whether vectors are better filled by a batch of runs than by one run's arms or experts."""
    return max(sizes) <= (FEW if len(sizes) > 1 else LONGEST_WRITTEN_OUT)


def scan(
    step: TracedStep,
    maps: int,
    sizes: tuple[int, ...],
    count: Int[Array, ""],
    arrays: Sequence[Array],
) -> Leaves:
    if maps and is_narrow(sizes):
        return _in_lanes(step, maps, count, arrays)
    return over_runs(functools.partial(one_run, step, "cpu", count), maps, arrays)


def one_run(step: TracedStep, backend: str, count: Int[Array, ""], *operands: Array) -> Leaves:
    constants, state, drawn = step.split(operands)
    advance = functools.partial(step, in_form(backend), constants)
    return _step_through(advance, state, _blank_outputs(step, len(drawn[0])), drawn, count, 0)


def in_place_if(
    function: Callable[[Leaves], Leaves], due: Bool[Array, ""], *state: Array
) -> Leaves:
    """A loop of at most one turn changes the state in place; `cond` would copy it every time."""
    after = lax.while_loop(lambda x: x[0], lambda x: (False, function(x[1])), (due, list(state)))
    return after[1]


def _in_lanes(
    step: TracedStep, maps: int, count: Int[Array, ""], arrays: Sequence[Array]
) -> Leaves:
    batch = jnp.broadcast_shapes(*(x.shape[:maps] for x in arrays))
    runs, shapes = math.prod(batch), [x.shape for x in step.result_types]

    def to_lanes(x: Array) -> Array:
        shape = x.shape[maps:]
        if math.prod(x.shape[:maps]) == 1:
            return x.reshape(shape)
        moved = lax.optimization_barrier(jnp.moveaxis(x, range(maps), range(-maps, 0)))
        repeated = lax.optimization_barrier(jnp.broadcast_to(moved, shape + batch))
        return repeated.reshape(*shape, runs)

    def in_every_lane(results: Leaves) -> Leaves:
        return [lanes.fill(x, shape, runs) for x, shape in zip(results, shapes, strict=False)]

    def advance(state: Leaves, row: Leaves) -> tuple[Leaves, Leaves]:
        after, outputs = step(lanes.rule(runs), constants, state, [to_lanes(x) for x in row])
        results = in_every_lane(after + outputs)
        return results[: len(after)], results[len(after) :]

    constants, state, drawn = step.split(arrays)
    constants, state = [to_lanes(x) for x in constants], in_every_lane([to_lanes(x) for x in state])
    outputs = _blank_outputs(step, drawn[0].shape[maps], runs)
    results = _step_through(advance, state, outputs, drawn, count, maps)
    return [jnp.moveaxis(x, -1, 0).reshape(batch + x.shape[:-1]) for x in results]


def _blank_outputs(step: TracedStep, length: int, *runs: int) -> Leaves:
    types = step.result_types[step.state_count :]
    return [jnp.zeros((length, *x.shape, *runs), x.dtype) for x in types]


def _step_through(
    advance: Advance, state: Leaves, outputs: Leaves, drawn: Leaves, count: Array, axis: int
) -> Leaves:
    def turn(index: Int[Array, ""], carry: tuple[Leaves, Leaves]) -> tuple[Leaves, Leaves]:
        # Sliced once, not again inside everything that reads the step.
        row = [lax.dynamic_index_in_dim(x, index, axis, False) for x in drawn]
        state, latest = advance(carry[0], lax.optimization_barrier(row))
        write = functools.partial(lax.dynamic_update_index_in_dim, index=index, axis=0)
        return state, jax.tree.map(write, carry[1], latest)

    state, outputs = lax.fori_loop(0, count, turn, (state, outputs))
    return [*state, *outputs]
