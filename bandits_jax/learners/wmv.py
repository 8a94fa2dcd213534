"""The weighted majority vote (Abels et al., equation 4)."""

import jax.numpy as jnp
from jaxtyping import Array, Float

from bandits_jax.backend import sum_rows
from bandits_jax.core.policies import greedy
from bandits_jax.core.protocol import Learner, Round


class WMV(Learner):
    """The weighted majority vote: play the arm with the largest Σ logit(c)·(advice - neutral).

    Without confidence c, the weights are equal. It does not learn.

    Examples:
        >>> problem, advice = bj.Problem(arms=2, experts=2, steps=100), [[1.0, 0.0], [0.4, 0.6]]
        >>> bj.WMV().act((), bj.Round.of(problem, advice), ())[0].tolist()
        [1.0, 0.0]
        >>> bj.WMV().act((), bj.Round.of(problem, advice, confidence=[0.5, 0.9]), ())[0].tolist()
        [0.0, 1.0]

    References:
        Abels et al., *Dealing with Expert Bias in Collective Decision-Making*, equation 4.
    """

    def act(self, state: tuple, round: Round, noise: tuple) -> tuple[Float[Array, " arms"], None]:
        votes = round.centred
        if round.confidence is not None:
            confidence = jnp.clip(round.confidence, 1e-6, 1 - 1e-6)
            votes = votes * jnp.log(confidence / (1 - confidence))
        return greedy(sum_rows(votes)), None
