"""The weighted majority vote (Abels et al., equation 4)."""

import jax.numpy as jnp
from jaxtyping import Array, Float

from bandits_jax.backend import sum_rows
from bandits_jax.core.policies import greedy
from bandits_jax.core.protocol import Learner, Round


class WMV(Learner):
    """Play the arm with the largest Σ logit(c)·(advice - neutral); equal weights without c."""

    def act(self, state: tuple, round: Round, noise: tuple) -> tuple[Float[Array, " arms"], None]:
        votes = round.centred
        if round.confidence is not None:
            confidence = jnp.clip(round.confidence, 1e-6, 1 - 1e-6)
            votes = votes * jnp.log(confidence / (1 - confidence))
        return greedy(sum_rows(votes)), None
