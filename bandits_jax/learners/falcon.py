"""Inverse-gap weighting on a regression that is refitted in epochs (FALCON)."""

import functools
import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from bandits_jax.core.policies import inverse_gaps
from bandits_jax.core.protocol import Learner, Problem, Round
from bandits_jax.errors import require
from bandits_jax.learners.features import scaled_advice
from bandits_jax.learners.posterior import Posterior
from bandits_jax.learners.regression import Ridge

REGRESSION = Ridge(1.0)


class Epoch(NamedTuple):
    weights: Float[Array, " experts"]
    """Fitted to the last epoch."""
    gamma: Float[Array, ""]
    fit: Posterior
    """To this epoch so far."""
    rewards: Int[Array, ""]


class Falcon(Learner):
    """Give each arm but the best 1/(K + γ·gap), by a ridge fit to the last epoch's n rewards alone.

    The first two choices are uniform, and epoch j ≥ 2 starts after 2^(j - 1) rewards. In it,
    γ = e^β·√(Kn/(8(N + ln(13j²/δ)))) with δ = ln T/T.

    Attributes:
        beta: β. The authors' 20 makes it greedy.

    Examples:
        >>> bj.check_learner(bj.Falcon(beta=5.0))

    References:
        The code `axelabels/CDM_BIAS`.
    """

    beta: float = 20.0

    def check(self, problem: Problem) -> None:
        require(abs(self.beta) <= 50, "beta", self.beta, "from -50 to 50")

    def init(self, problem: Problem) -> Epoch:
        fit = REGRESSION.init(problem.experts, problem.steps)
        return Epoch(jnp.zeros(problem.experts), jnp.zeros(()), fit, jnp.zeros((), int))

    def act(self, state: Epoch, round: Round, noise: tuple) -> tuple[Float[Array, " arms"], None]:
        return inverse_gaps(scaled_advice(round).weigh(state.weights), state.gamma), None

    def update(
        self, state: Epoch, round: Round, memo: None, arm: Int[Array, ""], reward: Float[Array, ""]
    ) -> Epoch:
        problem, count = round.problem, state.rewards + 1
        fit = REGRESSION.learn(state.fit, scaled_advice(round), arm, reward - problem.reward_centre)
        epoch, last = jnp.log(count) / math.log(2) + 1, jnp.maximum(count / 2, 2)
        delta = math.log(max(problem.steps, 2)) / problem.steps
        doubt = 8 * (problem.experts + jnp.log(13 * epoch**2 / delta))
        gamma = jnp.exp(self.beta) * jnp.sqrt(problem.arms * last / doubt)
        refitted = Epoch(REGRESSION.weights(fit), gamma, self.init(problem).fit, count)
        ends = (count >= 2) & ((count & (count - 1)) == 0)
        going_on = state._replace(fit=fit, rewards=count)
        return jax.tree.map(functools.partial(jnp.where, ends), refitted, going_on)

    def expert_weights(self, state: Epoch, problem: Problem) -> Float[Array, " experts"]:
        return state.weights
