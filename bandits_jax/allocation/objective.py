"""The objective f = w·reward - (1 - w)·error of an allocation of pulls over the arms."""

import jax.numpy as jnp
from jaxtyping import Array, Float

from bandits_jax.core.totals import Total
from bandits_jax.errors import require_shape

Arms = Float[Array, " arms"]
Scalar = Float[Array, ""] | float


def require_arms(**arrays: Arms) -> None:
    """Each must have one entry for each arm."""
    arms = jnp.size(next(iter(arrays.values())))
    for name, array in arrays.items():
        require_shape(name, array, arms)


def average_reward(allocation: Arms, means: Arms) -> Float[Array, ""]:
    """rho = Σ λᵢ·μᵢ."""
    return (allocation * means).sum()


def estimation_error(allocation: Arms, stds: Arms) -> Float[Array, ""]:
    """epsilon = mean of σᵢ/√λᵢ. An arm without variance adds nothing, even if never pulled."""
    return (stds / jnp.sqrt(jnp.where(stds > 0, allocation, 1))).mean()


def objective(allocation: Arms, means: Arms, stds: Arms, w: Scalar) -> Float[Array, ""]:
    """The worth of an allocation, trading reward against estimation error. Differentiable.

    f = w·ρ - (1 - w)·ε, with the reward ρ = Σ λᵢ·μᵢ and the error ε = (1/K) Σ σᵢ/√λᵢ. An arm with
    σ = 0 adds no error, and at w = 1 the error counts as zero even where it is infinite.

    Args:
        allocation: [arms]: λ, each arm's share of the pulls.
        means: [arms]: μ.
        stds: [arms]: σ.
        w: The weight on reward, from 0 to 1.

    Examples:
        >>> half = jnp.array([0.5, 0.5])
        >>> print(f"{bj.objective(half, jnp.array([1.0, 3.0]), jnp.ones(2), w=0.5):.3f}")
        0.293
    """
    require_arms(allocation=allocation, means=means, stds=stds)
    ignored = (allocation == 0) & (w == 1)
    error = estimation_error(allocation, jnp.where(ignored, 0, stds))
    return w * average_reward(allocation, means) - (1 - w) * error


def concavity(stds: Arms, w: Scalar) -> Float[Array, ""]:
    """The constant α: `objective` is this strongly concave on the whole simplex.

    α = 3(1 - w)·min σ / (4K).

    Args:
        stds: [arms]: σ.
        w: The weight on reward.

    Examples:
        >>> print(f"{bj.concavity(jnp.array([2.0, 4.0, 8.0]), w=0.5):.2f}")
        0.25
    """
    require_arms(stds=stds)
    return 3 * (1 - w) * stds.min() / (4 * len(stds))


def smoothness(stds: Arms, w: Scalar, lambda_min: Scalar) -> Float[Array, ""]:
    """The constant β: `objective` is this smooth where every share is at least `lambda_min`.

    β = 3(1 - w)·max σ / (4K·lambda_min^(5/2)).

    Args:
        stds: [arms]: σ.
        w: The weight on reward.
        lambda_min: The least share, above 0.

    Examples:
        >>> print(f"{bj.smoothness(jnp.array([2.0, 4.0, 8.0]), w=0.5, lambda_min=0.25):.1f}")
        32.0
    """
    require_arms(stds=stds)
    return 3 * (1 - w) * stds.max() / (4 * len(stds) * jnp.asarray(lambda_min) ** 2.5)


def ranking_errors(
    estimates: Total, means: Total, luck: Arms
) -> tuple[Float[Array, ""], Float[Array, ""]]:
    """The DCG lost by ranking the arms on `estimates`, and their mean displacement (RankErr).

    Arms with equal means may stand in any order among themselves at no cost. Arms with equal
    estimates are ranked by `luck`.
    """

    def falling(x: Total) -> list[Arms]:
        return [-jnp.asarray(x.lost), -x.value]

    order = jnp.lexsort([luck, *falling(estimates)])
    ranked, ideal = means.value[order], -jnp.sort(-means.value)
    places = jnp.arange(len(ranked))
    rightful = jnp.argsort(jnp.lexsort([key[order] for key in falling(means)]))
    return ((ideal - ranked) / jnp.log(places + 2.0)).sum(), jnp.abs(rightful - places).mean()
