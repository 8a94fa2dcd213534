"""Stacking three rates of forgetting by a regression on their values."""

import math
from typing import NamedTuple

from jaxtyping import Array, Float, Int

from bandits_jax.core.policies import first_best, greedy
from bandits_jax.core.protocol import Decided, Learner, Problem, Round
from bandits_jax.learners.forgetting_cmab import fresh_models, learn_all, predict_all
from bandits_jax.learners.posterior import Posterior
from bandits_jax.learners.regression import Ridge, Sums

TOP = Ridge(1.0)


class Stack(NamedTuple):
    models: Sums
    top: Posterior


class Corval(Learner):
    """Three `ForgettingCMAB` models, with decays ½, 0.05 and 0.005, feed a ridge regression ω.

    With z the models' means over √3, model j proposes πⱼ, greedy on ω·z + σⱼ. It plays the proposal
    of the largest ω, and model j learns with the weight πⱼ(a)/p(a).

    Examples:
        >>> bj.check_learner(bj.Corval())

    References:
        The code `axelabels/CDM_NONSTAT`.
    """

    def init(self, problem: Problem) -> Stack:
        return Stack(fresh_models(problem), TOP.init(3, problem.steps))

    def act(
        self, state: Stack, round: Round, noise: tuple
    ) -> tuple[Float[Array, " arms"], Decided]:
        means, widths = predict_all(state.models, round)
        features = means / math.sqrt(3)
        proposals = greedy(TOP.predict(state.top, features).means[None] + widths)
        probabilities = proposals[first_best(TOP.weights(state.top))]
        return probabilities, Decided((features, proposals, probabilities))

    def update(
        self,
        state: Stack,
        round: Round,
        memo: Decided,
        arm: Int[Array, ""],
        reward: Float[Array, ""],
    ) -> Stack:
        features, proposals, probabilities = memo.value
        return Stack(
            learn_all(state.models, round, arm, reward, proposals[:, arm] / probabilities[arm]),
            TOP.learn(state.top, features, arm, reward - round.problem.reward_centre),
        )
