"""Weights that last: five models side by side, averaged by their evidence.

Three weigh each expert, and take the experts to be alike, to form two camps, or each to differ.
They share small corrections for each expert on each arm. Two more weigh only the vote, as it is
and with its camps balanced.
"""

import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float, Int

from bandits_jax.backend import stored, sum_last, sum_rows
from bandits_jax.core.protocol import Problem, Round
from bandits_jax.learners.pooled import weights
from bandits_jax.learners.pooled.camps import Camps
from bandits_jax.learners.pooled.diagonal import Diagonal

# The log prior odds of the five.
PRIOR = (0.0, 0.7, -2.1, -1.2, -0.7)
DETAILED = 3


class Priors(NamedTuple):
    """Variances, in units of the reward noise, bar the mean of the vote's weight."""

    vote_mean: Any
    vote: Any
    intercept: Any
    experts: tuple[Any, Any, Any]
    arms: tuple[Any, Any, Any]
    contrast: tuple[Any, Any, Any]
    expert_on_arm: Any


class Lasting(NamedTuple):
    regressions: tuple[weights.Weights, ...]
    """Their shared features are the vote, the intercept and the contrast."""
    residuals: Float[Array, "detailed arms"]
    """What each regression has left unexplained on each arm, summed."""
    precisions: Float[Array, "detailed arms"]
    corrections: Float[Array, "experts arms"]
    correction_variances: Float[Array, "experts arms"]
    votes: Diagonal
    """The weight on the vote, or on the balanced one, and an intercept."""
    evidence: Float[Array, " models"]
    camps: Camps


class Forecast(NamedTuple):
    means: Float[Array, "models arms"]
    variances: Float[Array, "models arms"]
    mean: Float[Array, " arms"]
    variance: Float[Array, " arms"]


def init(priors: Priors, problem: Problem) -> Lasting:
    means = jnp.array([priors.vote_mean, 0.0, 0.0])

    def regression(each: Any, contrast: Any) -> weights.Weights:
        return weights.prior(
            problem, each, means, jnp.array([priors.vote, priors.intercept, contrast])
        )

    nothing, by_arm = (
        jnp.zeros((DETAILED, problem.arms)),
        jnp.zeros((problem.experts, problem.arms)),
    )
    votes = Diagonal.prior(len(PRIOR) - DETAILED, jnp.array([priors.vote, priors.intercept]))
    return Lasting(
        tuple(map(regression, priors.experts, priors.contrast, strict=True)),
        residuals=nothing,
        precisions=nothing + 1 / jnp.array(priors.arms)[:, None],
        corrections=by_arm,
        correction_variances=by_arm + priors.expert_on_arm,
        votes=votes._replace(means=votes.means + means[None, :2]),
        evidence=jnp.array(PRIOR),
        camps=Camps.unknown(problem.experts),
    )


def forecast(state: Lasting, round: Round) -> Forecast:
    shared, votes = _features(state, round)
    predictions = (model.predict(round, shared) for model in state.regressions)
    means, variances = map(jnp.stack, zip(*predictions, strict=True))
    corrections = sum_rows(round.gather(state.corrections), round.centred)
    means += state.residuals / state.precisions + corrections[None]
    simple, doubts = state.votes
    means = jnp.concatenate([means, simple[:, :1] * votes + simple[:, 1:]])
    variances = jnp.concatenate(
        [variances + 1 / state.precisions, doubts[:, :1] * votes**2 + doubts[:, 1:]]
    )
    means, variances, shares = (
        stored(means),
        stored(variances),
        jax.nn.softmax(state.evidence)[:, None],
    )
    return Forecast(means, variances, sum_rows(shares, means), sum_rows(shares, variances))


def update(
    state: Lasting,
    round: Round,
    arm: Int[Array, ""],
    target: Float[Array, ""],
    evidence_rate: Float[ArrayLike, ""],
    noise: Float[Array, ""],
    count: Float[Array, ""],
) -> Lasting:
    """After the `count`-th reward, whose centred value is `target`."""
    expected, (shared, votes) = forecast(state, round), _features(state, round)
    errors, widths = target - expected.means[:, arm], 1 + expected.variances[:, arm]
    evidence = state.evidence - (errors**2 / widths / noise + jnp.log(widths)) / 2 * evidence_rate
    detailed, simple = jnp.split(errors, [DETAILED])
    pulled, x = (jnp.arange(round.problem.arms) == arm)[None], round.centred[:, arm]

    covariances = stored(round.gather(state.correction_variances)[:, arm] * x)
    gains = stored(covariances / (sum_last(covariances * x) + 1 + expected.variance[arm]))
    missed = sum_last(jax.nn.softmax(state.evidence[:DETAILED]) * detailed)
    return Lasting(
        tuple(
            model.observe(round, shared, arm, error)
            for model, error in zip(state.regressions, detailed, strict=True)
        ),
        state.residuals + pulled * (detailed[:, None] + state.residuals / state.precisions),
        state.precisions + pulled,
        round.add(state.corrections, pulled * (gains * missed)[:, None]),
        round.add(state.correction_variances, pulled * -(gains * covariances)[:, None]),
        state.votes.observe(jnp.stack([votes[:, arm], jnp.ones(len(votes))], 1), simple),
        evidence - evidence.max(),
        state.camps.after(round, arm, count),
    )


def expert_weights(
    state: Lasting, problem: Problem, answers: Float[Array, ""]
) -> Float[Array, " experts"]:
    """With their shares of the vote and the contrast, in a round of this many `answers`."""
    detailed, simple = jnp.split(jax.nn.softmax(state.evidence), [DETAILED])
    mean = sum_rows(detailed[:, None], jnp.stack([model.weights() for model in state.regressions]))
    on_votes, camps = simple * state.votes.means[:, 0], state.camps
    contrast = mean[-1] / math.sqrt(problem.rows) - on_votes[1] * camps.tilt
    own = mean[:-3] + detailed.sum() * state.corrections.mean(1)
    return (
        own
        + (mean[-3] + on_votes.sum()) / answers
        + contrast * camps.inverse_length * camps.disagreement
    )


def _features(state: Lasting, round: Round) -> tuple[weights.Shared, Float[Array, "2 arms"]]:
    """The shared ones of the regressions, and the two votes."""
    vote, _, contrast, balanced = state.camps.summary(round)
    shared = jnp.stack([vote, jnp.ones_like(vote), contrast / math.sqrt(round.problem.rows)])
    return shared, jnp.stack([vote, balanced])
