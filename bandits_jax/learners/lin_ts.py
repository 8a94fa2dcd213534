"""meta-CMAB by Thompson sampling."""

from typing import Any

import jax
from jaxtyping import Array, Float, PRNGKeyArray

from bandits_jax.core.policies import greedy
from bandits_jax.core.protocol import Problem, Round
from bandits_jax.errors import require
from bandits_jax.learners.ridge import RidgeLearner


class LinTS(RidgeLearner):
    """meta-CMAB by Thompson sampling: play greedily on weights drawn from N(θ, spread²·A⁻¹).

    θ and A are those of `Ridge`, on `RidgeLearner`'s features.

    Attributes:
        ridge: The precision of the prior on each weight.
        spread: The factor on the posterior's standard deviation.

    Examples:
        >>> learner, problem = bj.LinTS(), bj.Problem(arms=2, experts=1, steps=100)
        >>> state, round = learner.init(problem), bj.Round.of(problem, [[0.2, 0.9]])
        >>> noise = jnp.array([-1.0, 0.0])  # draws a negative weight for the expert
        >>> learner.act(state, round, noise)[0].tolist()
        [1.0, 0.0]
    """

    spread: float = 0.3

    def check(self, problem: Problem) -> None:
        super().check(problem)
        require(self.spread >= 0, "spread", self.spread, "at least 0")

    def noise(self, key: PRNGKeyArray, problem: Problem) -> Float[Array, " features"]:
        return jax.random.normal(key, (self.feature_count(problem),))

    def act(
        self, state: Any, round: Round, noise: Float[Array, " features"]
    ) -> tuple[Float[Array, " arms"], None]:
        prediction = self.predict(state, round)
        offsets = (prediction.spreads * noise[None]).sum(1)
        return greedy(prediction.means + self.spread * offsets), None
