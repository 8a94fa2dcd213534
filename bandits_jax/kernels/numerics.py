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


def matmul(a: Float[Array, "... k"], b: Float[Array, "k ..."]) -> Float[Array, "..."]:
    """A product at full precision: a GPU's default, TF32, ruins the ridge and kernel solves."""
    return jnp.matmul(a, b, precision="highest")


def sum_of_outer(a: Float[Array, "k m"], b: Float[Array, "k n"]) -> Float[Array, "m n"]:
    """aᵀ·b for the small matrices inside a step, where plain arithmetic beats a library call."""

    def unrolled(a: Array, b: Array) -> Array:
        if a.shape[1] > b.shape[1]:  # a CPU vectorises the last axis, so make it the longer
            return unrolled(b, a).T
        return functools.reduce(jnp.add, (x[:, None] * y[None] for x, y in zip(a, b, strict=True)))

    def library(a: Array, b: Array) -> Array:
        return matmul(a.T, b)

    if len(a) <= UNROLL_ANYWHERE:
        return unrolled(a, b)
    if max(a.shape + b.shape) > UNROLL_ON_CPU:
        return library(a, b)
    return lax.platform_dependent(a, b, cpu=unrolled, default=library)


def cholesky(matrix: Float[Array, "n n"]) -> Float[Array, "n n"]:
    return _lapack(functools.partial(lax.linalg.cholesky, symmetrize_input=False), matrix)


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
