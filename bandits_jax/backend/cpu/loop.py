"""The step loop on a CPU, which stops at `count` and fills its vectors with runs or with arms."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Int

from bandits_jax.backend.batch import Batched, cut_to, over_runs
from bandits_jax.backend.cpu import lanes
from bandits_jax.backend.cpu.sums import LONGEST_WRITTEN_OUT, VECTOR_WIDTH
from bandits_jax.backend.forms import Leaves
from bandits_jax.backend.tracing import TracedStep, in_form, replay

LARGEST_IN_LANES = 128
Shapes = Sequence[tuple[int, ...]]
Advance = Callable[[Leaves, list[Batched]], Leaves]


def runs_fill_lanes(sizes: tuple[int, ...]) -> bool:
    """Whether vectors are better filled by a batch of runs than by one run's arms or experts."""
    return max(sizes) < VECTOR_WIDTH if len(sizes) > 1 else sizes[0] <= LONGEST_WRITTEN_OUT


def scan(
    step: TracedStep,
    maps: int,
    sizes: tuple[int, ...],
    count: Int[Array, ""],
    operands: Sequence[Batched],
    shapes: Shapes,
) -> Leaves:
    """The results, of these shapes or with a copy for every run."""
    if maps and runs_fill_lanes(sizes) and not _looks_up_tables(step):
        return _in_lanes(step, maps, count, operands)
    constants, state, drawn = step.split(operands)
    kept = step.state_count
    latest = [*shapes[:kept], *(x[:maps] + x[maps + 1 :] for x in shapes[kept:])]

    def advance(state: Leaves, row: list[Batched]) -> Leaves:
        # Sliced once, not again inside everything that reads the step.
        current = lax.optimization_barrier([x.ordered for x in row])
        arrays = [*(x.ordered for x in constants), *state, *current]
        return cut_to(
            over_runs(lambda *x: replay(step.jaxpr, x, in_form("cpu")), maps, arrays), latest
        )

    first = [jnp.broadcast_to(x.ordered, shape) for x, shape in zip(state, shapes, strict=False)]
    results = _step_through(step, advance, first, latest, drawn, maps, count)
    return results[:kept] + [jnp.moveaxis(x, 0, maps) for x in results[kept:]]


def _looks_up_tables(step: TracedStep) -> bool:
    """Whether each run has its own places in a large array, which lanes would have to transpose."""
    found = []

    def rule(equation: Any, operands: list[None]) -> Any:
        if equation.primitive.name in ("scatter", "top_k"):
            found.append(equation.invars[0].aval.size > LARGEST_IN_LANES)
        return [None] * len(equation.outvars) if equation.primitive.multiple_results else None

    replay(step.jaxpr, [None] * len(step.operand_types), rule)
    return any(found)


def in_place_if(
    function: Callable[[Leaves], Leaves], due: Bool[Array, ""], *state: Array
) -> Leaves:
    """A loop of at most one turn changes the state in place; `cond` would copy it every time."""
    after = lax.while_loop(lambda x: x[0], lambda x: (~x[0], function(x[1])), (due, list(state)))
    return after[1]


def _in_lanes(
    step: TracedStep, maps: int, count: Int[Array, ""], operands: Sequence[Batched]
) -> Leaves:
    batch = jnp.broadcast_shapes(*(x.shape[:maps] for x in operands))
    runs, shapes = math.prod(batch), [x.shape for x in step.result_types]

    def to_lanes(x: Batched) -> Array:
        shape = x.shape[maps:]
        if math.prod(x.shape[:maps]) == 1:
            return x.ordered.reshape(shape)
        moved = lax.optimization_barrier(x.array.transpose(*x.order[maps:], *x.order[:maps]))
        repeated = lax.optimization_barrier(jnp.broadcast_to(moved, shape + batch))
        return repeated.reshape(*shape, runs)

    def in_every_lane(results: Leaves) -> Leaves:
        return [lanes.fill(x, shape, runs) for x, shape in zip(results, shapes, strict=False)]

    def advance(state: Leaves, row: list[Batched]) -> Leaves:
        sliced = lax.optimization_barrier([x.array for x in row])
        current = [to_lanes(Batched(x, y.order)) for x, y in zip(sliced, row, strict=True)]
        return in_every_lane(replay(step.jaxpr, [*constants, *state, *current], lanes.rule(runs)))

    constants, state, drawn = step.split(operands)
    constants, state = [to_lanes(x) for x in constants], in_every_lane([to_lanes(x) for x in state])
    results = _step_through(step, advance, state, [(*x, runs) for x in shapes], drawn, maps, count)
    return [jnp.moveaxis(x, -1, 0).reshape(batch + x.shape[:-1]) for x in results]


def _step_through(
    step: TracedStep,
    advance: Advance,
    state: Leaves,
    shapes: Shapes,
    drawn: list[Batched],
    maps: int,
    count: Int[Array, ""],
) -> Leaves:
    """The last state, and the outputs with their steps first. `advance` returns these `shapes`."""

    def turn(index: Int[Array, ""], carry: Leaves) -> Leaves:
        latest = advance(carry[:kept], [x.row(maps, index) for x in drawn])
        write = functools.partial(lax.dynamic_update_index_in_dim, index=index, axis=0)
        return latest[:kept] + jax.tree.map(write, carry[kept:], latest[kept:])

    kept, length = len(state), drawn[0].shape[maps]
    outputs = zip(shapes[kept:], step.result_types[kept:], strict=True)
    return lax.fori_loop(
        0, count, turn, state + [jnp.zeros((length, *s), x.dtype) for s, x in outputs]
    )
