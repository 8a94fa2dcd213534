"""The sequential loop over steps, which all experiments share."""

import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jax.extend.core import ClosedJaxpr, Jaxpr, jaxpr_as_fun
from jaxtyping import Array, Int

from bandits_jax.kernels import lanes, numerics

Index = Int[Array, ""]
Body = Callable[[Index, Any, Any], Any]
Span = tuple[Index, Index]
Leaves = list[Array]


def loop(body: Body, state: Any, drawn: Any, span: Span, narrow: bool) -> Any:
    """`state = body(index, state, drawn[index])` for each index in `range(*span)`.

    One `narrow` run cannot fill a CPU's vectors, so under `vmap` the runs share them as lanes.
    """
    if narrow and numerics.on_cpu():
        one = jax.tree.map(lambda x: jax.ShapeDtypeStruct(x.shape[1:], x.dtype), drawn)
        traced = jax.make_jaxpr(body)(span[0], state, one)
        if not traced.effects:  # such as a print, which belongs to one run
            leaves, structure = jax.tree.flatten(state)
            after = _in_lanes(traced.jaxpr, 0)(traced.consts, leaves, jax.tree.leaves(drawn), span)
            return jax.tree.unflatten(structure, after)
    return _step_through(body, state, drawn, span, 0)


def _step_through(body: Body, state: Any, drawn: Any, span: Span, axis: int) -> Any:
    def step(index: Index, state: Any) -> Any:
        # Sliced once, not again inside everything that reads the step.
        current = jax.tree.map(lambda x: lax.dynamic_index_in_dim(x, index, axis, False), drawn)
        return body(index, state, lax.optimization_barrier(current))

    return lax.fori_loop(*span, step, state)


def _in_lanes(body: Jaxpr, maps: int) -> Callable[..., Leaves]:
    """The loop under `maps` vmaps. Every array leads with an axis for each, of size 1 if shared."""

    def run(constants: Leaves, state: Leaves, drawn: Leaves, span: Span) -> Leaves:
        if maps == 0:
            return _step_through(_as_function(body, constants), state, drawn, span, 0)
        batch = jnp.broadcast_shapes(*(x.shape[:maps] for x in (*constants, *state, *drawn)))
        count, shapes = math.prod(batch), [x.shape[maps:] for x in state]

        def to_lanes(x: Array) -> Array:
            shape = x.shape[maps:]
            if math.prod(x.shape[:maps]) == 1:
                return x.reshape(shape)
            moved = lax.optimization_barrier(jnp.moveaxis(x, range(maps), range(-maps, 0)))
            repeated = lax.optimization_barrier(jnp.broadcast_to(moved, shape + batch))
            return repeated.reshape(*shape, count)

        def in_every_lane(state: Leaves) -> Leaves:
            return [lanes.fill(*pair, count) for pair in zip(state, shapes, strict=True)]

        def step(index: Index, state: Leaves, current: Leaves) -> Leaves:
            arguments = [*constants, index, *state, *map(to_lanes, current)]
            return in_every_lane(lanes.evaluate(body, arguments, count))

        constants = [to_lanes(x) for x in constants]
        state = _step_through(step, in_every_lane([to_lanes(x) for x in state]), drawn, span, maps)
        return [jnp.moveaxis(x, -1, 0).reshape(batch + x.shape[:-1]) for x in state]

    def under_one_more(size: int, mapped: list[Any], *arguments: Any) -> tuple[Leaves, list[bool]]:
        *arrays, span = arguments
        if any(mapped[-1]):  # runs of unequal length cannot go in step
            after = jax.vmap(run, jax.tree.map(lambda m: 0 if m else None, mapped))(*arguments)
        else:
            arrays = jax.tree.map(lambda x, m: x if m else x[None], arrays, mapped[:-1])
            after = _in_lanes(body, maps + 1)(*arrays, span)
        return after, [True] * len(after)

    mappable = jax.custom_batching.custom_vmap(run)
    mappable.def_vmap(under_one_more)
    return mappable


def _as_function(body: Jaxpr, constants: Leaves) -> Body:
    function = jaxpr_as_fun(ClosedJaxpr(body, constants))
    return lambda index, state, current: function(index, *state, *current)
