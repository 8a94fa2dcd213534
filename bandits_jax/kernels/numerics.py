"""Linear algebra, with what each kind of device needs from it."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float

UNROLL_ANYWHERE = 8
UNROLL_ON_CPU = 40
LONGEST_QUICK_SUM = 32


def matmul(a: Float[Array, "... k"], b: Float[Array, "k ..."]) -> Float[Array, "..."]:
    """A product at full precision: a GPU's default, TF32, ruins the ridge and kernel solves."""
    return jnp.matmul(a, b, precision="highest")


def sum_of_outer(a: Float[Array, "k m"], b: Float[Array, "k n"]) -> Float[Array, "m n"]:
    """aᵀ·b for the small matrices inside a step, where plain arithmetic beats a library call."""

    def unrolled(a: Array, b: Array) -> Array:
        if _vector_use(a.shape[1]) > _vector_use(b.shape[1]):  # a CPU vectorises the last axis
            return unrolled(b, a).T
        return functools.reduce(jnp.add, (x[:, None] * y[None] for x, y in zip(a, b, strict=True)))

    def library(a: Array, b: Array) -> Array:
        return matmul(a.T, b)

    if len(a) <= UNROLL_ANYWHERE:
        return unrolled(a, b)
    if max(a.shape + b.shape) > UNROLL_ON_CPU:
        return library(a, b)
    return lax.platform_dependent(a, b, cpu=unrolled, default=library)


def total(x: Float[Array, "..."], axis: int) -> Float[Array, "..."]:
    """A sum that a CPU vectorises: a few terms written out, and longer runs cut into 32s."""
    if x.shape[axis] <= UNROLL_ANYWHERE:
        return functools.reduce(jnp.add, jnp.unstack(x, axis=axis))
    if x.shape[axis] > 4 * LONGEST_QUICK_SUM:
        return x.sum(axis)
    cuts = list(range(LONGEST_QUICK_SUM, x.shape[axis], LONGEST_QUICK_SUM))
    return functools.reduce(jnp.add, (part.sum(axis) for part in jnp.split(x, cuts, axis)))


def matvec(matrix: Float[Array, "m n"], vector: Float[Array, " n"]) -> Float[Array, " m"]:
    """As multiply-and-sum, because a CPU does not vectorise a batch of these as products."""
    return total(matrix * vector[None], 1)


def _vector_use(length: int) -> float:
    return length / (length + -length % 16)


def cholesky(matrix: Float[Array, "n n"]) -> Float[Array, "n n"]:
    # LAPACK reads by columns, so a symmetric matrix needs no copy if handed over transposed.
    def factor(symmetric: Array) -> Array:
        return lax.linalg.cholesky(lax.optimization_barrier(symmetric).T, symmetrize_input=False)

    return _lapack(factor, matrix)


def solve_lower(
    lower: Float[Array, "n n"], right: Float[Array, "n m"], transpose: bool = False
) -> Float[Array, "n m"]:
    solve = functools.partial(
        lax.linalg.triangular_solve, left_side=True, lower=True, transpose_a=transpose
    )
    return _lapack(solve, lower, right)


def eigh(matrix: Float[Array, "n n"]) -> tuple[Float[Array, " n"], Float[Array, "n n"]]:
    return _lapack(lambda m: tuple(jnp.linalg.eigh(m)), matrix)


def _lapack(function: Callable[..., Any], *matrices: Array) -> Any:
    """Hand a CPU one matrix at a time, however the caller is mapped.

    jaxlib spreads a batch over its thread pool and waits for it from inside that pool, which
    deadlocks once every CPU device does so at the same moment.
    """
    one_by_one = jax.custom_batching.sequential_vmap(function)
    return lax.platform_dependent(*matrices, cpu=one_by_one, default=function)
