"""What each of JAX's primitives adds to a graph."""

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.extend.core import JaxprEqn

from bandits_jax.backend.forms import operation_p, written_out
from bandits_jax.backend.gpu.graph import (
    BOOL,
    INT,
    MOST_ELEMENTS,
    Elements,
    Graph,
    UnsupportedError,
)
from bandits_jax.backend.gpu.program import ARITHMETIC
from bandits_jax.backend.tracing import OWN_DERIVATIVES, TracedStep, replay, replay_closed

REDUCTIONS = {f"reduce_{x}": x for x in ("max", "min", "and", "or")} | {
    "reduce_sum": "add",
    "reduce_prod": "mul",
}


def _broadcast(x: Elements, *, shape: Any, broadcast_dimensions: Any, **_: Any) -> Elements:
    lengths = dict(zip(broadcast_dimensions, x.shape, strict=True))
    return np.broadcast_to(x.reshape([lengths.get(i, 1) for i in range(len(shape))]), shape)


def _slice(x: Elements, *, start_indices: Any, limit_indices: Any, strides: Any) -> Elements:
    return x[tuple(map(slice, start_indices, limit_indices, strides or [1] * x.ndim, strict=True))]


def _pad(x: Elements, fill: Elements, *, padding_config: Any) -> Elements:
    if any(min(ends) < 0 or interior for *ends, interior in padding_config):
        raise UnsupportedError("padding that is negative or interior")
    return np.pad(x, [ends for *ends, _ in padding_config], constant_values=fill)


REARRANGEMENTS: dict[str, Callable[..., Any]] = {
    "broadcast_in_dim": _broadcast,
    "concatenate": lambda *x, dimension: np.concatenate(x, dimension),
    "copy": lambda x: x,
    "optimization_barrier": lambda *x: x,
    "pad": _pad,
    "reshape": lambda x, new_sizes, dimensions, **_: x.transpose(
        dimensions or range(x.ndim)
    ).reshape(new_sizes),
    "rev": lambda x, dimensions: np.flip(x, dimensions),
    "slice": _slice,
    "split": lambda x, sizes, axis: np.split(x, np.cumsum(sizes)[:-1], axis),
    "squeeze": lambda x, dimensions: x.squeeze(dimensions),
    "stack": lambda *x, axis: np.stack(x, axis),
    "stop_gradient": lambda x: x,
    "tile": lambda x, reps: np.tile(x, reps),
    "transpose": lambda x, permutation: x.transpose(permutation),
    "unstack": lambda x, axis: [np.asarray(row) for row in np.moveaxis(x, axis, 0)],
}


def _first_extreme(extreme: Callable[..., Any], x: Any, axes: Any, index_dtype: Any) -> Any:
    found = (x == extreme(x, axes, keepdims=True)) | (x != x)
    places = lax.broadcasted_iota(index_dtype, x.shape, axes[0])
    return jnp.where(found, places, x.shape[axes[0]] - 1).min(axes)


def _cumsum(x: Any, axis: int, reverse: bool) -> Any:
    rows, way = jnp.unstack(x, axis=axis), -1 if reverse else 1
    return jnp.stack(list(itertools.accumulate(rows[::way]))[::way], axis)


def _integer_pow(x: Any, y: int) -> Any:
    power = functools.reduce(jnp.multiply, [x] * abs(y)) if y else jnp.ones_like(x)
    return power if y >= 0 else 1 / power


def _dot(a: Any, b: Any, dimension_numbers: Any, preferred_element_type: Any, **_: Any) -> Any:
    def ordered(x: Any, summed: Sequence[int], batch: Sequence[int]) -> Any:
        free = [i for i in range(x.ndim) if i not in (*summed, *batch)]
        return x.astype(preferred_element_type or x.dtype).transpose(*batch, *free, *summed)

    summed, batch = dimension_numbers
    a, b, inner, outer = (
        *map(ordered, (a, b), summed, batch, strict=True),
        len(summed[0]),
        len(batch[0]),
    )
    free_a, free_b = a.ndim - inner - outer, b.ndim - inner - outer
    a = lax.expand_dims(a, range(outer + free_a, outer + free_a + free_b))
    b = lax.expand_dims(b, range(outer, outer + free_a))
    return (a * b).sum(tuple(range(a.ndim - inner, a.ndim)))


def _placed(x: Any, updates: Any, places: Any, add: bool) -> Any:
    hits = places.reshape(1, -1) == jnp.arange(x.size)[:, None]
    total = jnp.where(hits, updates.reshape(1, -1), 0).sum(1).astype(x.dtype).reshape(x.shape)
    return x + total if add else jnp.where(hits.any(1).reshape(x.shape), total, x)


def _update_slice(x: Any, update: Any, *starts: Any) -> Any:
    numbers = jnp.arange(x.size).reshape(x.shape)
    places = lax.dynamic_slice(numbers, starts, update.shape, allow_negative_indices=False)
    return _placed(x, update, places, add=False)


def _scatter(add: bool, x: Any, indices: Any, updates: Any, **options: Any) -> Any:
    """The places that a scatter writes are those that the matching gather reads."""
    dims, clips = options["dimension_numbers"], options["mode"] == lax.GatherScatterMode.CLIP
    if not (add or options["unique_indices"] or indices.ndim == 1):
        raise UnsupportedError("a scatter whose indices may repeat")
    windows = iter(updates.shape[i] for i in dims.update_window_dims)
    single = (*dims.inserted_window_dims, *dims.operand_batching_dims)
    sizes = [1 if i in single else next(windows) for i in range(x.ndim)]
    numbers, mode = jnp.arange(x.size).reshape(x.shape), "clip" if clips else "fill"
    places = lax.gather(
        numbers, indices, lax.GatherDimensionNumbers(*dims), sizes, mode=mode, fill_value=-1
    )
    return _placed(x, updates, places, add)


# Primitives that are written in terms of others.
DEFINITIONS: dict[str, Callable[..., Any]] = {
    "add_any": lambda a, b: a + b,
    "argmax": functools.partial(_first_extreme, jnp.max),
    "argmin": functools.partial(_first_extreme, jnp.min),
    "clamp": lambda low, x, high: jnp.minimum(jnp.maximum(x, low), high),
    "cumsum": _cumsum,
    "dot_general": _dot,
    "dynamic_update_slice": _update_slice,
    "integer_pow": _integer_pow,
    "is_finite": lambda x: abs(x) < jnp.inf,
    "logistic": lambda x, **_: 1 / (1 + jnp.exp(-x)),
    "not": lambda x: x ^ np.invert(np.zeros((), x.dtype)),
    "scatter": functools.partial(_scatter, False),
    "scatter-add": functools.partial(_scatter, True),
    "sign": lambda x: jnp.where(x > 0, 1, jnp.where(x < 0, -1, x)),
    "square": lambda x: x * x,
}


def build(step: TracedStep) -> tuple[Graph, list[Elements], list[Elements]]:
    """The graph of a step, its operands and its results."""
    graph = Graph()
    operands = [graph.input(i, x.dtype, x.shape) for i, x in enumerate(step.operand_types)]
    rules = _Rules(graph)
    return graph, operands, replay(step.jaxpr, operands, rules.apply, rules.constant)


class _Rules:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph

    def constant(self, value: Any, aval: Any) -> Elements:
        return self.graph.constant(value, aval.dtype)

    def apply(self, equation: JaxprEqn, operands: list[Elements]) -> Any:
        name, options, graph = equation.primitive.name, equation.params, self.graph
        operands = [np.asarray(x) for x in operands]
        result: Any = equation.outvars[0].aval
        types: tuple[Any, ...] = tuple(x.aval for x in equation.invars)
        if equation.primitive is operation_p:
            traced = written_out(options["operation"], "reference", types)
            return replay_closed(traced, operands, self.apply, self.constant)
        if name in OWN_DERIVATIVES:
            return replay_closed(options["call_jaxpr"], operands, self.apply, self.constant)
        if name in REARRANGEMENTS:
            return REARRANGEMENTS[name](*operands, **options)
        if name in DEFINITIONS:
            traced = jax.make_jaxpr(functools.partial(DEFINITIONS[name], **options))(*types)
            return replay_closed(traced, operands, self.apply, self.constant)[0]
        if not 0 < result.size <= MOST_ELEMENTS or not all(x.size for x in operands):
            raise UnsupportedError(f"an array of shape {result.shape}")
        match name:
            case "convert_element_type" if types[0].dtype == result.dtype:
                return operands[0]
            case "convert_element_type":
                return graph.map("convert", result.dtype, *operands)
            case "select_n" if types[0].dtype == bool and len(operands) == 3:
                return graph.map("select", result.dtype, operands[0], operands[2], operands[1])
            case "iota":
                return graph.constant(np.indices(result.shape)[options["dimension"]], result.dtype)
            case "dynamic_slice":
                corner = np.indices(result.shape)
                starts = dict(enumerate(operands[1:]))
                return self._window(operands[0], corner, starts, result.shape)
            case "gather":
                return self._gather(operands[0], operands[1], result, **options)
            case _ if name in REDUCTIONS:
                return graph.reduce(REDUCTIONS[name], operands[0], tuple(options["axes"]))
            case "div" | "rem" if result.dtype == INT:
                return self._divide(name, *operands)
            case _ if types and all(str(x.dtype) in ARITHMETIC.get(name, ()) for x in types):
                return graph.map(name, result.dtype, *operands)
        raise UnsupportedError(f"the primitive {name}")

    def _divide(self, name: str, a: Elements, b: Elements) -> Elements:
        """A thread's result is undefined by 0, and can overflow by -1. These are XLA's."""
        graph = self.graph
        zero, one, minus_one = (graph.constant(x, INT) for x in (0, 1, -1))
        by_zero, by_minus_one = (graph.map("eq", BOOL, b, x) for x in (zero, minus_one))
        safe = graph.map("select", INT, graph.map("or", BOOL, by_zero, by_minus_one), one, b)
        result = graph.map(name, INT, a, safe)
        if name == "rem":
            return graph.map("select", INT, by_zero, a, result)
        result = graph.map("select", INT, by_minus_one, graph.map("neg", INT, a), result)
        return graph.map("select", INT, by_zero, minus_one, result)

    def _gather(self, x: Elements, indices: Elements, result: Any, **options: Any) -> Elements:
        dims, sizes, places = (
            options["dimension_numbers"],
            options["slice_sizes"],
            np.indices(result.shape),
        )
        batch = [places[i] for i in range(result.ndim) if i not in dims.offset_dims]
        corner = np.zeros((x.ndim, *result.shape), int)
        single = (*dims.collapsed_slice_dims, *dims.operand_batching_dims)
        corner[[i for i in range(x.ndim) if i not in single]] = places[list(dims.offset_dims)]
        for axis, shared in zip(
            dims.operand_batching_dims, dims.start_indices_batching_dims, strict=True
        ):
            corner[axis] = batch[shared]
        starts = {
            axis: np.asarray(indices[(*batch, i)]) for i, axis in enumerate(dims.start_index_map)
        }
        picked = self._window(x, corner, starts, sizes)
        if options["mode"] == lax.GatherScatterMode.FILL_OR_DROP:
            fill = self.graph.constant(options["fill_value"], result.dtype)
            for axis, start in starts.items():
                inside = self.graph.map(
                    "eq", BOOL, start, self._clipped(start, x.shape[axis] - sizes[axis])
                )
                picked = self.graph.map("select", result.dtype, inside, picked, fill)
        return picked

    def _window(
        self, x: Elements, corner: Any, starts: dict[int, Elements], sizes: Any
    ) -> Elements:
        """`x` at the coordinates `corner`, moved by `starts` as far as a window of `sizes` can."""
        graph = self.graph
        choices = [
            x.shape[axis] - sizes[axis] + 1 if axis in starts else 1 for axis in range(x.ndim)
        ]
        if math.prod((*corner.shape[1:], *choices)) > MOST_ELEMENTS:
            raise UnsupportedError(f"a gather from an array of shape {x.shape}")
        index = None
        for axis in (i for i, count in enumerate(choices) if count > 1):
            start = self._clipped(starts[axis], choices[axis] - 1)
            if index is not None:
                earlier = graph.map("mul", INT, index, graph.constant(choices[axis], INT))
                start = graph.map("add", INT, earlier, start)
            index = start
        moves = np.indices(choices).reshape(x.ndim, math.prod(choices))
        options = x[tuple(at[..., None] + move for at, move in zip(corner, moves, strict=True))]
        return (
            np.reshape(options, corner.shape[1:]) if index is None else graph.pick(index, options)
        )

    def _clipped(self, index: Elements, last: int) -> Elements:
        graph = self.graph
        positive = graph.map("max", INT, index, graph.constant(0, INT))
        return graph.map("min", INT, positive, graph.constant(last, INT))
