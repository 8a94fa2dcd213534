"""Perlin bandits: for each arm, a smooth random landscape of values over the unit square."""

import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from bandits_jax.backend import matmul, stored
from bandits_jax.errors import require, require_shape
from bandits_jax.worlds.perlin.design import Design

Bandit = Float[Array, "arms 2 grid grid"]
"""A unit gradient at each grid point of each arm. Its negative has the values 1 - f."""


def sample_bandit(key: PRNGKeyArray, arms: int, grid: int = Design.grid) -> Bandit:
    """A [Perlin bandit](model.md#bandits) with uniformly random gradients.

    Args:
        key: The key of the gradients.
        arms: The number of landscapes.
        grid: The grid points along each side of the unit square, at least 2.

    Returns:
        [arms, 2, grid, grid]: a unit gradient at each point. Its negative has the values 1 - f.

    Examples:
        >>> bj.sample_bandit(jax.random.key(0), arms=3).shape
        (3, 2, 5, 5)
    """
    require(grid >= 2, "grid", grid, "at least 2")
    angles = jax.random.uniform(key, (arms, grid, grid), maxval=2 * math.pi)
    return jnp.stack([jnp.cos(angles), jnp.sin(angles)], 1)


def arm_values(bandit: Bandit, contexts: Float[Array, "points 2"]) -> Float[Array, "points arms"]:
    """Every arm's expected reward at each context. Differentiable.

    f(x) = S(½ + n(x)/√2), with n the Perlin noise and S the smoothstep of degree 13. The noise is
    linear in the gradients, so bandits mapped over the same contexts share one basis and cost one
    matrix product.

    Args:
        bandit: As from `sample_bandit`.
        contexts: [points, 2], in the unit square.

    Returns:
        [points, arms], from 0 to 1.

    Examples:
        >>> bandit = bj.sample_bandit(jax.random.key(0), arms=3)
        >>> values = bj.arm_values(bandit, jnp.array([[0.25, 0.5]]))  # no noise at a grid point
        >>> [f"{x:.2f}" for x in values[0]]
        ['0.50', '0.50', '0.50']
    """
    grid = bandit.shape[-1]
    require_shape("bandit", bandit, None, 2, grid, grid)
    require_shape("contexts", contexts, None, 2)
    offsets = contexts.T[:, None] * (grid - 1) - jnp.arange(grid)[None, :, None]
    across, up = stored(smoothstep(1 - jnp.abs(offsets)))
    slopes = jnp.stack([across * offsets[0], across]), jnp.stack([up, up * offsets[1]])
    basis = stored(slopes[0])[:, :, None] * stored(slopes[1])[:, None]
    noise = matmul(bandit.reshape(len(bandit), -1), basis.reshape(-1, len(contexts)))
    return smoothstep(0.5 + noise / math.sqrt(2)).T


def smoothstep(t: Float[Array, "..."]) -> Float[Array, "..."]:
    """The polynomial with S(0) = 0, S(1) = 1 and S' ∝ t⁶(1 - t)⁶, constant outside [0, 1].

    Written about t = 1/2 as a series in 4t(1 - t), whose terms are all positive and cannot cancel.
    """
    z = jnp.clip(2 * t - 1, -1, 1)
    bump = 1 - z * z
    series = jnp.zeros_like(z)
    for power in reversed(range(7)):
        series = series * bump + math.comb(2 * power, power) / 4**power
    return jnp.clip(0.5 + 0.5 * z * series, 0, 1)


def shared_form(
    function: Callable[[Float[Array, "points 2"]], Float[Array, "points ... 1"]],
    contexts: Float[Array, "steps coordinates"],
) -> Float[Array, "steps ... coordinates//2"]:
    """Reduce the disjoint formulation, one landscape with a context per arm, to a shared context.

    The shared context joins the arms' own, and arm k applies `function` to its part of it.

    Args:
        function: Maps [points, 2] contexts to [points, ..., 1] values.
        contexts: [steps, 2·arms].

    Returns:
        [steps, ..., arms].

    Examples:
        >>> bj.shared_form(lambda x: x[:, :1], jnp.array([[0.25, 0.0, 0.75, 1.0]])).tolist()
        [[0.25, 0.75]]

    References:
        Abels et al., *Dealing with Expert Bias in Collective Decision-Making*, Appendix C.
    """
    require_shape("contexts", contexts, None, contexts.shape[-1] // 2 * 2)
    flat = function(contexts.reshape(-1, 2))
    require_shape("the function's result", flat, *flat.shape[:-1], 1)
    flat = flat[..., 0]
    return jnp.moveaxis(flat.reshape(len(contexts), -1, *flat.shape[1:]), 1, -1)
