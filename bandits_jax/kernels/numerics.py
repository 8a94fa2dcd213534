"""Linear algebra, with what each kind of device needs from it."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float


def on_cpu() -> bool:
    """Whether to trace the forms that suit a CPU. The others give the same results."""
    return jax.default_backend() == "cpu"


def matmul(a: Float[Array, "... k"], b: Float[Array, "k ..."]) -> Float[Array, "..."]:
    """A product at full precision: a GPU's default, TF32, ruins the ridge and kernel solves."""
    return jnp.matmul(a, b, precision="highest")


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
