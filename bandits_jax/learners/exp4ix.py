"""EXP4 with implicit exploration and an adaptive rate."""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from bandits_jax.core.protocol import Learner, Problem, Round
from bandits_jax.core.totals import Total
from bandits_jax.learners.exponential import NO_WEIGHT, mix


class Weights(NamedTuple):
    log: Total
    disagreement: Total
    """1 + the running sum of Σₖ maxₙ policy, which sets the rate."""


class Exp4IX(Learner):
    """Softmax weights over the greedy policies, charged the loss (1 - r)/(p + gamma)."""

    def init(self, problem: Problem) -> Weights:
        return Weights(
            *(Total.of(x, problem.steps) for x in (jnp.zeros(problem.experts), jnp.ones(())))
        )

    def act(
        self, state: Weights, round: Round, noise: tuple
    ) -> tuple[Float[Array, " arms"], Float[Array, " arms"]]:
        probabilities = mix(round, round.gather(state.log.value)[:, None])
        return probabilities, probabilities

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
        disagreement = state.disagreement.plus(
            (round.policies * round.present[:, None]).max(0).sum()
        )
        rate = jnp.sqrt(math.log(problem.experts) / disagreement.value)
        losses = rate * round.policies[:, arm] * (1 - reward) / (memo[arm] + gamma)
        # Those present keep their total weight, or absence would be the way to the top.
        before = jnp.where(round.present, round.gather(state.log.value), NO_WEIGHT)
        refund = jax.nn.logsumexp(before) - jax.nn.logsumexp(before - losses)
        return Weights(round.credit(state.log, refund - losses), disagreement)

    def expert_weights(self, state: Weights, problem: Problem) -> Float[Array, " experts"]:
        return jax.nn.softmax(state.log.value)
