"""Work on whole arrays, arranged for a CPU's vectors and its LAPACK."""

import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float

from bandits_jax.backend.cpu.sums import VECTOR_WIDTH

PIVOTS_TOGETHER = 4


def in_whole_vectors(function: Callable[..., Array], *arrays: Array) -> Float[Array, " n"]:
    length = arrays[0].shape[-1]
    spare = -length % VECTOR_WIDTH
    padded = [jnp.concatenate([x, jnp.ones((*x.shape[:-1], spare), x.dtype)], -1) for x in arrays]
    return apart(function, *padded)[:length]


def apart(function: Callable[..., Array], *arrays: Array) -> Array:
    """The barriers keep joining and splitting out of the vectorised loop."""
    return lax.optimization_barrier(function(*lax.optimization_barrier(arrays)))


def in_bulk(function: Callable[..., Array]) -> Callable[..., Array]:
    """Apply a pointwise function to a whole batch as one flat array, which fills every vector."""

    @jax.custom_batching.custom_vmap
    def flat(*arrays: Array) -> Array:
        return apart(function, *(x.ravel() for x in arrays)).reshape(arrays[0].shape)

    flat.def_vmap(lambda _size, _mapped, *arrays: (flat(*jnp.broadcast_arrays(*arrays)), True))
    return flat


def cholesky(matrix: Float[Array, "n n"]) -> Float[Array, "n n"]:
    # LAPACK reads by columns, so a symmetric matrix needs no copy if handed over transposed.
    return lax.linalg.cholesky(lax.optimization_barrier(matrix).T, symmetrize_input=False)


def solve_lower(
    lower: Float[Array, "n n"], right: Float[Array, "n m"], transpose: bool
) -> Float[Array, "n m"]:
    """The factor goes over transposed, for the same reason."""
    return lax.linalg.triangular_solve(lower.T, right, left_side=True, transpose_a=not transpose)


def swept_inverse(matrix: Float[Array, "n n"]) -> Float[Array, "n n"]:
    """By the sweep operator, a few pivots to a pass. While it fits the cache, this beats LAPACK."""
    size, scale = len(matrix), matrix.diagonal().max()  # pivots of at most 1 cannot cancel
    together, columns = math.gcd(size, PIVOTS_TOGETHER), jnp.arange(size + -size % VECTOR_WIDTH)

    def sweep(turn: Array, swept: Array) -> Array:
        factors: list[Array] = []
        for pivot in (turn * together + i for i in range(together)):
            row = lax.optimization_barrier(swept[pivot] - sum(x[pivot] * x for x in factors))
            factors.append(
                lax.optimization_barrier((row - (columns == pivot)) * lax.rsqrt(row[pivot]))
            )
        return swept - sum(x[:size, None] * x[None] for x in factors)

    padded = jnp.pad(matrix / scale, ((0, 0), (0, len(columns) - size)))
    return (2 * jnp.eye(size) - lax.fori_loop(0, size // together, sweep, padded)[:, :size]) / scale


def one_by_one(function: Callable[..., Array]) -> Callable[..., Array]:
    """Hand LAPACK one matrix at a time, however the caller is mapped.

    jaxlib spreads a batch over its thread pool and waits for it from inside that pool, which
    deadlocks once every CPU device does so at the same moment.
    """
    return jax.custom_batching.sequential_vmap(function)
