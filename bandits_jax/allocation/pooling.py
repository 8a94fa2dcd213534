"""What the arms, taken together, say of each one. None of it depends on the unit or the offset."""

import jax.numpy as jnp
from jaxtyping import Array, Float

from bandits_jax.allocation.objective import Arms, Scalar
from bandits_jax.allocation.protocol import View


def pooled_skew(view: View) -> Float[Array, ""]:
    """The mean skewness of the arms whose outcomes vary, weighted by their outcomes."""
    weights = jnp.where(view.stds > 0, view.observed, 0)
    return (weights * view.skews).sum() / jnp.maximum(weights.sum(), 1)


def pooled_std(view: View) -> Float[Array, ""]:
    """The deviation within arms. While none varies, the gap between them stands in for it."""
    largest, freedom = view.stds.max(), jnp.maximum(view.observed - 1, 0)
    relative = view.stds / jnp.where(largest > 0, largest, 1)
    within = largest * jnp.sqrt((freedom * relative**2).sum() / jnp.maximum(freedom.sum(), 1))
    between = (view.centred.max() - view.centred.min()) / jnp.sqrt(view.observed.sum() + 1)
    return jnp.where(largest > 0, within, between)


def stds_with_surprises(view: View, surprises: Arms | float) -> Arms:
    """The deviations, as if an arm whose outcomes are all equal had had `surprises` others.

    Outcomes of two values, with deviation σ and skewness γ, lie σ·√(γ² + 4) apart.
    """
    share = surprises * (pooled_skew(view) ** 2 + 4) / jnp.maximum(view.observed, 1)
    return jnp.where(view.stds > 0, view.stds, pooled_std(view) * jnp.sqrt(jnp.minimum(share, 1)))


def shrunk(
    values: Arms, noises: Arms, prior_variance: Scalar, prior_weight: Scalar, chance: float = 1.0
) -> tuple[Arms, Arms]:
    """The posterior means and variances of normal values, seen with the variances `noises`.

    The variance between the true values is DerSimonian and Laird's estimate, averaged with
    `prior_variance`, which counts as `prior_weight` degrees of freedom. `chance` is the part of the
    scatter expected of equal values that is put down to noise.
    """
    weights = 1 / noises
    shares = weights / weights.sum()
    scatter = (weights * (values - (shares * values).sum()) ** 2).sum()
    excess = jnp.maximum(scatter - chance * (len(values) - 1), 0)
    information = (weights * (1 - shares)).sum()
    between = (excess + prior_weight) / (information + prior_weight / prior_variance)

    weights = 1 / (noises + between)
    centre, pull = (weights * values).sum() / weights.sum(), noises * weights
    return values + pull * (centre - values), pull * (between + pull / weights.sum())
