"""meta-CMAB that forgets, alone and as a bank of three."""

from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from bandits_jax.core.protocol import Problem, Round
from bandits_jax.learners.features import Features, scaled_advice
from bandits_jax.learners.meta_cmab import MetaCMAB
from bandits_jax.learners.regression import ForgettingRidge, Sums

DECAYS = (0.5, 0.05, 0.005)


class ForgettingCMAB(MetaCMAB):
    """meta-CMAB on a `ForgettingRidge`, with the features (advice - neutral)/√N and no intercept.

    Attributes:
        decay: The share of the past that each reward wipes out.

    Examples:
        >>> bj.check_learner(bj.ForgettingCMAB(decay=0.1))

    References:
        The code `axelabels/CDM_NONSTAT`.
    """

    ridge: float = 1.0
    decay: float = 0.05

    @property
    def regression(self) -> ForgettingRidge:
        return ForgettingRidge(self.ridge, self.decay)

    def features(self, round: Round) -> Features:
        return scaled_advice(round)

    def expert_weights(self, state: Any, problem: Problem) -> Float[Array, " experts"]:
        return self.regression.weights(state)


def fresh_models(problem: Problem) -> Sums:
    """The state of one such regression for each of `DECAYS`, stacked."""
    return _each(lambda model: model.init(problem.experts, problem.steps))


def predict_all(models: Sums, round: Round) -> tuple[Float[Array, "models arms"], ...]:
    """Each model's means and standard deviations."""

    def predict(model: ForgettingRidge, state: Sums) -> tuple[Array, Array]:
        prediction = model.predict(state, scaled_advice(round))
        return prediction.means, jnp.sqrt(prediction.variances)

    return _each(predict, models)


def learn_all(
    models: Sums,
    round: Round,
    arm: Int[Array, ""],
    reward: Float[Array, ""],
    weights: Float[Array, " models"],
) -> Sums:
    def learn(model: ForgettingRidge, state: Sums, weight: Array) -> Sums:
        target = reward - round.problem.reward_centre
        return model.learn(state, scaled_advice(round), arm, target, weight)

    return _each(learn, models, weights)


def _each(function: Any, *stacked: Any) -> Any:
    def at_decay(decay: Any, *own: Any) -> Any:
        return function(ForgettingRidge(ForgettingCMAB.ridge, decay), *own)

    return jax.vmap(at_decay)(jnp.array(DECAYS), *stacked)
