"""meta-CMAB fitted afresh to the past steps nearest in context."""

import dataclasses
from typing import NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float, Int

from bandits_jax.backend import matmul, sum_rows, with_part
from bandits_jax.core.policies import greedy
from bandits_jax.core.protocol import Learner, Problem, Round
from bandits_jax.core.totals import Total
from bandits_jax.errors import require
from bandits_jax.learners.features import feature_count, features_of
from bandits_jax.learners.local import (
    FLAT,
    context_of,
    coordinates,
    require_context,
)
from bandits_jax.learners.regression import ForgettingRidge, Sums

MOST_STEPS = 20_000


class History(NamedTuple):
    contexts: Float[Array, "steps coordinates"]
    rows: Float[Array, "steps features+1"]
    """The played arm's features, and its centred reward."""
    known: Int[Array, ""]


class NearestCMAB(Learner):
    """At each step, fit meta-CMAB to the max(1, ⌊share·t⌋) past steps nearest in context.

    It keeps the whole past, so its time grows with the square of the steps; sweeps allow 20,000.

    Attributes:
        share: The share of the past that counts as near.
        ridge: The precision of the prior on each weight.

    Examples:
        >>> bj.check_learner(bj.NearestCMAB(share=0.2))

    References:
        The code `axelabels/ExpertiseTrees`.
    """

    share: float = dataclasses.field(default=0.1, metadata={"static": True})
    ridge: float = FLAT.ridge

    def check(self, problem: Problem) -> None:
        require_context(problem)
        require(0 < self.share <= 1, "share", self.share, "above 0 and at most 1")
        require(self.ridge > 0, "ridge", self.ridge, "above 0")
        require(problem.steps <= MOST_STEPS, "steps", problem.steps, f"at most {MOST_STEPS}")

    def init(self, problem: Problem) -> History:
        widths = coordinates(problem), feature_count(problem) + 1
        contexts, rows = (jnp.zeros((problem.steps, x)) for x in widths)
        return History(contexts, rows, jnp.zeros((), int))

    def act(self, state: History, round: Round, noise: tuple) -> tuple[Float[Array, " arms"], None]:
        steps = len(state.rows)
        distances = sum_rows((state.contexts.T - context_of(round)[:, None]) ** 2)
        nearness = jnp.where(jnp.arange(steps) < state.known, -distances, -jnp.inf)
        nearest = lax.top_k(nearness, max(1, int(self.share * steps)))[1]
        wanted = jnp.maximum(1, jnp.floor(self.share * state.known + 1e-3))
        rows = state.rows[nearest] * (jnp.arange(len(nearest)) < wanted)[:, None]
        sums = matmul(rows.T, rows)
        fit = Sums(Total.of(sums[:-1, :-1], 1), Total.of(sums[:-1, -1], 1))
        prediction = ForgettingRidge(self.ridge, 0.0).predict(fit, features_of(round))
        return greedy(prediction.means + jnp.sqrt(prediction.variances)), None

    def update(
        self,
        state: History,
        round: Round,
        memo: None,
        arm: Int[Array, ""],
        reward: Float[Array, ""],
    ) -> History:
        features = features_of(round).in_full(feature_count(round.problem))[:, arm]
        row = jnp.append(features, reward - round.problem.reward_centre)
        return History(
            with_part(state.contexts, context_of(round), state.known),
            with_part(state.rows, row, state.known),
            state.known + 1,
        )
