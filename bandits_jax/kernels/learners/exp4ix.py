"""EXP4 with implicit exploration and an adaptive rate."""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from bandits_jax.kernels.learners.exponential import NO_WEIGHT, mix
from bandits_jax.kernels.protocol import Learner, Problem, Round


class Weights(NamedTuple):
    log: Float[Array, " experts"]
    disagreement: Float[Array, ""]
    """1 + the running sum of Σₖ maxₙ policy, which sets the rate."""


class Exp4IX(Learner):
    """Softmax weights over the greedy policies, charged the loss (1 - r)/(p + gamma)."""

    def init(self, problem: Problem) -> Weights:
        return Weights(jnp.zeros(problem.experts), jnp.ones(()))

    def act(
        self, state: Weights, round: Round, noise: tuple
    ) -> tuple[Float[Array, " arms"], Float[Array, " arms"]]:
        probabilities = mix(round, round.gather(state.log)[:, None])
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
        disagreement = state.disagreement + (round.policies * round.present[:, None]).max(0).sum()
        rate = jnp.sqrt(math.log(problem.experts) / disagreement)
        losses = rate * round.policies[:, arm] * (1 - reward) / (memo[arm] + gamma)
        # Those present keep their total weight, or absence would be the way to the top.
        before = jnp.where(round.present, round.gather(state.log), NO_WEIGHT)
        refund = jax.nn.logsumexp(before) - jax.nn.logsumexp(before - losses)
        return Weights(round.add(state.log, refund - losses), disagreement)

    def expert_weights(self, state: Weights, problem: Problem) -> Float[Array, " experts"]:
        return jax.nn.softmax(state.log)
