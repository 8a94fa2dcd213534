"""Work on whole arrays, arranged for a CPU's vectors and its LAPACK."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float

from bandits_jax.backend.cpu.sums import VECTOR_WIDTH


def in_whole_vectors(function: Callable[..., Array], *arrays: Array) -> Float[Array, " n"]:
    length = arrays[0].shape[-1]
    spare = -length % VECTOR_WIDTH
    padded = [jnp.concatenate([x, jnp.ones((*x.shape[:-1], spare), x.dtype)], -1) for x in arrays]
    # The barriers keep the joining and splitting out of the vectorised loop.
    return lax.optimization_barrier(function(*lax.optimization_barrier(padded)))[:length]


def cholesky(matrix: Float[Array, "n n"]) -> Float[Array, "n n"]:
    # LAPACK reads by columns, so a symmetric matrix needs no copy if handed over transposed.
    return lax.linalg.cholesky(lax.optimization_barrier(matrix).T, symmetrize_input=False)


def solve_lower(
    lower: Float[Array, "n n"], right: Float[Array, "n m"], transpose: bool
) -> Float[Array, "n m"]:
    """The factor goes over transposed, for the same reason."""
    return lax.linalg.triangular_solve(lower.T, right, left_side=True, transpose_a=not transpose)


def one_by_one(function: Callable[..., Array]) -> Callable[..., Array]:
    """Hand LAPACK one matrix at a time, however the caller is mapped.

    jaxlib spreads a batch over its thread pool and waits for it from inside that pool, which
    deadlocks once every CPU device does so at the same moment.
    """
    return jax.custom_batching.sequential_vmap(function)
