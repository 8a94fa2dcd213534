"""The small sums and products inside a step, in forms that a CPU vectorises.

XLA's loops vectorise along the last axis only, and a library call costs more than these sums do.
"""

import functools
import itertools
import math
from collections.abc import Callable, Sequence

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float, Num

VECTOR_WIDTH = 16
FEW = 8  # too few to be worth a vector of their own
LONGEST_WRITTEN_OUT = 64  # more terms cost too much compile time
LONGEST_QUICK_SUM = 32
LONGEST_PIECEWISE = 128
CHAINS = 4


def combine(operation: Callable[[Array, Array], Array], terms: Sequence[Array]) -> Array:
    """Reduce written-out terms, in several chains if they are many, so that none waits on all."""
    if len(terms) > FEW:
        terms = [functools.reduce(operation, terms[i::CHAINS]) for i in range(CHAINS)]
    # Without the barrier, XLA repeats the whole expression wherever the result is read.
    return lax.optimization_barrier(functools.reduce(operation, terms))


def sum_rows(*factors: Float[Array, "rows ..."]) -> Float[Array, "..."]:
    if len(factors[0]) <= LONGEST_WRITTEN_OUT:
        rows = zip(*map(jnp.unstack, factors), strict=True)
        return combine(lax.add, [functools.reduce(jnp.multiply, row) for row in rows])
    product = functools.reduce(jnp.multiply, factors)
    # Many rows are first folded onto a few, as long flat strips.
    strips, left = divmod(len(product), VECTOR_WIDTH)
    whole, rest = jnp.split(lax.optimization_barrier(product), [len(product) - left])
    folded = sum_rows(whole.reshape(strips, -1)).reshape(VECTOR_WIDTH, *product.shape[1:])
    return sum_rows(folded) + (sum_rows(rest) if left else 0)


def sum_of_outer(a: Float[Array, "k m"], b: Float[Array, "k n"]) -> Float[Array, "m n"]:
    small = max(a.shape + b.shape) <= LONGEST_WRITTEN_OUT
    if len(a) > FEW and not small:
        return jnp.matmul(a.T, b, precision="highest")
    if _vector_use(a.shape[1]) > _vector_use(b.shape[1]):
        return sum_of_outer(b, a).T
    return sum_rows(a[:, :, None], b[:, None])


def sum_last(x: Float[Array, "... n"]) -> Float[Array, "..."]:
    if x.shape[-1] <= FEW:
        return functools.reduce(jnp.add, jnp.unstack(x, axis=-1))
    return _in_pieces(jnp.add, jnp.sum, x)


def max_last(x: Num[Array, "... n"]) -> Num[Array, "..."]:
    if x.shape[-1] <= FEW:
        return x.max(-1)
    if not jnp.issubdtype(x.dtype, jnp.floating):
        return _in_pieces(jnp.maximum, jnp.max, x)
    # Only a maximum of integers is vectorised, so take it of bit patterns put in the floats' order.
    integers = jnp.iinfo(f"int{8 * x.itemsize}")

    def reordered(bits: Array) -> Array:
        return bits ^ (bits >> (integers.bits - 1) & integers.max)

    return reordered(max_last(reordered(x.view(integers.dtype)))).view(x.dtype)


def extremes(x: Float[Array, "rows ..."]) -> Float[Array, " 2"]:
    if x.ndim == 1 or len(x) > LONGEST_PIECEWISE:
        return jnp.stack([x.min(), x.max()])
    rows = jnp.unstack(x)
    return jnp.stack([combine(lax.min, rows).min(), combine(lax.max, rows).max()])


def squared_lengths(rows: Float[Array, "m n"]) -> Float[Array, " m"]:
    return sum_last(rows**2) if rows.shape[1] > LONGEST_WRITTEN_OUT else sum_rows(rows.T, rows.T)


def column_products(
    tables: Float[Array, "tables rows n"], which: Array, column: Array, rows: Array
) -> Float[Array, " rows+n"]:
    """A few rows at a time, in a loop so small that XLA compiles it whole, with its caller's."""
    _, length, width = tables.shape
    piece = math.gcd(length, VECTOR_WIDTH)

    def add_piece(turn: Array, sums: tuple[Array, Array]) -> tuple[Array, Array]:
        first = turn * piece
        entries = lax.dynamic_slice(tables, (which, first, column), (1, piece, 1))[0, :, 0]
        entries = lax.optimization_barrier(jnp.where(first + jnp.arange(piece) < rows, entries, 0))
        part = lax.dynamic_slice(tables, (which, first, 0), (1, piece, width))[0]
        products = sum((entries[i] * part[i] for i in range(piece)), sums[1])
        return lax.dynamic_update_slice(sums[0], entries, (first,)), products

    nothing = jnp.zeros(length, tables.dtype), jnp.zeros(width, tables.dtype)
    return jnp.concatenate(lax.fori_loop(0, (rows + piece - 1) // piece, add_piece, nothing))


def running_sum(x: Float[Array, " n"]) -> Float[Array, " n"]:
    if len(x) > LONGEST_WRITTEN_OUT:
        return jnp.cumsum(x)
    sums = itertools.accumulate(jnp.unstack(lax.optimization_barrier(x)))
    return lax.optimization_barrier(jnp.stack(list(sums)))


def _vector_use(length: int) -> float:
    return length / (length + -length % VECTOR_WIDTH)


def _in_pieces(operation: Callable[..., Array], reduce: Callable[..., Array], x: Array) -> Array:
    """XLA cuts a longer reduction up itself, into a form that is slow unless it is very long."""
    if x.shape[-1] > LONGEST_PIECEWISE:
        return reduce(x, -1)
    cuts = list(range(LONGEST_QUICK_SUM, x.shape[-1], LONGEST_QUICK_SUM))
    return functools.reduce(operation, (reduce(part, -1) for part in jnp.split(x, cuts, -1)))
