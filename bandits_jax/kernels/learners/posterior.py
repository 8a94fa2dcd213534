"""Online ridge regression in Potter's square-root form, which stays accurate in float32.

The covariance is root·rootᵀ, so no variance can turn negative. Each observation multiplies the
root by (I - shrink·z·zᵀ). For wide models those factors are collected and applied together as
matrix products, so a step reads only the rows of the experts who answered.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float, Int

from bandits_jax.kernels.learners.features import Features
from bandits_jax.kernels.numerics import matmul
from bandits_jax.kernels.sums import LONGEST_WRITTEN_OUT, matvec, sum_last, sum_of_outer, sum_rows

DEFER_ABOVE = 96
DEFERRED_STEPS = 32


class Deferred(NamedTuple):
    """Updates not yet applied: the true root is root·(I - left·right), the mean + root·shift."""

    left: Float[Array, "features steps"]
    right: Float[Array, "steps features"]
    shift: Float[Array, " features"]
    filled: Int[Array, ""]


class Posterior(NamedTuple):
    mean: Float[Array, " features"]
    root: Float[Array, "features features"]
    deferred: Deferred | None


class Prediction(NamedTuple):
    means: Float[Array, " arms"]
    spreads: Float[Array, "arms features"]
    """Each arm's features times the root: a row's length is its standard deviation."""

    @property
    def variances(self) -> Float[Array, " arms"]:
        if self.spreads.shape[1] > LONGEST_WRITTEN_OUT:
            return sum_last(self.spreads**2)
        return sum_rows(self.spreads.T, self.spreads.T)


def prior(mean: Float[Array, " features"], root: Float[Array, "features features"]) -> Posterior:
    if len(mean) <= DEFER_ABOVE:
        return Posterior(mean, root, None)
    factors = jnp.zeros((DEFERRED_STEPS, len(mean)))
    return Posterior(mean, root, Deferred(factors.T, factors, jnp.zeros_like(mean), jnp.int32(0)))


def ridge_prior(features: int, ridge: float) -> Posterior:
    return prior(jnp.zeros(features), jnp.eye(features) / jnp.sqrt(ridge))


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
    mean, root, deferred = posterior
    if deferred is None:
        direction = matvec(root, spread)
        return Posterior(
            mean + gain * error * direction, root - jnp.outer(shrink * direction, spread), None
        )
    direction = spread - matvec(deferred.left, matvec(deferred.right, spread))
    deferred = Deferred(
        lax.dynamic_update_index_in_dim(deferred.left, shrink * direction, deferred.filled, 1),
        lax.dynamic_update_index_in_dim(deferred.right, spread, deferred.filled, 0),
        deferred.shift + gain * error * direction,
        deferred.filled + 1,
    )
    # A loop of at most one turn updates the root in place; `cond` would copy it at every step.
    return lax.while_loop(_is_full, _apply_deferred, Posterior(mean, root, deferred))


def weights(posterior: Posterior) -> Float[Array, " features"]:
    if posterior.deferred is None:
        return posterior.mean
    return posterior.mean + matvec(posterior.root, posterior.deferred.shift)


def _is_full(posterior: Posterior) -> Array:
    assert posterior.deferred is not None
    return posterior.deferred.filled == DEFERRED_STEPS


def _apply_deferred(posterior: Posterior) -> Posterior:
    assert posterior.deferred is not None
    left, right, shift, _ = posterior.deferred
    moved = matmul(posterior.root, jnp.column_stack([left, shift]))  # one pass over the root
    return prior(posterior.mean + moved[:, -1], posterior.root - matmul(moved[:, :-1], right))
