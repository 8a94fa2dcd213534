"""EXP4 with implicit exploration and an adaptive rate."""

import math

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from bandits_jax.core.protocol import Round
from bandits_jax.learners.exponential import (
    NO_WEIGHT,
    ExponentialWeights,
    Weights,
    adaptive_rate,
)


class Exp4IX(ExponentialWeights):
    """EXP4 with implicit exploration: softmax weights over the experts' greedy policies.

    After the reward r of an arm of probability p, an expert whose policy gave that arm π loses
    η·π·(1 - r)/(p + γ) of log weight. Here γ = ½√(2 ln(N + 1)/(KT)), and the rate adapts:
    η = √(ln N/(1 + D)), where D sums each arm's largest π over all arms and the rounds so far. The
    experts present keep their total weight. There is no random expert.

    Examples:
        >>> learner, problem = bj.Exp4IX(), bj.Problem(arms=2, experts=4, steps=100)
        >>> round = bj.Round.of(problem, [[0.9, 0.1], [0.2, 0.8], [0.4, 0.6], [0.0, 1.0]])
        >>> [f"{p:.2f}" for p in learner.act(learner.init(problem), round, ())[0]]
        ['0.25', '0.75']
    """

    def update(
        self,
        state: Weights,
        round: Round,
        memo: Float[Array, " arms"],
        arm: Int[Array, ""],
        reward: Float[Array, ""],
    ) -> Weights:
        problem = round.problem
        gamma = math.sqrt(2 * math.log(problem.experts + 1) / (problem.arms * problem.steps)) / 2
        rate, disagreement = adaptive_rate(state, round)
        losses = rate * round.policies[:, arm] * (1 - reward) / (memo[arm] + gamma)
        # Those present keep their total weight, or absence would be the way to the top.
        before = jnp.where(round.present, round.gather(state.log.value), NO_WEIGHT)
        refund = jax.nn.logsumexp(before) - jax.nn.logsumexp(before - losses)
        return Weights(round.credit(state.log, refund - losses), disagreement)
