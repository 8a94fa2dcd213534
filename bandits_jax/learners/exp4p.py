"""EXP4.P with confidence as a prior (Abels et al., Algorithm 3)."""

import math

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from bandits_jax.core.protocol import Learner, Problem, Round
from bandits_jax.core.totals import Total
from bandits_jax.errors import require
from bandits_jax.learners.exponential import mix


class Exp4P(Learner):
    """EXP4.P: exponential weights over the experts' greedy policies and a random expert.

    After the reward r, the log weight of an expert with the policy π grows by
    η·Σₖ πₖ·(r·[k was pulled] + b)/max(pₖ, 10⁻⁶), where p holds the arms' probabilities,
    η = ½√(ln(N + 1)/(KT)) and b = √(ln((N + 1)/δ)/(KT)).

    The state holds log weights relative to the random expert's, who is always present. An absent
    expert therefore keeps its standing.

    Attributes:
        delta: δ, the failure probability of the regret bound; smaller values explore more.
        confidence_weight: M: confidence c adds η·M·(c - ½) to a log weight, for that round.
        p_min: The least probability of any arm, as in Beygelzimer et al.

    Examples:
        >>> learner, problem = bj.Exp4P(), bj.Problem(arms=2, experts=1, steps=100)
        >>> round = bj.Round.of(problem, [[0.2, 0.9]])  # half the weight is the random expert's
        >>> [f"{p:.2f}" for p in learner.act(learner.init(problem), round, ())[0]]
        ['0.25', '0.75']

    References:
        Abels et al., *Dealing with Expert Bias in Collective Decision-Making*, Algorithm 3.
    """

    delta: float = 0.1
    confidence_weight: float = 100.0
    p_min: float = 0.0

    def check(self, problem: Problem) -> None:
        weight = self.confidence_weight
        require(0 < self.delta <= 1, "delta", self.delta, "above 0 and at most 1")
        require(weight >= 0, "confidence_weight", weight, "at least 0")
        require(0 <= self.p_min <= 1 / problem.arms, "p_min", self.p_min, "from 0 to 1/arms")

    def init(self, problem: Problem) -> Total:
        return Total.of(jnp.zeros(problem.experts), problem.steps)

    def act(
        self, state: Total, round: Round, noise: tuple
    ) -> tuple[Float[Array, " arms"], Float[Array, " arms"]]:
        log_weights = round.gather(state.value)[:, None]
        if round.confidence is not None:
            log_weights += _rate(round.problem) * self.confidence_weight * (round.confidence - 0.5)
        mixed = mix(round, log_weights, 0.0)
        if log_weights.shape[1] > 1:
            mixed /= mixed.sum()
        probabilities = jnp.maximum(1 - len(mixed) * self.p_min, 0) * mixed + self.p_min
        return probabilities, probabilities

    def update(
        self,
        state: Total,
        round: Round,
        memo: Float[Array, " arms"],
        arm: Int[Array, ""],
        reward: Float[Array, ""],
    ) -> Total:
        problem = round.problem
        bonus = jnp.sqrt(
            jnp.log((problem.experts + 1) / self.delta) / (problem.arms * problem.steps)
        )
        estimates = (reward * (jnp.arange(problem.arms) == arm) + bonus) / jnp.maximum(memo, 1e-6)
        gains = (round.policies * estimates[None]).sum(1) - estimates.mean()
        return round.credit(state, _rate(problem) * gains)

    def expert_weights(self, state: Total, problem: Problem) -> Float[Array, " experts"]:
        """Each expert's share of the weight, the random expert left out."""
        return jax.nn.softmax(state.value)


def _rate(problem: Problem) -> float:
    return math.sqrt(math.log(problem.experts + 1) / (problem.arms * problem.steps)) / 2
