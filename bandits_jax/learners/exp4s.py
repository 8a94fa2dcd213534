"""EXP4 with a fixed share of the weight spread over all experts."""

import math

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from bandits_jax.core.protocol import Problem, Round
from bandits_jax.errors import require
from bandits_jax.learners.exponential import ExponentialWeights, Weights, adaptive_rate


class Exp4S(ExponentialWeights):
    """Play Σ wᵢπᵢ over the greedy policies, with weights that are drawn back to uniform.

    A reward multiplies wᵢ by exp(η·πᵢ(a)(r - m)/(p(a) + γ)); after normalising, w ← (1 - μ)w + μ/N.
    Here γ = ½√(2 ln N/(KT)) and η = √(μ ln(N/μ)/K).

    Attributes:
        decay: μ. At 0, η is that of `Exp4IX`.

    Examples:
        >>> bj.check_learner(bj.Exp4S())

    References:
        The code `axelabels/CDM_NONSTAT`.
    """

    decay: float = 0.05

    def check(self, problem: Problem) -> None:
        require(0 <= self.decay <= 1, "decay", self.decay, "from 0 to 1")

    def update(
        self,
        state: Weights,
        round: Round,
        memo: Float[Array, " arms"],
        arm: Int[Array, ""],
        reward: Float[Array, ""],
    ) -> Weights:
        problem, decay = round.problem, self.decay
        arms, experts = problem.arms, problem.experts
        gamma = math.sqrt(2 * math.log(experts) / (arms * problem.steps)) / 2
        adaptive, disagreement = adaptive_rate(state, round)
        fading = decay * jnp.log(experts / jnp.maximum(decay, 1e-30)) / arms
        rate = jnp.where(decay > 0, jnp.sqrt(fading), adaptive)
        gains = round.policies[:, arm] * (reward - problem.reward_centre) / (memo[arm] + gamma)
        log = round.credit(state.log, rate * gains)
        total = jax.nn.logsumexp(log.value)
        shared = jnp.log((1 - decay) * jnp.exp(log.value - total) + decay / experts)
        return Weights(log.plus(jnp.where(decay > 0, shared - log.value, -total)), disagreement)
