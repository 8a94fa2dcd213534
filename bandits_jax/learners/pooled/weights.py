"""A regression on each expert's advice and on a few features that all experts share."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float, Int

from bandits_jax.backend import matvec, sum_of_outer, sum_rows
from bandits_jax.core.protocol import Problem, Round
from bandits_jax.learners import posterior
from bandits_jax.learners.features import Features
from bandits_jax.learners.posterior import Posterior, Prediction

# A crowd has more experts than this, of whom at most this share answer a round.
LARGEST_PANEL, MOST_ANSWERING = 256, 0.25
Shared = Float[Array, "shared arms"]
Moments = tuple[Float[Array, " arms"], Float[Array, " arms"]]
"""Each arm's mean and variance."""


class Exact(NamedTuple):
    joint: Posterior
    """Over the experts' weights, and then the shared ones."""

    def predict(self, round: Round, shared: Shared) -> Moments:
        prediction = self._prediction(round, shared)
        return prediction.means, prediction.variances

    def observe(
        self, round: Round, shared: Shared, arm: Int[Array, ""], error: Float[Array, ""]
    ) -> "Exact":
        spread = self._prediction(round, shared).spreads[arm]
        return Exact(posterior.observe(self.joint, spread, error))

    def weights(self) -> Float[Array, " features"]:
        return posterior.weights(self.joint)

    def _prediction(self, round: Round, shared: Shared) -> Prediction:
        ids = round.ids
        if ids is not None:
            ids = jnp.concatenate([ids, round.problem.experts + jnp.arange(len(shared))])
        return posterior.predict(
            self.joint, Features(jnp.concatenate([round.centred, shared]), ids)
        )


class Crowd(NamedTuple):
    """Given the shared weights θ, each expert's is taken to be independent: N(b + a·θ, d).

    Experts seldom meet twice in a crowd, so little is lost, and a step costs only its answers.
    """

    shared: Posterior
    experts: Float[Array, "experts columns"]
    """Each expert's d, b and a."""

    def predict(self, round: Round, shared: Shared) -> Moments:
        own, doubt, features = self._given_shared(round, shared)
        prediction = posterior.predict(self.shared, features)
        return own + prediction.means, doubt + prediction.variances

    def observe(
        self, round: Round, shared: Shared, arm: Int[Array, ""], error: Float[Array, ""]
    ) -> "Crowd":
        _, doubt, features = self._given_shared(round, shared)
        prediction, noise = posterior.predict(self.shared, features), 1 + doubt[arm]
        covariances = round.gather(self.experts)[:, 0] * round.centred[:, arm]
        misses = jnp.append(error + prediction.means[arm], -features.values[:, arm])
        changes = jnp.column_stack([-(covariances**2), jnp.outer(covariances, misses)]) / noise
        scale = lax.rsqrt(noise)
        return Crowd(
            posterior.observe(self.shared, scale * prediction.spreads[arm], scale * error),
            round.add(self.experts, changes),
        )

    def weights(self) -> Float[Array, " features"]:
        shared = posterior.weights(self.shared)
        return jnp.append(self.experts[:, 1] + matvec(self.experts[:, 2:], shared), shared)

    def _given_shared(self, round: Round, shared: Shared) -> tuple[Array, Array, Features]:
        """The mean at θ = 0, the variance at any θ, and the features by which θ moves the mean."""
        rows = round.gather(self.experts)
        sums = sum_of_outer(rows[:, 1:], round.centred)
        return sums[0], sum_rows(rows[:, :1], round.centred**2), Features(shared + sums[1:], None)


Weights = Exact | Crowd


def prior(
    problem: Problem, each: Any, means: Float[Array, " shared"], variances: Float[Array, " shared"]
) -> Weights:
    """Each expert's weight has the mean 0 and the variance `each`."""
    experts = problem.experts
    if experts > LARGEST_PANEL and problem.rows <= MOST_ANSWERING * experts:
        shared = posterior.prior(means, jnp.diag(jnp.sqrt(variances)), problem.steps)
        return Crowd(shared, jnp.zeros((experts, 2 + len(means))).at[:, 0].set(each))
    root = jnp.diag(jnp.sqrt(jnp.append(jnp.full(experts, each), variances)))
    return Exact(posterior.prior(jnp.append(jnp.zeros(experts), means), root, problem.steps))
