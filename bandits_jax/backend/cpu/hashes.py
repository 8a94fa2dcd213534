"""JAX's own uniform draws, bit for bit. On a CPU it passes over memory five times to make them."""

import jax.numpy as jnp
from jaxtyping import Array, Float32, UInt32

from bandits_jax.backend.cpu.arrays import in_bulk
from bandits_jax.backend.cpu.powers import BIAS, FRACTION_BITS

# Threefry-2x32 with 20 rounds: Salmon et al., Parallel Random Numbers: As Easy as 1, 2, 3.
ROTATIONS = (13, 15, 26, 6), (17, 29, 16, 24)
PARITY = 0x1BD11BDA
Words = UInt32[Array, "*shape"]


def uniform(key: UInt32[Array, " 2"], count: int) -> Float32[Array, " count"]:
    return in_bulk(_uniform_at)(*jnp.broadcast_arrays(*key, jnp.arange(count, dtype=key.dtype)))


def _uniform_at(high: Words, low: Words, place: Words) -> Float32[Array, "*shape"]:
    keys = high, low, high ^ low ^ PARITY
    a, b = high, place + low
    for turn in range(1, 6):
        for by in ROTATIONS[1 - turn % 2]:
            a += b
            b = a ^ (b << by | b >> (32 - by))
        a, b = a + keys[turn % 3], b + keys[(turn + 1) % 3] + turn
    fraction = (a ^ b) >> (32 - FRACTION_BITS)
    return (fraction | BIAS << FRACTION_BITS).view(jnp.float32) - 1
