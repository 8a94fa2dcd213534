"""The objective f = w·reward - (1 - w)·error of an allocation of pulls over the arms."""

import jax.numpy as jnp
from jaxtyping import Array, Float

Arms = Float[Array, " arms"]
Scalar = Float[Array, ""] | float


def average_reward(allocation: Arms, means: Arms) -> Float[Array, ""]:
    """rho = Σ λᵢ·μᵢ."""
    return (allocation * means).sum()


def estimation_error(allocation: Arms, stds: Arms) -> Float[Array, ""]:
    """epsilon = mean of σᵢ/√λᵢ. An arm without variance adds nothing, even if never pulled."""
    return (stds / jnp.sqrt(jnp.where(stds > 0, allocation, 1))).mean()


def objective(allocation: Arms, means: Arms, stds: Arms, w: Scalar) -> Float[Array, ""]:
    """w·rho - (1 - w)·epsilon; at w = 1 the error counts as zero even where it is infinite.

    >>> half = jnp.array([0.5, 0.5])
    >>> round(float(objective(half, jnp.array([1.0, 3.0]), jnp.array([1.0, 1.0]), 0.5)), 4)
    0.2929
    """
    ignored = (allocation == 0) & (w == 1)
    error = estimation_error(allocation, jnp.where(ignored, 0, stds))
    return w * average_reward(allocation, means) - (1 - w) * error


def concavity(stds: Arms, w: Scalar) -> Float[Array, ""]:
    """alpha: the objective is this strongly concave on the whole simplex."""
    return 3 * (1 - w) * stds.min() / (4 * len(stds))


def smoothness(stds: Arms, w: Scalar, lambda_min: Scalar) -> Float[Array, ""]:
    """beta: the objective is this smooth where every share is at least `lambda_min` > 0."""
    return 3 * (1 - w) * stds.max() / (4 * len(stds) * jnp.asarray(lambda_min) ** 2.5)


def ranking_errors(estimates: Arms, means: Arms) -> tuple[Float[Array, ""], Float[Array, ""]]:
    """The DCG lost by ranking the arms on `estimates`, and their mean displacement (RankErr).

    Arms with equal means may stand in any order among themselves at no cost.
    """
    ranked, ideal = means[jnp.argsort(-estimates)], -jnp.sort(-means)
    places = jnp.arange(len(means))
    rightful = jnp.argsort(jnp.argsort(-ranked))
    return ((ideal - ranked) / jnp.log(places + 2.0)).sum(), jnp.abs(rightful - places).mean()
