"""Weights that last: three regressions side by side, averaged by their evidence.

The first takes the experts to be alike, the second to form two camps, and the third lets each
differ. They share small corrections for each expert on each arm.
"""

import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, ArrayLike, Float, Int

from bandits_jax.backend import stored, sum_last, sum_rows
from bandits_jax.core.protocol import Problem, Round
from bandits_jax.learners import posterior
from bandits_jax.learners.features import Features
from bandits_jax.learners.pooled.diagonal import Diagonal
from bandits_jax.learners.posterior import Posterior, Prediction

# The log prior odds of the three.
PRIOR = (0.0, 0.0, -1.7)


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
    regressions: tuple[Posterior, ...]
    """Over the experts' weights, then those of the vote, the intercept and the contrast."""
    residuals: Float[Array, "models arms"]
    """What each regression has left unexplained on each arm, summed."""
    precisions: Float[Array, "models arms"]
    evidence: Float[Array, " models"]
    by_arm: Diagonal
    disagreement: Float[Array, " experts"]
    """Points along the first principal component of the advice less the vote."""


class Forecast(NamedTuple):
    predictions: tuple[Prediction, ...]
    means: Float[Array, "models arms"]
    variances: Float[Array, "models arms"]
    mean: Float[Array, " arms"]
    variance: Float[Array, " arms"]


def init(priors: Priors, problem: Problem) -> Lasting:
    experts = problem.experts

    def regression(each: Any, contrast: Any) -> Posterior:
        shared = jnp.array([priors.vote, priors.intercept, contrast])
        root = jnp.diag(jnp.sqrt(jnp.concatenate([jnp.full(experts, each), shared])))
        return posterior.prior(
            jnp.zeros(experts + 3).at[experts].set(priors.vote_mean), root, problem.steps
        )

    nothing = jnp.zeros((len(PRIOR), problem.arms))
    return Lasting(
        tuple(map(regression, priors.experts, priors.contrast)),
        residuals=nothing,
        precisions=nothing + 1 / jnp.array(priors.arms)[:, None],
        evidence=jnp.array(PRIOR),
        by_arm=Diagonal.prior(problem.arms, jnp.full(experts, priors.expert_on_arm, float)),
        disagreement=jnp.zeros(experts),
    )


def forecast(state: Lasting, round: Round) -> Forecast:
    vote, _, contrast = _vote_and_contrast(state, round)
    shared = jnp.stack([vote, jnp.ones_like(vote), contrast / math.sqrt(round.problem.rows)])
    ids = round.ids
    ids = None if ids is None else jnp.concatenate([ids, round.problem.experts + jnp.arange(3)])
    features = Features(jnp.concatenate([round.centred, shared]), ids)
    predictions = tuple(posterior.predict(model, features) for model in state.regressions)
    corrections = sum_rows(round.gather(state.by_arm.means.T), round.centred)
    means = jnp.stack([x.means for x in predictions]) + state.residuals / state.precisions
    means += corrections[None]
    variances = jnp.stack([x.variances for x in predictions]) + 1 / state.precisions
    shares = jax.nn.softmax(state.evidence)[:, None]
    return Forecast(
        predictions, means, variances, sum_rows(shares, means), sum_rows(shares, variances)
    )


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
    expected = forecast(state, round)
    errors, widths = target - expected.means[:, arm], 1 + expected.variances[:, arm]
    evidence = state.evidence - (errors**2 / widths / noise + jnp.log(widths)) / 2 * evidence_rate
    pulled = jnp.arange(round.problem.arms) == arm
    on_arm = pulled[:, None] * round.by_expert(round.centred[:, arm])[None]
    _, dissent, contrast = _vote_and_contrast(state, round)
    # The faint term starts it off, in a way that does not depend on how the experts are numbered.
    along = contrast + 1e-3 * pulled
    return Lasting(
        tuple(
            posterior.observe(model, prediction.spreads[arm], error)
            for model, prediction, error in zip(
                state.regressions, expected.predictions, errors, strict=True
            )
        ),
        state.residuals + pulled[None] * (errors[:, None] + state.residuals / state.precisions),
        state.precisions + pulled[None],
        evidence - evidence.max(),
        state.by_arm.observe(on_arm, target - expected.mean[arm][None], 1 + expected.variance[arm]),
        # A running power iteration, in which later rounds count for more.
        round.add(state.disagreement * count / (count + 1), sum_last(dissent * along[None])),
    )


def expert_weights(
    state: Lasting, problem: Problem, answers: Float[Array, ""]
) -> Float[Array, " experts"]:
    """With their shares of the vote and the contrast, in a round of this many `answers`."""
    weights = jnp.stack([posterior.weights(model) for model in state.regressions])
    mean = sum_rows(jax.nn.softmax(state.evidence)[:, None], weights)
    contrast = mean[-1] * _direction(state) / math.sqrt(problem.rows)
    return mean[:-3] + mean[-3] / answers + contrast + state.by_arm.means.mean(0)


def _vote_and_contrast(state: Lasting, round: Round) -> tuple[Array, Array, Array]:
    """The mean advice, each row's departure from it, and their sum along the main disagreement."""
    vote = sum_rows(round.centred) / jnp.maximum(round.present.sum(), 1)
    dissent = (round.centred - vote[None]) * round.present[:, None]
    return vote, dissent, sum_rows(round.gather(_direction(state))[:, None], dissent)


def _direction(state: Lasting) -> Float[Array, " experts"]:
    return stored(state.disagreement * lax.rsqrt(sum_last(state.disagreement**2) + 1e-12))
