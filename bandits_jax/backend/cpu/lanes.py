"""A `vmap` that keeps the batch on the last axis, where a CPU's vector lanes are.

`jax.vmap` puts the batch first, so a CPU vectorises along the arms or experts, and four of those
fill a quarter of a vector. Here a traced function is replayed with one run to a lane instead.
Operations without a rule of their own go through `jax.vmap`, at the cost of a transpose.
"""

import functools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array

from bandits_jax.backend import tracing
from bandits_jax.backend.cpu.sums import LONGEST_WRITTEN_OUT, combine
from bandits_jax.backend.forms import IN_LANES, Forms, operation_p, written_out
from bandits_jax.backend.tracing import OWN_DERIVATIVES, Rule, replay_closed

ELEMENTWISE = frozenset(
    """abs add add_any and clamp convert_element_type div eq exp ge gt integer_pow le log log1p
    logistic lt max min mul ne neg not or rem rsqrt select_n shift_right_arithmetic sign sqrt
    square sub tanh xor""".split()  # noqa: SIM905
)
REDUCTIONS = {"reduce_sum": lax.add, "reduce_max": lax.max, "reduce_min": lax.min}
Shape = tuple[int, ...]


def rule(lanes: int) -> Rule:
    """The rule under which a value that varies by lane has one more axis, its last."""
    return functools.partial(_apply, lanes=lanes)


def fill(x: Array, shape: Shape, lanes: int) -> Array:
    """`x`, whose shape in one run is `shape`, with a value in every lane."""
    if jnp.ndim(x) > len(shape):
        return x
    return lax.broadcast_in_dim(x, (*shape, lanes), range(len(shape)))


def _apply(equation: Any, operands: list[Any], lanes: int) -> Any:
    name, options = equation.primitive.name, equation.params
    if name in OWN_DERIVATIVES:
        return replay_closed(options["call_jaxpr"], operands, rule(lanes))
    if equation.primitive is operation_p:
        types = tuple(variable.aval for variable in equation.invars)
        form = IN_LANES if isinstance(options["operation"], Forms) else "cpu"
        return replay_closed(written_out(options["operation"], form, types), operands, rule(lanes))

    def bind(*operands: Any) -> Any:
        return tracing.bind(equation, operands)

    shapes = [variable.aval.shape for variable in equation.invars]
    varying = [jnp.ndim(x) > len(shape) for x, shape in zip(operands, shapes, strict=True)]
    if not any(varying) or name == "optimization_barrier":
        return bind(*operands)

    def filled(count: int | None = None) -> list[Array]:
        return [fill(*pair, lanes) for pair in zip(operands[:count], shapes, strict=False)]

    first, result = operands[0], equation.outvars[0].aval.shape
    shape, last = (*result, lanes), len(result)
    match name:
        case _ if name in ELEMENTWISE:
            return bind(*(jnp.broadcast_to(x, shape) for x in filled()))
        case "concatenate" | "stack" | "split" | "squeeze" | "unstack":
            return bind(*filled())
        case "broadcast_in_dim":
            return lax.broadcast_in_dim(first, shape, (*options["broadcast_dimensions"], last))
        case "reshape" if options["dimensions"] is None:
            return first.reshape(shape)
        case "transpose":
            return first.transpose(*options["permutation"], last)
        case _ if name in REDUCTIONS and _short(shapes[0], options["axes"]):
            for axis in sorted(options["axes"], reverse=True):
                first = combine(REDUCTIONS[name], jnp.unstack(first, axis=axis))
            return first
        case "dynamic_update_slice" if result and not any(varying[2:]):
            return bind(*filled(2), *operands[2:], jnp.zeros_like(operands[2]))
        case "dynamic_slice" if sum(varying[1:]) == 1:
            axis = varying.index(True, 1) - 1
            one_row = result == (*shapes[0][:axis], 1, *shapes[0][axis + 1 :])
            if one_row and _short(shapes[0], [axis]):
                return _pick(filled(1)[0], operands[1 + axis], axis)
    return jax.vmap(bind, [-1 if x else None for x in varying], -1)(*operands)


def _short(shape: Shape, axes: Sequence[int]) -> bool:
    return all(0 < shape[axis] <= LONGEST_WRITTEN_OUT for axis in axes)


def _pick(x: Array, index: Array, axis: int) -> Array:
    """Each lane's own row, by selection: a gather would go through the lanes one by one."""
    picked, *others = jnp.split(x, x.shape[axis], axis)
    for place, row in enumerate(others, 1):
        picked = lax.select(jnp.broadcast_to(index >= place, row.shape), row, picked)
    return lax.optimization_barrier(picked)
