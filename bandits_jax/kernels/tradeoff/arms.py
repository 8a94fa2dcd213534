"""Reward distributions. Means are stored less an offset, so that float32 keeps their gaps."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from bandits_jax.kernels.tradeoff.objective import Arms


class GaussianArms(NamedTuple):
    means: Arms
    stds: Arms

    def noise(self, key: PRNGKeyArray, steps: int) -> Float[Array, " steps"]:
        return jax.random.normal(key, (steps,))

    def reward(self, arm: Int[Array, ""], noise: Float[Array, ""]) -> Float[Array, ""]:
        return self.means[arm] + self.stds[arm] * noise


class BernoulliArms(NamedTuple):
    means: Arms

    @property
    def stds(self) -> Arms:
        return jnp.sqrt(self.means * (1 - self.means))

    def noise(self, key: PRNGKeyArray, steps: int) -> Float[Array, " steps"]:
        return jax.random.uniform(key, (steps,))

    def reward(self, arm: Int[Array, ""], noise: Float[Array, ""]) -> Float[Array, ""]:
        return (noise < self.means[arm]).astype(float)


class ResampledArms(NamedTuple):
    """Arm k draws with replacement from `counts[k]` outcomes, which start at `starts[k]`."""

    means: Arms
    stds: Arms
    outcomes: Float[Array, " rows"]
    starts: Int[Array, " arms"]
    counts: Int[Array, " arms"]

    def noise(self, key: PRNGKeyArray, steps: int) -> Int[Array, " steps"]:
        return jax.random.randint(key, (steps,), 0, 2**31 - 1)

    def reward(self, arm: Int[Array, ""], noise: Int[Array, ""]) -> Float[Array, ""]:
        return self.outcomes[self.starts[arm] + noise % self.counts[arm]]


AnyArms = GaussianArms | BernoulliArms | ResampledArms
