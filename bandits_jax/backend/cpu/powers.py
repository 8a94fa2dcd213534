"""Powers from a float32's own bits. XLA's spend half their time on cases that cannot arise."""

import math

import jax.numpy as jnp
from jaxtyping import Array, Float

FRACTION_BITS, BIAS = 23, 127
# The series of 2^f, from its highest power, for |f| up to ½.
TWO_TO_THE = [math.log(2) ** n / math.factorial(n) for n in reversed(range(7))]
# That of (1 - e)^-0.1, from e¹ to e⁸.
TENTH_ROOT = [math.gamma(n + 0.1) / math.gamma(0.1) / math.factorial(n) for n in range(1, 9)]


def decay(x: Float[Array, "*shape"]) -> Float[Array, "*shape"]:
    if x.dtype != jnp.float32:
        return jnp.exp(-x)
    power = jnp.maximum(-x / math.log(2), 2 - BIAS)
    whole = jnp.round(power)
    part = jnp.full_like(x, TWO_TO_THE[0])
    for coefficient in TWO_TO_THE[1:]:
        part = part * (power - whole) + coefficient
    bits = part.view(jnp.int32) + (whole.astype(jnp.int32) << FRACTION_BITS)
    return bits.view(jnp.float32)


def inverse_tenth_root(x: Float[Array, "*shape"]) -> Float[Array, "*shape"]:
    """A float's bits are nearly its logarithm, so they give a y whose e = 1 - x·y¹⁰ is small."""
    if x.dtype != jnp.float32:
        return x**-0.1
    bits = 1.1 * (BIAS - 0.05) * 2**FRACTION_BITS - 0.1 * x.view(jnp.int32).astype(x.dtype)
    y = bits.astype(jnp.int32).view(jnp.float32)
    e = 1 - (x * y**2) * y**8
    pairs = [a + b * e for a, b in zip(TENTH_ROOT[::2], TENTH_ROOT[1::2], strict=True)]
    return y + y * e * ((pairs[0] + e**2 * pairs[1]) + e**4 * (pairs[2] + e**2 * pairs[3]))
