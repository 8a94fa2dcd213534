"""The allocation that maximises the objective when every share is at least `lambda_min`.

The KKT conditions give λᵢ = max(lambda_min, (cᵢ/(x + dᵢ))^(2/3)) for one level x > 0, with c the
scaled deviations and d the scaled gaps to the best mean. Each pass moves x to the geometric mean
of two bracketed Newton steps on Σλ = 1.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float

from bandits_jax.allocation.objective import Arms, Scalar, require_arms
from bandits_jax.errors import require, require_shape

COLD_PASSES = 6
WARM_PASSES = 4
TINY = 1e-30


class Solution(NamedTuple):
    allocation: Arms
    level: Float[Array, ""]
    """The x of the KKT conditions: a start for the next solve of a like problem."""


def solve(
    means: Arms,
    stds: Arms,
    w: Scalar,
    lambda_min: Scalar | Arms,
    start: Float[Array, ""] | None = None,
    passes: int = COLD_PASSES,
) -> Solution:
    arms, lambda_min = len(means), jnp.asarray(lambda_min)
    c, d = _scaled(means, stds, w)
    # Between these levels, one arm takes all the spare share, and none takes over 1/K of it.
    if lambda_min.ndim:
        spare = jnp.maximum(1 - lambda_min.sum(), 1e-7)
        most, steepest = lambda_min + spare, 1 / _three_halves(lambda_min + spare / arms)
    else:
        most, steepest = 1 - (arms - 1) * lambda_min, arms**1.5
    low = (c / _three_halves(most) - d).max()
    high = jnp.maximum(low, (c * steepest - d).max())
    level = jnp.sqrt(low) * jnp.sqrt(high)
    if start is not None:
        level = jnp.where(start > 0, jnp.clip(start, low, high), level)
    for _ in range(passes):
        inverse = 1 / (level + d)
        free = _two_thirds(c * inverse)
        shares = jnp.maximum(free, lambda_min)
        free = jnp.where(free > lambda_min, free, 0)
        slopes = free * (level * inverse)
        excess, mass, slope = shares.sum() - 1, free.sum(), jnp.maximum(slopes.sum(), TINY)
        below = level * (
            1 + mass / slope * (_three_halves(mass / jnp.maximum(mass - excess, 1e-12)) - 1)
        )
        above = level * _three_halves(slope / jnp.maximum(slope - excess, 1e-20))
        low = jnp.where(excess > 0, jnp.clip(below, low, high), low)
        high = jnp.where(excess < 0, level, high)
        level = jnp.sqrt(jnp.clip(below, low, high)) * jnp.sqrt(jnp.clip(above, low, high))
    return Solution(jnp.maximum(lambda_min, shares - excess * (slopes / slope)), level)


def optimal_allocation(means: Arms, stds: Arms, w: Scalar, lambda_min: Scalar | Arms = 0.0) -> Arms:
    """The shares that maximise `objective`. Differentiable through the KKT conditions.

    They are λᵢ = max(lambda_min, (cᵢ/(x + dᵢ))^(2/3)), with c the scaled deviations, d the scaled
    gaps to the best mean, and x the level at which the shares sum to 1.

    Args:
        means: [arms]: μ. Centre means with a large offset first.
        stds: [arms]: σ.
        w: The weight on reward, from 0 to 1.
        lambda_min: The least share of any arm, from 0 to 1/K; or [arms]: one for each, which
            sum to at most 1.

    Examples:
        >>> shares = bj.optimal_allocation(jnp.zeros(2), jnp.array([1.0, 8.0]), w=0.0)
        >>> [f"{share:.2f}" for share in shares]
        ['0.20', '0.80']
    """
    for name, share, most in (("w", w, 1), ("lambda_min", lambda_min, 1 / len(means))):
        require(
            not isinstance(share, int | float) or 0 <= share <= most,
            name,
            share,
            f"from 0 to {most:g}",
        )
    if isinstance(given := lambda_min, list | tuple):
        fits = min(given, default=0) >= 0 and sum(given) <= 1 + 1e-9
        require(fits, "lambda_min", given, "shares that sum to at most 1")
    means, stds, w, lambda_min = (jnp.asarray(x, float) for x in (means, stds, w, lambda_min))
    require_arms(means=means, stds=stds)
    require_shape("w", w)
    require_shape("lambda_min", lambda_min, *means.shape[: lambda_min.ndim])
    return _optimum(means, stds, w, lambda_min)


optimal_allocations = jax.jit(jax.vmap(optimal_allocation, (None, None, 0, None)))
"""A row for each of several w."""


def regret(
    allocation: Arms, best: Solution, means: Arms, stds: Arms, w: Scalar
) -> Float[Array, ""]:
    """f(λ*) - f(λ), as a sum of non-negative terms, so that tiny regrets keep their digits.

    `best` is the solution with no least share.
    """
    # By the KKT conditions, what one more unit of share costs each arm in reward.
    prices = w * (means.max() - means) + best.level * (1 - w) * stds.max() / (2 * len(means))
    actual, ideal = jnp.sqrt(allocation), jnp.sqrt(best.allocation)
    terms = prices * (actual - ideal) ** 2 * (actual + 2 * ideal) / actual
    return jnp.where((stds > 0) & (w < 1), terms, prices * allocation).sum()


@jax.custom_jvp
def _optimum(means: Arms, stds: Arms, w: Array, lambda_min: Array) -> Arms:
    return solve(means, stds, w, lambda_min).allocation


@_optimum.defjvp
def _(inputs: tuple[Array, ...], changes: tuple[Array, ...]) -> tuple[Arms, Arms]:
    """Differentiate the KKT conditions, not the passes, whose brackets have no useful slope."""
    means, stds, w, lambda_min = inputs
    d_means, d_stds, d_w, d_min = changes
    shares = _optimum(*inputs)
    free = (shares > lambda_min) & (stds > 0) & (w < 1)
    # A share's response to its marginal value; a best arm without variance takes up any slack.
    safe_shares, safe_stds = jnp.where(free, shares, 1), jnp.where(free, stds, 1)
    marginal = safe_stds / (2 * len(means) * _three_halves(safe_shares))
    give = jnp.where(free, 2 * safe_shares / (3 * lax.select(w < 1, 1 - w, w) * marginal), 0)
    push = w * d_means + d_w * (means - means.max())
    push += jnp.where(free, marginal * ((1 - w) * d_stds / safe_stds - d_w), 0)
    slack = ~free & (means == means.max()) & (shares > lambda_min + 1e-6)
    pinned = jnp.where(free | slack, 0, d_min)
    price = jnp.where(
        slack.any(),
        (push * slack).sum() / jnp.maximum(slack.sum(), 1),
        ((give * push).sum() + pinned.sum()) / jnp.maximum(give.sum(), TINY),
    )
    change = give * (push - price) + pinned
    return shares, change - slack * change.sum() / jnp.maximum(slack.sum(), 1)


def _scaled(means: Arms, stds: Arms, w: Scalar) -> tuple[Arms, Arms]:
    scale = jnp.maximum(stds.max(), TINY)
    gaps = 2 * len(means) * w * (means.max() - means)
    d = jnp.minimum(gaps / jnp.maximum((1 - w) * scale, TINY), 1 / TINY)
    return jnp.where(d == 0, jnp.maximum(stds / scale, TINY), stds / scale), d


def _two_thirds(x: Arms) -> Arms:
    return jnp.exp(2 / 3 * jnp.log(x))  # a CPU vectorises exp and log, but not pow or cbrt


def _three_halves(x: Array) -> Array:
    return x * jnp.sqrt(x)
