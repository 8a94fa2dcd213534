"""meta-CMAB by Thompson sampling."""

from typing import Any

import jax
from jaxtyping import Array, Float, PRNGKeyArray

from bandits_jax.core.policies import greedy
from bandits_jax.core.protocol import Problem, Round
from bandits_jax.errors import require
from bandits_jax.learners.ridge import RidgeLearner


class LinTS(RidgeLearner):
    """Play greedily on weights drawn from the ridge posterior, its spread scaled by `spread`."""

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
