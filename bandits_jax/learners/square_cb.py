"""meta-CMAB by inverse-gap weighting (SquareCB), over any online regression model."""

import math
from typing import Any, Protocol

from jaxtyping import Array, Float, Int

from bandits_jax.core.policies import inverse_gaps
from bandits_jax.core.protocol import Learner, Problem, Round
from bandits_jax.errors import require
from bandits_jax.learners.ridge import RidgeLearner


class Model(Protocol):
    """A learner with `predict` in place of `act`. Its result has `.means`, and `update` gets it."""

    def check(self, problem: Problem) -> None: ...
    def init(self, problem: Problem) -> Any: ...
    def predict(self, state: Any, round: Round) -> Any: ...
    def update(self, state: Any, round: Round, memo: Any, arm: Array, reward: Array) -> Any: ...
    def expert_weights(self, state: Any, problem: Problem) -> Array | None: ...


class SquareCB(Learner):
    """Inverse-gap weighting: each arm but the best gets 1/(K + γ·gap), and the best the rest.

    An arm's gap is how far its predicted reward lies below the best one.

    Attributes:
        model: Predicts the rewards: a `RidgeLearner`, `Logistic` or `Neural`.
        greed: γ is this times √(KT / (8(1 + ln T))).

    Examples:
        >>> learner, problem = bj.SquareCB(greed=10.0), bj.Problem(arms=2, experts=1, steps=100)
        >>> state, round = learner.init(problem), bj.Round.of(problem, [[0.0, 1.0]])
        >>> state = learner.update(state, round, None, jnp.array(1), jnp.array(1.0))
        >>> [f"{p:.1f}" for p in learner.act(state, round, ())[0]]
        ['0.4', '0.6']
    """

    model: Model = RidgeLearner()
    greed: float = 100.0

    def check(self, problem: Problem) -> None:
        self.model.check(problem)
        require(self.greed >= 0, "greed", self.greed, "at least 0")

    def init(self, problem: Problem) -> Any:
        return self.model.init(problem)

    def act(self, state: Any, round: Round, noise: tuple) -> tuple[Float[Array, " arms"], None]:
        arms, steps = round.problem.arms, round.problem.steps
        prediction = self.model.predict(state, round)
        gamma = self.greed * math.sqrt(arms * steps / (8 * (1 + math.log(steps))))
        return inverse_gaps(prediction.means, gamma), None

    def update(
        self, state: Any, round: Round, memo: Any, arm: Int[Array, ""], reward: Float[Array, ""]
    ) -> Any:
        return self.model.update(state, round, self.model.predict(state, round), arm, reward)

    def expert_weights(self, state: Any, problem: Problem) -> Float[Array, " experts"] | None:
        return self.model.expert_weights(state, problem)
