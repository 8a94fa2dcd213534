"""Random draws that depend on a key, a name and a step, and never on how runs are batched."""

import functools
import zlib
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float, Int, PRNGKeyArray, Shaped, UInt32

from bandits_jax.backend import elementwise, pointwise, stored, uniform

GAMMA_PROPOSALS = 3
FEW_RANKS = 64  # up to here, comparing all pairs is quicker than sorting


def run_key(root_seed: Int[ArrayLike, ""], seed: Int[ArrayLike, ""]) -> PRNGKeyArray:
    """The key of one seed's run. Under `vmap`, other generators' draws depend on the batch."""
    return jax.random.fold_in(jax.random.key(root_seed, impl="threefry2x32"), seed)


def subkey(key: PRNGKeyArray, name: str) -> PRNGKeyArray:
    """The key for one named purpose, unaffected by which other purposes exist.

    Args:
        key: The key to derive it from.
        name: The purpose.

    Examples:
        >>> key = jax.random.key(0)
        >>> [bool(bj.subkey(key, name) == bj.subkey(key, "luck")) for name in ("luck", "truth")]
        [True, False]
    """
    return jax.random.fold_in(key, zlib.crc32(name.encode()) >> 1)


def keys_at(key: PRNGKeyArray, indices: Int[Array, " n"]) -> Shaped[PRNGKeyArray, " n"]:
    """One key for each step, seed or expert, unaffected by which others are asked for.

    Args:
        key: The key to fold each index into.
        indices: [n]: their numbers.

    Examples:
        >>> key = jax.random.key(0)
        >>> (bj.keys_at(key, jnp.arange(3)) == bj.keys_at(key, jnp.array([2]))).tolist()
        [False, False, True]
    """
    return jax.vmap(jax.random.fold_in, (None, 0))(key, indices)


def open_uniform(key: PRNGKeyArray, shape: tuple[int, ...]) -> Float[Array, "..."]:
    """Uniform draws whose logarithm is finite and negative."""
    return jnp.maximum(uniform(key, shape), 1e-30)


def cauchy(key: PRNGKeyArray, shape: tuple[int, ...]) -> Float[Array, "..."]:
    """Standard Cauchy draws: those of `jax.random.cauchy`, up to rounding."""

    def quantile(share: Array) -> Array:
        least = jnp.finfo(share.dtype).eps
        angle = jnp.pi * (share * (1 - least) + least - 0.5)
        return jnp.sin(angle) / jnp.cos(angle)

    return pointwise(quantile, uniform(key, shape))


def bits_at(key: PRNGKeyArray, indices: Int[Array, " n"]) -> UInt32[Array, "2 n"]:
    """Two random words for each index, for the price of one hash: those of its own key."""
    return jax.random.key_data(keys_at(key, indices)).T[:2]


def uniform_from(bits: UInt32[Array, "..."]) -> Float[Array, "..."]:
    """Strictly between 0 and 1, and the same with and without x64."""
    return ((bits >> 9).astype(float) + 0.5) / 2**23


def ranks_of(bits: UInt32[Array, "*rows n"]) -> Int[Array, "*rows n"]:
    """A uniform permutation of 0 to n - 1, from n random words."""
    count = bits.shape[-1]
    if count > FEW_RANKS:
        return jnp.argsort(bits)
    # The rows go last, where a CPU's vectors run, and each word is made distinct by its place.
    words = (bits >> 7).astype(jnp.int32).reshape(-1, count).T
    distinct = stored(words * FEW_RANKS + jnp.arange(count, dtype=jnp.int32)[:, None])
    ranks = stored(
        functools.reduce(jnp.add, ((x[None] < distinct).astype(jnp.int32) for x in distinct))
    )
    return ranks.T.reshape(bits.shape).astype(int)


class BetaNoise(NamedTuple):
    """The draws that `beta` consumes. They do not depend on the distribution's shape."""

    normal: Float[Array, "proposals gammas"]
    threshold: Float[Array, "proposals-1 gammas"]


def beta_noise(key: PRNGKeyArray, count: int) -> BetaNoise:
    proposed, tested = 2 * count * GAMMA_PROPOSALS, 2 * count * (GAMMA_PROPOSALS - 1)
    draws = open_uniform(key, (proposed + tested,))
    normal = pointwise(_normal_quantile, draws[:proposed])
    threshold = pointwise(lambda u, z: jnp.log(u) - z**2 / 2, draws[proposed:], normal[:tested])
    return BetaNoise(normal.reshape(-1, 2 * count), threshold.reshape(-1, 2 * count))


def _normal_quantile(share: Float[Array, "*shape"]) -> Float[Array, "*shape"]:
    return 2**0.5 * jax.lax.erf_inv(jnp.maximum(2 * share - 1, -1 + 1e-7))


def beta(noise: BetaNoise, a: Float[Array, " n"], b: Float[Array, " n"]) -> Float[Array, " n"]:
    """Beta(a, b) draws for a, b >= 1, as a ratio of two gamma draws."""
    first, second = elementwise(_gamma, *noise, jnp.concatenate([a, b])).reshape(2, len(a))
    return first / (first + second)


def _gamma(
    normal: Float[Array, "proposals n"],
    threshold: Float[Array, "proposals-1 n"],
    shape: Float[Array, " n"],
) -> Float[Array, " n"]:
    """Marsaglia and Tsang's rejection sampler, with the last proposal taken untested.

    A proposal fails at most 5% of the time, so three leave an error near 1e-4 in total variation.
    """
    d = shape - 1 / 3
    c = jax.lax.rsqrt(9 * d)
    root = jnp.maximum(1 + c * normal[-1], 1e-6)
    for proposal in reversed(range(GAMMA_PROPOSALS - 1)):
        candidate = jnp.maximum(1 + c * normal[proposal], 1e-6)
        step = candidate - 1
        # 1 - v + ln v at v = (1 + step)^3, arranged to keep its digits at large shapes.
        log_ratio = 3 * (jnp.log(candidate) - step) - step**2 * (3 + step)
        root = jnp.where(threshold[proposal] < d * log_ratio, candidate, root)
    return d * root**3
