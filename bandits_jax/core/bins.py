"""Summing each step's figures in bins of consecutive steps."""

import math

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float, Int

from bandits_jax.backend import with_part
from bandits_jax.core.totals import Total


def bin_sizes(steps: int, width: int) -> Int[Array, " bins"]:
    """The steps in each bin; only the last can be short."""
    return jnp.minimum(width, steps - jnp.arange(0, steps, width))


def empty_bins(steps: int, width: int, block: int, shape: tuple[int, ...]) -> Total:
    """With room for the whole of the last block."""
    rows = (math.ceil(steps / block) - 1) * block // width + _bins_touched(block, width)
    return Total.of(jnp.zeros((rows, *shape)), min(width, steps))


def add_to_bins(
    sums: Total,
    per_step: Float[Array, "steps ..."],
    first: Int[Array, ""],
    width: int,
) -> Total:
    if width == 1:
        return Total(with_part(sums.value, per_step, first), None)
    touched = first // width + jnp.arange(_bins_touched(len(per_step), width))
    member = (first + jnp.arange(len(per_step)))[None] // width == touched[:, None]
    added = jnp.tensordot(member.astype(float), per_step, 1, precision="highest")
    before = jax.tree.map(lambda x: lax.dynamic_slice_in_dim(x, touched[0], len(touched)), sums)
    return jax.tree.map(lambda x, rows: with_part(x, rows, touched[0]), sums, before.plus(added))


def _bins_touched(steps: int, width: int) -> int:
    return math.ceil((steps - 1) / width) + 1


def last_tenth(points: int) -> slice:
    return slice(-max(1, points // 10), None)
