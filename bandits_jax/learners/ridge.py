"""The greedy linear learner, from which the others differ in how they explore."""

from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from bandits_jax.core.policies import greedy
from bandits_jax.core.protocol import Learner, Problem, Round
from bandits_jax.learners.features import Features, as_features, features_of
from bandits_jax.learners.posterior import Prediction
from bandits_jax.learners.regression import Ridge


class RidgeLearner(Learner):
    """Play the arm with the largest θ·x, where θ regresses the centred reward on features x.

    It is made of three parts, and a subclass replaces any of them: `features`, `regression`, and
    the rule in `act`, which explores on what `predict` gives. It is also a model for `SquareCB`.

    Attributes:
        ridge: The precision of the prior on each weight.

    Examples:
        >>> class Forgetful(bj.MetaCMAB):
        ...     decay: float = 0.05
        ...
        ...     @property
        ...     def regression(self):
        ...         return bj.ForgettingRidge(self.ridge, self.decay)
        >>> bj.check_learner(Forgetful())
    """

    ridge: float = 10.0

    @property
    def regression(self) -> Any:
        """A `Ridge`, or anything with its methods."""
        return Ridge(self.ridge)

    def features(self, round: Round) -> Float[Array, "features arms"] | Features:
        """A column for each arm: centred advice, centred confidence if that varies, and 1."""
        return features_of(round)

    def feature_count(self, problem: Problem) -> int:
        def one_each() -> Array:
            found = as_features(self.features(Round.blank(problem)))
            return jnp.zeros(found.total or len(found.values))

        return len(jax.eval_shape(one_each))

    def check(self, problem: Problem) -> None:
        self.regression.check(problem)

    def init(self, problem: Problem) -> Any:
        return self.regression.init(self.feature_count(problem), problem.steps)

    def predict(self, state: Any, round: Round) -> Prediction:
        """Each arm's centred reward, as `means` and `variances`."""
        return self.regression.predict(state, self.features(round))

    def act(self, state: Any, round: Round, noise: Any) -> tuple[Float[Array, " arms"], Any]:
        return greedy(self.predict(state, round).means), None

    def update(
        self, state: Any, round: Round, memo: Any, arm: Int[Array, ""], reward: Float[Array, ""]
    ) -> Any:
        target = reward - round.problem.reward_centre
        return self.regression.learn(state, self.features(round), arm, target)

    def expert_weights(self, state: Any, problem: Problem) -> Float[Array, " experts"] | None:
        """The weight of each expert's advice given the others'; None with other features."""
        usual = type(self).features is RidgeLearner.features
        return self.regression.weights(state)[: problem.experts] if usual else None
