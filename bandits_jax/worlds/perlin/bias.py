"""Biased copies of a bandit, at a chosen distance from it."""

import math

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from bandits_jax.backend import stored, sum_rows
from bandits_jax.core import draws
from bandits_jax.core.draws import keys_at, subkey
from bandits_jax.errors import require_shape
from bandits_jax.worlds.perlin.landscape import Bandit, arm_values

# Closer together at the ends, where the distance bends most.
KNOTS = tuple(math.cos(j * math.pi / 8) for j in range(9))
POINTS_PER_CELL = 4
Scalar = Float[Array, ""] | float


def rotate(bandit: Bandit, cauchy: Float[Array, "arms grid grid"], rho: Scalar) -> Bandit:
    """Turn each gradient by 2·atan2((1 - rho)·cauchy, 1 + rho): not at all at 1, around at -1."""
    gradients = bandit.reshape(len(bandit), -1)
    turned = jnp.stack([-bandit[:, 1], bandit[:, 0]], 1).reshape(gradients.shape)
    run, rise = 1 + rho, (1 - rho) * jnp.tile(cauchy.reshape(len(bandit), -1), (1, 2))
    norm = jnp.maximum(run**2 + rise**2, 1e-30)
    cos, sin = 2 * run**2 / norm - 1, 2 * run * rise / norm
    return (cos * gradients + sin * turned).reshape(bandit.shape)


def midpoints(side: int) -> Float[Array, "{side}*{side} 2"]:
    """The centres of a grid of squares on the unit square; the second coordinate runs fastest."""
    line = (jnp.arange(side) + 0.5) / side
    return jnp.stack([jnp.repeat(line, side), jnp.tile(line, side)], -1)


def distance(truth: Bandit, other: Bandit, side: int | None = None) -> Float[Array, ""]:
    """The scaled distance between two bandits: 0 for the same one, and 1 for the inverse.

    It is mean (f - f')² / mean (2f - 1)², over the arms and a grid of midpoints.

    Args:
        truth: The bandit whose values are f.
        other: The bandit whose values are f'.
        side: The points along each side of that grid; by default 4 to each cell of `truth`.

    Examples:
        >>> bandit = bj.sample_bandit(jax.random.key(0), arms=2)
        >>> print(f"{bj.distance(bandit, bandit):.2f} {bj.distance(bandit, -bandit):.2f}")
        0.00 1.00
    """
    require_shape("other", other, len(truth), 2, None, None)
    if side is None and other.shape == truth.shape:
        values, others = _cell_by_cell(truth), _cell_by_cell(other)
    else:
        points = midpoints(side or POINTS_PER_CELL * (truth.shape[-1] - 1))
        values, others = arm_values(truth, points).T, arm_values(other, points).T
    return sum_rows((others - values) ** 2).sum() / ((2 * values - 1) ** 2).sum()


def _cell_by_cell(bandit: Bandit) -> Float[Array, "arms points"]:
    """The values at every cell's midpoints. A cell is itself a landscape, of its four corners."""
    ends = slice(-1), slice(1, None)
    corners = jnp.stack([bandit[:, :, across, up] for across in ends for up in ends], -1)
    cells = jnp.moveaxis(corners, 1, -2).reshape(-1, 2, 2, 2)
    return arm_values(cells, midpoints(POINTS_PER_CELL)).T.reshape(len(bandit), -1)


def bias_bandit(key: PRNGKeyArray, bandit: Bandit, target: Scalar) -> Bandit:
    """A [biased copy](model.md#bias) of a bandit, at a given `distance` from it.

    Each gradient turns by 2·atan2((1 - ρ)c, 1 + ρ), with c standard Cauchy and ρ interpolated on
    the curve of distances. That curve does not depend on `target`, so mapping over targets computes
    it once.

    Args:
        key: The key of the turns.
        bandit: The bandit to copy.
        target: The distance, from 0 to 1. Those two are met exactly, and the others nearly.

    Examples:
        >>> truth = bj.sample_bandit(jax.random.key(0), arms=4)
        >>> print(f"{bj.distance(truth, bj.bias_bandit(jax.random.key(1), truth, 0.3)):.1f}")
        0.3
    """
    bandit, cauchy = stored(bandit), stored(draws.cauchy(key, bandit[:, 0].shape))
    knots = jnp.array(KNOTS)
    inner = jax.lax.map(lambda rho: distance(bandit, rotate(bandit, cauchy, rho)), knots[1:-1])
    curve = jnp.concatenate([jnp.zeros(1), inner, jnp.ones(1)])
    # The curve can overshoot 1, so take its first crossing.
    after = jnp.argmax(curve[1:] >= target) + 1
    share = (target - curve[after - 1]) / jnp.maximum(curve[after] - curve[after - 1], 1e-12)
    rho = knots[after - 1] + share * (knots[after] - knots[after - 1])
    return rotate(bandit, cauchy, jnp.where(target >= 1, -1, rho))


def placed_bandits(
    key: PRNGKeyArray, truth: Bandit, targets: Float[Array, " experts"]
) -> Float[Array, "experts arms 2 grid grid"]:
    keys = keys_at(key, jnp.arange(len(targets)))
    return jax.vmap(bias_bandit, (0, None, 0))(keys, truth, targets)


def spread_bandits(
    key: PRNGKeyArray,
    truth: Bandit,
    experts: int,
    delta: Scalar,
    spread: Scalar,
) -> Float[Array, "experts arms 2 grid grid"]:
    """Bandits evenly spaced over Δ ± spread·min(Δ, 1 - Δ): homogeneous at 0, heterogeneous at 1."""
    places = jnp.linspace(-1, 1, experts) if experts > 1 else jnp.zeros(1)
    return placed_bandits(key, truth, _targets(delta, spread * places))


def polarized_bandits(
    key: PRNGKeyArray,
    truth: Bandit,
    experts: int,
    delta: Scalar,
    radius: Scalar,
) -> Float[Array, "experts arms 2 grid grid"]:
    """Two camps, each `radius` from its centre; the centres lie at Δ ± min(Δ, 1 - Δ)."""
    if experts == 1:
        return spread_bandits(key, truth, 1, delta, 0.0)
    centres = spread_bandits(subkey(key, "centres"), truth, 2, delta, 1.0)
    sizes = experts // 2, experts - experts // 2
    return jnp.concatenate(
        [
            spread_bandits(subkey(key, f"camp {camp}"), centres[camp], size, radius, 0.0)
            for camp, size in enumerate(sizes)
        ]
    )


def _targets(delta: Scalar, places: Float[Array, " n"]) -> Float[Array, " n"]:
    targets = delta + places * jnp.minimum(delta, 1 - delta)
    # Rounding must not hide a target of 1, which alone means the exact inverse.
    return jnp.where(targets > 1 - 1e-6, 1, jnp.maximum(targets, 0))
