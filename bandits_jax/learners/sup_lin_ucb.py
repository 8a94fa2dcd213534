"""LinUCB in levels of ever fewer arms (SupLinUCB)."""

import math

import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from bandits_jax.core.policies import greedy
from bandits_jax.core.protocol import Decided, Learner, Problem, Round
from bandits_jax.learners.features import scaled_advice
from bandits_jax.learners.posterior import Posterior
from bandits_jax.learners.regression import Ridge

REGRESSION = Ridge(1.0)
DEAD = -1e30
Levels = tuple[Posterior, ...]


class SupLinUCB(Learner):
    """Narrow the arms down through max(1, ⌊log₂√K⌋) levels, each with its own ridge regression.

    At level l it plays the living arm with the largest σ, if that exceeds 2⁻ˡ. Otherwise the arms
    within 0.1·2⁻ˡ of the best mean live on, and after the last level it plays the best. Every level
    visited learns. Unlike the authors' code, it never plays a dead arm.

    Examples:
        >>> bj.check_learner(bj.SupLinUCB())

    References:
        The code `axelabels/CDM_BIAS`.
    """

    def init(self, problem: Problem) -> Levels:
        levels = max(1, int(math.log2(problem.arms) / 2))
        return (REGRESSION.init(problem.experts + 1, problem.steps),) * levels

    def act(
        self, state: Levels, round: Round, noise: tuple
    ) -> tuple[Float[Array, " arms"], Decided]:
        living, scores = jnp.ones(round.problem.arms, bool), jnp.zeros(round.problem.arms)
        undecided, visited = jnp.array(True), []
        for level, model in enumerate(state, 1):
            prediction = REGRESSION.predict(model, scaled_advice(round, intercept=True))
            means = jnp.where(living, prediction.means, DEAD)
            widths = jnp.where(living, jnp.sqrt(prediction.variances), DEAD)
            explores = widths.max() > 2.0**-level
            scores = jnp.where(undecided, jnp.where(explores, widths, means), scores)
            visited.append(undecided)
            undecided, living = undecided & ~explores, means >= means.max() - 0.1 * 2.0**-level
        return greedy(scores), Decided(visited)

    def update(
        self,
        state: Levels,
        round: Round,
        memo: Decided,
        arm: Int[Array, ""],
        reward: Float[Array, ""],
    ) -> Levels:
        features, target = (
            scaled_advice(round, intercept=True),
            reward - round.problem.reward_centre,
        )
        return tuple(
            REGRESSION.learn(model, features, arm, target, visited.astype(float))
            for model, visited in zip(state, memo.value, strict=True)
        )
