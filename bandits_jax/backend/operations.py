"""The neutral operations on arrays. Each is defined by its reference form."""

import contextlib
import dataclasses
import functools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float, Int, Num, PRNGKeyArray

from bandits_jax.backend.cpu import arrays, hashes, powers, sums
from bandits_jax.backend.forms import IN_LANES, Forms, Leaves, Operation, by_device

LARGEST_ELIMINATED, LARGEST_SWEPT = 20, 200


@contextlib.contextmanager
def full_precision() -> Iterator[None]:
    """Products traced in here keep float32's digits; a GPU's default, TF32, ruins regressions."""
    with jax.default_matmul_precision("highest"):
        yield


def matmul(a: Float[Array, "... k"], b: Float[Array, "k ..."]) -> Float[Array, "..."]:
    return jnp.matmul(a, b, precision="highest")


@functools.partial(by_device, cpu=sums.sum_rows)
def sum_rows(*factors: Num[Array, "rows ..."]) -> Num[Array, "..."]:
    """The product of `factors`, summed over its first axis."""
    return functools.reduce(jnp.multiply, factors).sum(0)


@functools.partial(by_device, cpu=sums.sum_last)
def sum_last(x: Num[Array, "... n"]) -> Num[Array, "..."]:
    return x.sum(-1)


@functools.partial(by_device, cpu=sums.max_last)
def max_last(x: Num[Array, "... n"]) -> Num[Array, "..."]:
    """The largest entry. It may skip a NaN."""
    return x.max(-1)


@functools.partial(by_device, cpu=sums.sum_of_outer)
def sum_of_outer(a: Float[Array, "k m"], b: Float[Array, "k n"]) -> Float[Array, "m n"]:
    """aᵀ·b."""
    return matmul(a.T, b)


@functools.partial(by_device, cpu=sums.squared_lengths)
def squared_lengths(rows: Float[Array, "m n"]) -> Float[Array, " m"]:
    return (rows * rows).sum(-1)


@functools.partial(by_device, cpu=sums.running_sum)
def running_sum(x: Float[Array, " n"]) -> Float[Array, " n"]:
    return jnp.cumsum(x)


@functools.partial(by_device, cpu=sums.column_products)
def _column_products(tables: Array, which: Array, column: Array, rows: Array) -> Array:
    entries = jnp.where(jnp.arange(tables.shape[1]) < rows, tables[which, :, column], 0)
    return jnp.concatenate([entries, (entries[:, None] * tables[which]).sum(0)])


def column_products(
    tables: Float[Array, "tables rows n"],
    which: Int[Array, ""],
    column: Int[Array, ""],
    rows: Int[Array, ""],
) -> tuple[Float[Array, " rows"], Float[Array, " n"]]:
    """A column of one table, cut to its first `rows`, and its product with every column."""
    both = _column_products(tables, which, column, rows)
    return both[: tables.shape[1]], both[tables.shape[1] :]


def ragged(function: Callable[..., Array], *operands: Any) -> Array:
    """Call a `function` whose sizes differ from run to run. A CPU takes the runs one by one."""
    return by_device(function, cpu=arrays.one_by_one(function))(*operands)


def by_size(
    body: Callable[[int, Int[Array, ""], Any], Any],
    sizes: Sequence[int],
    counts: Int[Array, " n"],
    carry: Any,
) -> Any:
    """Apply `body(size, index, carry)` for each count, with one of the `sizes` that holds it."""
    order = jnp.argsort(counts).astype(int)
    ends = [0, *_least_in_batch((counts[None] <= jnp.array(sizes)[:, None]).sum(1))]

    def turn(size: int, place: Int[Array, ""], carry: Any) -> Any:
        return body(size, order[place], carry)

    for size, first, end in zip(sizes, ends, ends[1:], strict=False):
        carry = lax.fori_loop(first, end, functools.partial(turn, size), carry)
    return carry


@jax.custom_batching.custom_vmap
def _least_in_batch(ends: Int[Array, " sizes"]) -> Int[Array, " sizes"]:
    """Under `vmap`, the same for the whole batch, whose runs then go through the loops in step."""
    return ends


@_least_in_batch.def_vmap
def _(size: int, batched: list[bool], ends: Int[Array, "batch sizes"]) -> tuple[Array, bool]:
    return _least_in_batch(ends.min(0)), False


@functools.partial(by_device, cpu=sums.extremes)
def extremes(x: Float[Array, "rows ..."]) -> Float[Array, " 2"]:
    """The least and the largest entry."""
    return jnp.stack([x.min(), x.max()])


@functools.partial(by_device, cpu=powers.decay)
def decay(x: Float[Array, "*shape"]) -> Float[Array, "*shape"]:
    """exp(-x), for a finite x of at least 0."""
    return jnp.exp(-x)


@functools.partial(by_device, cpu=powers.inverse_tenth_root)
def inverse_tenth_root(x: Float[Array, "*shape"]) -> Float[Array, "*shape"]:
    """x^-0.1, for a finite x of at least 1."""
    return jnp.exp(-0.1 * jnp.log(x))


def matvec(matrix: Float[Array, "m n"], vector: Float[Array, " n"]) -> Float[Array, " m"]:
    return sum_last(matrix * vector[None])


def differences(a: Float[Array, "m 2"], b: Float[Array, "n 2"]) -> list[Float[Array, "m n"]]:
    """Each coordinate of aᵢ - bⱼ."""
    return [a[:, None, axis] - stored(b[:, axis])[None] for axis in range(a.shape[1])]


def elementwise(function: Callable[..., Array], *operands: Array) -> Float[Array, " n"]:
    """Call a costly `function` that treats each place on the last axis by itself."""
    padded = functools.partial(arrays.in_whole_vectors, function)
    in_lanes = {IN_LANES: functools.partial(arrays.apart, function)}
    return by_device(function, cpu=padded, **in_lanes)(*operands)


def pointwise(function: Callable[..., Array], *operands: Array) -> Float[Array, "..."]:
    """Call a costly `function` that treats each entry by itself, outside a step."""
    return by_device(function, cpu=arrays.in_bulk(function))(*operands)


def uniform(key: PRNGKeyArray, shape: tuple[int, ...]) -> Float[Array, "..."]:
    """The draws of `jax.random.uniform`."""
    impl, flags = jax.random.key_impl(key), jax.config.values
    usual = flags.get("jax_threefry_partitionable", True) and not jax.config.jax_enable_x64
    if not (usual and impl == "threefry2x32"):
        return jax.random.uniform(key, shape)
    return by_device(
        lambda words: jax.random.uniform(jax.random.wrap_key_data(words, impl=impl), shape),
        cpu=lambda words: hashes.uniform(words, math.prod(shape)).reshape(shape),
    )(jax.random.key_data(key))


class _Stored(Operation):
    def form(self, backend: str) -> Callable[..., Leaves]:
        return lambda x: [lax.optimization_barrier(x) if backend == "cpu" else x]

    def mapped(self, operands: Sequence[Array], axes: Sequence[Any]) -> tuple[Leaves, list[Any]]:
        return self(*operands), list(axes)


_stored = _Stored()


def stored(x: Array) -> Array:
    """`x` itself, which is worth computing once because much work reads it."""
    return _stored(x)[0]


@dataclasses.dataclass(frozen=True)
class _WithPart(Operation):
    """Under `vmap` JAX would make this a scatter, which a GPU does not do in place."""

    maps: int = 0

    def form(self, backend: str) -> Callable[..., Leaves]:
        def write(array: Array, part: Array, *place: Array) -> Leaves:
            start: Any = [*[0] * self.maps, *place, *[0] * (array.ndim - self.maps - len(place))]
            return [lax.dynamic_update_slice(array, part, start, allow_negative_indices=False)]

        return write

    def mapped(self, operands: Sequence[Array], axes: Sequence[Any]) -> tuple[Leaves, list[Any]]:
        if any(axis is not None for axis in axes[2:]):
            return Forms({"reference": self.form("reference")}).mapped(operands, axes)
        both = jax.vmap(lambda *x: x, tuple(axes[:2]))(*operands[:2])
        return _WithPart(self.maps + 1)(*both, *operands[2:]), [0]


def with_part(array: Array, part: Any, *place: Int[Array, ""]) -> Array:
    """`array`, with `part` written in place from the index `place` on."""
    part = jnp.asarray(part, array.dtype)
    return _WithPart()(array, jnp.expand_dims(part, range(array.ndim - part.ndim)), *place)[0]


@functools.partial(by_device, cpu=arrays.one_by_one(arrays.cholesky))
def cholesky(matrix: Float[Array, "n n"]) -> Float[Array, "n n"]:
    return lax.linalg.cholesky(matrix, symmetrize_input=False)


def solve_lower(
    lower: Float[Array, "n n"], right: Float[Array, "n m"], transpose: bool = False
) -> Float[Array, "n m"]:
    solve = functools.partial(
        lax.linalg.triangular_solve, left_side=True, lower=True, transpose_a=transpose
    )
    on_cpu = arrays.one_by_one(functools.partial(arrays.solve_lower, transpose=transpose))
    return by_device(solve, cpu=on_cpu)(lower, right)


def positive_inverse(matrix: Float[Array, "n n"]) -> Float[Array, "n n"]:
    """The inverse of a positive definite matrix."""

    def by_factor(matrix: Array) -> Array:
        inverse_root = solve_lower(cholesky(matrix), jnp.eye(len(matrix)))
        return matmul(inverse_root.T, inverse_root)

    if len(matrix) > LARGEST_SWEPT:
        return by_factor(matrix)
    return by_device(by_factor, cpu=arrays.one_by_one(arrays.swept_inverse))(matrix)


def whitened(matrix: Float[Array, "n n"], right: Float[Array, "n m"]) -> Float[Array, "n m"]:
    """L⁻¹·right, for the Cholesky factor L of `matrix`."""
    if len(matrix) > LARGEST_ELIMINATED:
        return solve_lower(cholesky(matrix), right)
    # Gaussian elimination, which unlike a library call runs on a whole batch at once.
    rest, rows = stored(jnp.concatenate([matrix, right], 1)), []
    for _ in range(len(matrix)):
        row = stored(rest[0, 1:] * lax.rsqrt(rest[0, 0]))
        rows.append(row[-right.shape[1] :])
        if len(rest) > 1:
            rest = stored(rest[1:, 1:] - row[: len(rest) - 1, None] * row[None])
    return jnp.stack(rows)


def eigh(matrix: Float[Array, "n n"]) -> tuple[Float[Array, " n"], Float[Array, "n n"]]:
    def stacked(matrix: Array) -> Array:
        return jnp.vstack(jnp.linalg.eigh(matrix))

    both = by_device(stacked, cpu=arrays.one_by_one(stacked))(matrix)
    return both[0], both[1:]
