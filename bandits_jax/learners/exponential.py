"""Exponential weights over experts who may be absent, shared by the EXP4 family."""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float

from bandits_jax.backend import sum_rows
from bandits_jax.core.protocol import Learner, Problem, Round
from bandits_jax.core.totals import Total

# Finite, so that the uniform policy is left when nobody is present.
NO_WEIGHT = -1e30


class Weights(NamedTuple):
    log: Total
    disagreement: Total
    """1 + the running sum of Σₖ maxₙ policy, which sets the adaptive rate."""


class ExponentialWeights(Learner):
    """Play the softmax-weighted mean of the experts' greedy policies. Subclasses give `update`."""

    def init(self, problem: Problem) -> Weights:
        return Weights(
            *(Total.of(x, problem.steps) for x in (jnp.zeros(problem.experts), jnp.ones(())))
        )

    def act(
        self, state: Weights, round: Round, noise: tuple
    ) -> tuple[Float[Array, " arms"], Float[Array, " arms"]]:
        probabilities = mix(round, round.gather(state.log.value)[:, None])
        return probabilities, probabilities

    def expert_weights(self, state: Weights, problem: Problem) -> Float[Array, " experts"]:
        return jax.nn.softmax(state.log.value)


def adaptive_rate(state: Weights, round: Round) -> tuple[Float[Array, ""], Total]:
    """√(ln N/disagreement), and the disagreement with this round's added."""
    disagreement = state.disagreement.plus((round.policies * round.present[:, None]).max(0).sum())
    return jnp.sqrt(math.log(round.problem.experts) / disagreement.value), disagreement


def mix(
    round: Round,
    log_weights: Float[Array, "rows #arms"],
    uniform_log_weight: Float[ArrayLike, ""] = NO_WEIGHT,
) -> Float[Array, " arms"]:
    """The softmax-weighted mean of the present experts' greedy policies and the uniform one."""
    log_weights = jnp.where(round.present[:, None], log_weights, NO_WEIGHT)
    top = jnp.maximum(log_weights.max(0), uniform_log_weight)
    weights, uniform = jnp.exp(log_weights - top[None]), jnp.exp(uniform_log_weight - top)
    mixed = sum_rows(weights, round.policies) + uniform / round.problem.arms
    return mixed / (weights.sum(0) + uniform)
