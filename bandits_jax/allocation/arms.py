"""Reward distributions.

A reward is drawn as its deviation from the arm's mean, in the arm's own unit. Float32 then keeps
its digits however far the means lie apart, and however small the noise is.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, UInt32

from bandits_jax.allocation.intervals import Binary
from bandits_jax.allocation.objective import Arms
from bandits_jax.core.draws import uniform_from
from bandits_jax.core.totals import Total


class GaussianArms(NamedTuple):
    """Arms whose rewards are normal: arm i pays N(μᵢ, σᵢ²).

    Attributes:
        means: [arms]: μ.
        stds: [arms]: σ.

    Examples:
        >>> arms = bj.GaussianArms(means=jnp.array([1.0, 2.0]), stds=jnp.array([1.0, 8.0]))
        >>> [f"{x:.2f}" for x in bj.optimal_allocation(*arms, w=0.0)]
        ['0.20', '0.80']
    """

    means: Arms
    stds: Arms

    @property
    def units(self) -> Arms:
        return self.stds

    def noise(self, bits: UInt32[Array, " steps"]) -> Float[Array, " steps"]:
        return 2**0.5 * jax.lax.erf_inv(2 * uniform_from(bits) - 1)

    def deviation(self, arm: Int[Array, ""], noise: Float[Array, ""]) -> Float[Array, ""]:
        return noise


class BernoulliArms(NamedTuple):
    """Arms that pay 1 or 0. Their `stds` are √(μ(1 - μ)).

    Attributes:
        means: [arms]: μ, the chance that each pays 1.

    Examples:
        >>> [f"{x:.2f}" for x in bj.BernoulliArms(jnp.array([0.5, 0.9])).stds]
        ['0.50', '0.30']
    """

    means: Arms

    @property
    def stds(self) -> Arms:
        return jnp.sqrt(self.means * (1 - self.means))

    @property
    def units(self) -> float:
        return 1.0

    def noise(self, bits: UInt32[Array, " steps"]) -> Float[Array, " steps"]:
        return uniform_from(bits)

    def deviation(self, arm: Int[Array, ""], noise: Float[Array, ""]) -> Float[Array, ""]:
        return (noise < self.means[arm]) - self.means[arm]


class ResampledArms(NamedTuple):
    """Arm k draws with replacement from `counts[k]` deviations, which start at `starts[k]`.

    `means` and `units` are round numbers near the true ones, so whole outcomes stay whole.
    """

    means: Arms
    stds: Arms
    units: Arms
    deviations: Float[Array, " rows"]
    starts: Int[Array, " arms"]
    counts: Int[Array, " arms"]

    def noise(self, bits: UInt32[Array, " steps"]) -> Int[Array, " steps"]:
        return (bits >> 1).astype(int)

    def deviation(self, arm: Int[Array, ""], noise: Int[Array, ""]) -> Float[Array, ""]:
        return self.deviations[self.starts[arm] + noise % self.counts[arm]]


AnyArms = GaussianArms | BernoulliArms | ResampledArms


class Exact(NamedTuple):
    """The arms' moments with the digits that float32 would round off them."""

    means: Total
    """The true means, less an offset that measured rewards then lack too."""
    stds: Arms
    anchors: Total
    """What the arms' deviations are from, less any one offset."""
    shifts: Arms | float = 0.0
    """How far each anchor lies above its arm's true mean."""
    binary: Binary | None = None
    """The only two outcomes, if there are but two, less the anchors' offset."""

    @classmethod
    def of(cls, arms: AnyArms) -> "Exact":
        means = Total.of(arms.means)
        binary = Binary(0.0, 1.0) if isinstance(arms, BernoulliArms) else None
        return cls(means, arms.stds, means, binary=binary)
