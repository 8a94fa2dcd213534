"""A Kalman filter that keeps only the variances of its weights, so a step costs their number."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float

from bandits_jax.backend import stored, sum_last


class Diagonal(NamedTuple):
    """One filter in each row."""

    means: Float[Array, "filters features"]
    variances: Float[Array, "filters features"]

    @classmethod
    def prior(cls, filters: int, variances: Float[Array, " features"]) -> "Diagonal":
        return cls(jnp.zeros((filters, len(variances))), jnp.tile(variances, (filters, 1)))

    def observe(
        self,
        x: Float[Array, "#filters features"],
        errors: Float[Array, " #filters"],
    ) -> "Diagonal":
        """After a target at `x` exceeded each filter's prediction by its error."""
        covariances = self.variances * x
        gains = covariances / stored(sum_last(covariances * x) + 1)[:, None]
        return Diagonal(self.means + gains * errors[:, None], self.variances - gains * covariances)
