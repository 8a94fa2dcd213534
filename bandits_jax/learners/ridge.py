"""Ridge regression of the centred reward on the advice."""

from jaxtyping import Array, Float, Int

from bandits_jax.core.protocol import Learner, Problem, Round
from bandits_jax.errors import require
from bandits_jax.learners import posterior
from bandits_jax.learners.features import feature_count, features_of
from bandits_jax.learners.posterior import Posterior, Prediction


class RidgeLearner(Learner):
    """Everything of a linear learner but `act`: subclasses choose how to explore."""

    ridge: float = 10.0

    def check(self, problem: Problem) -> None:
        require(self.ridge > 0, "ridge", self.ridge, "above 0")

    def init(self, problem: Problem) -> Posterior:
        return posterior.ridge_prior(feature_count(problem), self.ridge, problem.steps)

    def predict(self, state: Posterior, round: Round) -> Prediction:
        return posterior.predict(state, features_of(round))

    def update(
        self,
        state: Posterior,
        round: Round,
        memo: Prediction,
        arm: Int[Array, ""],
        reward: Float[Array, ""],
    ) -> Posterior:
        error = reward - round.problem.reward_centre - memo.means[arm]
        return posterior.observe(state, memo.spreads[arm], error)

    def expert_weights(self, state: Posterior, problem: Problem) -> Float[Array, " experts"]:
        """The regression weight of each expert's advice, given that of the others."""
        return posterior.weights(state)[: problem.experts]
