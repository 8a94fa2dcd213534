"""Choosing among three rates of forgetting by mirror descent with a log barrier."""

import math
from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from bandits_jax.backend import stored
from bandits_jax.core.policies import greedy, race, race_noise
from bandits_jax.core.protocol import Decided, Learner, Problem, Round
from bandits_jax.learners.forgetting_cmab import fresh_models, learn_all, predict_all
from bandits_jax.learners.regression import Sums

NEWTON_PASSES = 5
Models = Float[Array, " models"]


class Master(NamedTuple):
    models: Sums
    shares: Models
    rates: Models
    bounds: Models
    """A model's rate rises when its inverse chance of being followed passes this."""


class Corral(Learner):
    """Follow one of three `ForgettingCMAB`s, with decays ½, 0.05 and 0.005, drawn by its share q.

    The followed model has the loss ℓ = (1 - r)/q and learns with the weight 1/q; the others only
    decay. Then q ← 1/(1/q + η(ℓ - ν)), with ν such that the shares sum to 1.

    Examples:
        >>> bj.check_learner(bj.Corral())

    References:
        The code `axelabels/CDM_NONSTAT`.
    """

    def init(self, problem: Problem) -> Master:
        ones = jnp.ones(3)
        return Master(fresh_models(problem), ones / 3, ones / math.sqrt(problem.steps), 6 * ones)

    def noise(self, key: PRNGKeyArray, problem: Problem) -> Models:
        return race_noise(key, 3)

    def act(
        self, state: Master, round: Round, noise: Models
    ) -> tuple[Float[Array, " arms"], Decided]:
        chances = _smoothed(state.shares, round.problem)
        followed = race(chances, noise)
        means, widths = predict_all(state.models, round)
        return greedy((means + widths)[followed]), Decided((followed, chances[followed]))

    def update(
        self,
        state: Master,
        round: Round,
        memo: Decided,
        arm: Int[Array, ""],
        reward: Float[Array, ""],
    ) -> Master:
        problem, followed = round.problem, jnp.arange(3) == memo.value[0]
        shares = _descend(state.shares, state.rates, followed * (1 - reward) / memo.value[1])
        inverses = 1 / _smoothed(shares, problem)
        passed = inverses > state.bounds
        return Master(
            learn_all(state.models, round, arm, reward, followed * inverses),
            shares,
            state.rates * jnp.where(passed, math.exp(1 / math.log(max(problem.steps, 2))), 1),
            jnp.where(passed, 2 * inverses, state.bounds),
        )


def _smoothed(shares: Models, problem: Problem) -> Models:
    return (1 - 1 / problem.steps) * shares + 1 / (3 * problem.steps)


def _descend(shares: Models, rates: Models, losses: Models) -> Models:
    """Newton's method on 1/Σq, which is concave in ν, from the ν at which one share is 1."""
    inverses = 1 / shares + rates * losses
    level = ((inverses - 1) / rates).min()
    for _ in range(NEWTON_PASSES):
        shares = stored(1 / jnp.maximum(inverses - rates * level, 1))
        total = shares.sum()
        level -= total * (total - 1) / (rates * shares**2).sum()
    shares = 1 / jnp.maximum(inverses - rates * level, 1)
    return shares / shares.sum()
