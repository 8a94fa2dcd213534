"""LinUCB on the experts' advice (Abels et al., Algorithm 2)."""

from typing import Any

import jax.numpy as jnp
from jaxtyping import Array, Float

from bandits_jax.core.policies import greedy
from bandits_jax.core.protocol import Problem, Round
from bandits_jax.errors import require
from bandits_jax.learners.ridge import RidgeLearner


class MetaCMAB(RidgeLearner):
    """LinUCB on the experts' advice: play the arm with the largest θ·x + exploration·√(xᵀA⁻¹x).

    θ and A are those of `Ridge`, on `RidgeLearner`'s features x. All arms share them.

    Attributes:
        ridge: The precision of the prior on each weight.
        exploration: The weight on the standard deviation.

    Examples:
        >>> learner, problem = bj.MetaCMAB(), bj.Problem(arms=2, experts=1, steps=100)
        >>> round = bj.Round.of(problem, [[0.0, 0.6]])  # bold advice has most to teach
        >>> learner.act(learner.init(problem), round, ())[0].tolist()
        [1.0, 0.0]

    References:
        Abels et al., *Dealing with Expert Bias in Collective Decision-Making*, Algorithm 2.
    """

    exploration: float = 1.0

    def check(self, problem: Problem) -> None:
        super().check(problem)
        require(self.exploration >= 0, "exploration", self.exploration, "at least 0")

    def act(self, state: Any, round: Round, noise: tuple) -> tuple[Float[Array, " arms"], None]:
        prediction = self.predict(state, round)
        widths = jnp.sqrt(prediction.variances)
        return greedy(prediction.means + self.exploration * widths), None
