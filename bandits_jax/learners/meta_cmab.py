"""LinUCB on the experts' advice (Abels et al., Algorithm 2)."""

from typing import Any

import jax.numpy as jnp
from jaxtyping import Array, Float

from bandits_jax.core.policies import greedy
from bandits_jax.core.protocol import Problem, Round
from bandits_jax.errors import require
from bandits_jax.learners.ridge import RidgeLearner


class MetaCMAB(RidgeLearner):
    """Play the arm with the largest θ·y + exploration·√(yᵀA⁻¹y)."""

    exploration: float = 1.0

    def check(self, problem: Problem) -> None:
        super().check(problem)
        require(self.exploration >= 0, "exploration", self.exploration, "at least 0")

    def act(self, state: Any, round: Round, noise: tuple) -> tuple[Float[Array, " arms"], None]:
        prediction = self.predict(state, round)
        widths = jnp.sqrt(prediction.variances)
        return greedy(prediction.means + self.exploration * widths), None
