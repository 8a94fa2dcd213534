"""Exploring by a second policy that is drawn to the arms it seldom plays (Online Cover)."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from bandits_jax.backend import sum_of_outer, sum_rows
from bandits_jax.core.policies import greedy
from bandits_jax.core.protocol import Decided, Learner, Problem, Round
from bandits_jax.learners.features import scaled_advice
from bandits_jax.learners.posterior import Posterior
from bandits_jax.learners.regression import ForgettingRidge, Ridge, Sums

FIRST, SECOND = Ridge(1.0), ForgettingRidge(1.0, 0.0)


class Cover(NamedTuple):
    first: Posterior
    second: Sums
    rewards: Int[Array, ""]


class OnlineCover(Learner):
    """Play the mean p of two ridge regressions' greedy policies. The first learns as usual.

    With ε = 0.05·min(1, √(K/t)) and S(u) = ε + (1 - ε)u, the second learns every arm k, with the
    target 1{k = a}·(r - m)/S(pₖ) + 0.01ε/(K·S(π₂(k))). That follows the authors' code: the
    published algorithm takes the bonus from π₁ and smooths p.

    Examples:
        >>> bj.check_learner(bj.OnlineCover())

    References:
        The code `axelabels/CDM_BIAS`.
    """

    def init(self, problem: Problem) -> Cover:
        experts = problem.experts
        return Cover(
            FIRST.init(experts, problem.steps),
            SECOND.init(experts, problem.steps),
            jnp.zeros((), int),
        )

    def act(
        self, state: Cover, round: Round, noise: tuple
    ) -> tuple[Float[Array, " arms"], Decided]:
        features = scaled_advice(round)
        second = greedy(SECOND.predict(state.second, features).means)
        probabilities = (greedy(FIRST.predict(state.first, features).means) + second) / 2
        return probabilities, Decided((probabilities, second))

    def update(
        self,
        state: Cover,
        round: Round,
        memo: Decided,
        arm: Int[Array, ""],
        reward: Float[Array, ""],
    ) -> Cover:
        problem, features, count = round.problem, scaled_advice(round), state.rewards + 1
        target, floor = (
            reward - problem.reward_centre,
            0.05 * jnp.minimum(1, jnp.sqrt(problem.arms / count)),
        )
        played, second = (floor + (1 - floor) * x for x in memo.value)
        targets = (jnp.arange(problem.arms) == arm) * target / played + 0.01 * floor / (
            problem.arms * second
        )
        rows = features.in_full(problem.experts).T
        sums = state.second.plus(sum_of_outer(rows, rows), sum_rows(rows, targets[:, None]))
        return Cover(FIRST.learn(state.first, features, arm, target), sums, count)

    def expert_weights(self, state: Cover, problem: Problem) -> Float[Array, " experts"]:
        """Those of the first regression."""
        return FIRST.weights(state.first)
