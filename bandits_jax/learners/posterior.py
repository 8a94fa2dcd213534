"""Online ridge regression in Potter's square-root form, which stays accurate in float32.

The covariance is root·rootᵀ, so no variance can turn negative. Each observation multiplies the
root by (I - shrink·z·zᵀ). For wide models those factors are collected and applied together as
matrix products, so a step reads only the rows of the experts who answered.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, ArrayLike, Float, Int

from bandits_jax.backend import (
    matmul,
    matvec,
    periodically,
    squared_lengths,
    stored,
    sum_last,
    sum_of_outer,
)
from bandits_jax.core.totals import Total
from bandits_jax.learners.features import Features

DEFER_ABOVE = 96
DEFERRED_STEPS = 32


class Deferred(NamedTuple):
    """Updates not yet applied: the true root is root·(I - left·right), the mean + root·shift."""

    left: Float[Array, "features steps"]
    right: Float[Array, "steps features"]
    shift: Float[Array, " features"]


class Posterior(NamedTuple):
    mean: Float[Array, " features"]
    root: Float[Array, "features features"]
    deferred: Deferred | None = None
    waiting: Int[Array, ""] | None = None
    """How many updates are deferred."""
    lost: Float[Array, " features"] | None = None
    """What rounding has taken off the mean, in a long run."""


class Prediction(NamedTuple):
    means: Float[Array, " arms"]
    spreads: Float[Array, "arms features"]
    """Each arm's features times the root: a row's length is its standard deviation."""

    @property
    def variances(self) -> Float[Array, " arms"]:
        return squared_lengths(self.spreads)


def prior(
    mean: Float[Array, " features"], root: Float[Array, "features features"], steps: int
) -> Posterior:
    start = Posterior(mean, root, lost=Total.of(mean, steps).lost)
    if len(mean) <= DEFER_ABOVE:
        return start
    factors = jnp.zeros((DEFERRED_STEPS, len(mean)))
    deferred = Deferred(factors.T, factors, jnp.zeros_like(mean))
    return start._replace(deferred=deferred, waiting=jnp.int32(0))


def ridge_prior(features: int, ridge: Float[ArrayLike, ""], steps: int) -> Posterior:
    return prior(jnp.zeros(features), jnp.eye(features) / jnp.sqrt(ridge), steps)


def predict(posterior: Posterior, features: Features) -> Prediction:
    means = features.weigh(posterior.mean)
    spreads = sum_of_outer(features.values, features.gather(posterior.root))
    if (deferred := posterior.deferred) is not None:
        means += matvec(spreads, deferred.shift)
        spreads -= matmul(matmul(spreads, deferred.left), deferred.right)
    return Prediction(means, spreads)


def observe(
    posterior: Posterior, spread: Float[Array, " features"], error: Float[Array, ""]
) -> Posterior:
    """Condition on a reward of unit noise that exceeded its predicted mean by `error`."""
    gain = 1 / (1 + sum_last(spread**2))
    shrink = gain / (1 + jnp.sqrt(gain))
    _, root, deferred, waiting, lost = posterior
    mean = Total(posterior.mean, lost)
    if deferred is None or waiting is None:
        direction = stored(matvec(root, spread))
        mean = mean.plus(gain * error * direction)
        return Posterior(mean.value, root - jnp.outer(shrink * direction, spread), lost=mean.lost)
    direction = spread - matvec(deferred.left, matvec(deferred.right, spread))
    deferred = Deferred(
        lax.dynamic_update_index_in_dim(deferred.left, shrink * direction, waiting, 1),
        lax.dynamic_update_index_in_dim(deferred.right, spread, waiting, 0),
        deferred.shift + gain * error * direction,
    )
    (mean, root, deferred), waiting = periodically(
        _applied, (mean, root, deferred), waiting + 1, DEFERRED_STEPS
    )
    return Posterior(mean.value, root, deferred, waiting, mean.lost)


def weights(posterior: Posterior) -> Float[Array, " features"]:
    if posterior.deferred is None:
        return posterior.mean
    return posterior.mean + matvec(posterior.root, posterior.deferred.shift)


def _applied(state: tuple[Total, Array, Deferred]) -> tuple[Total, Array, Deferred]:
    mean, root, deferred = state
    moved = matmul(root, jnp.column_stack([deferred.left, deferred.shift]))  # one pass over it
    nothing = jax.tree.map(jnp.zeros_like, deferred)
    return mean.plus(moved[:, -1]), root - matmul(moved[:, :-1], deferred.right), nothing
