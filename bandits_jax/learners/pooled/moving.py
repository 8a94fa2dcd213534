"""Weights that move with time: Kalman filters whose weights keep a share of themselves a step."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float

from bandits_jax.backend import stored, sum_last, sum_rows
from bandits_jax.learners.pooled.diagonal import Diagonal

KEPT = (0.93, 0.988)
# With more features, the covariances between their weights are dropped.
MOST_IN_FULL = 65


class Full(NamedTuple):
    means: Float[Array, "filters features"]
    covariances: Float[Array, "features filters features"]


Moving = Full | Diagonal


def init(prior: Float[Array, " features"]) -> Moving:
    """`prior` holds the variances that the weights have in the long run."""
    start = Diagonal.prior(len(KEPT), prior)
    if len(prior) > MOST_IN_FULL:
        return start
    return Full(start.means, jnp.tile(jnp.diag(prior)[:, None], (1, len(KEPT), 1)))


def update(
    state: Moving,
    prior: Float[Array, " features"],
    x: Float[Array, " features"],
    errors: Float[Array, " filters"],
) -> Moving:
    kept = jnp.array(KEPT)[:, None]
    if isinstance(state, Diagonal):
        means, variances = state.observe(x[None], errors)
        return Diagonal(kept * means, kept**2 * variances + (1 - kept**2) * prior[None])
    covariances = stored(sum_rows(state.covariances, x[:, None, None]))
    width = stored(lax.rsqrt(1 + sum_last(covariances * x[None]))[:, None])
    spread, fading = stored(covariances * width), (kept**2)[None]
    after = state.covariances - spread.T[:, :, None] * spread[None]
    return Full(
        kept * (state.means + spread * width * errors[:, None]),
        fading * after + (1 - fading) * jnp.diag(prior)[:, None],
    )
