"""A linear learner that starts from the vote and learns how far to depart from it.

An arm's reward is modelled as a shared weight on the mean advice, plus a weight for each expert,
plus an offset for the arm. Two models learn side by side: one takes experts and arms to be alike,
the other lets them differ. Their predictions are averaged by how well each has predicted so far.
"""

import dataclasses
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from bandits_jax.core.policies import greedy
from bandits_jax.core.protocol import Learner, Problem, Round
from bandits_jax.core.totals import Total
from bandits_jax.errors import require
from bandits_jax.learners import posterior
from bandits_jax.learners.features import Features
from bandits_jax.learners.posterior import Posterior, Prediction

# The variances of experts' weights are stated for this many answers to a round, and fall as a
# power of the actual number: each expert matters less in a crowd.
PANEL = 4
ALIKE_POWER, VARIED_POWER = 1.0, 0.6
# The reward noise starts as if this many steps had shown this variance.
NOISE_STEPS, NOISE_VARIANCE = 10.0, 0.2


class Belief(NamedTuple):
    regressions: tuple[Posterior, ...]
    """Over the experts' weights, then the shared weight and the intercept."""
    residuals: Float[Array, "models arms"]
    """What the regression has left unexplained on each arm, summed."""
    precisions: Float[Array, "models arms"]
    evidence: Float[Array, " models"]
    noise: Total
    steps: Float[Array, ""]
    answers: Total


class Forecast(NamedTuple):
    predictions: tuple[Prediction, ...]
    means: Float[Array, "models arms"]
    variances: Float[Array, "models arms"]


class PooledCMAB(Learner):
    """Variances are of the priors, in units of the reward noise."""

    vote_weight: float = 0.8
    """The prior mean of the shared weight."""
    vote_variance: float = 6.0
    intercept_variance: float = 0.05
    alike_expert_variance: float = 0.15
    varied_expert_variance: float = 1.0
    alike_arm_variance: float = 0.014
    varied_arm_variance: float = 0.04
    evidence_rate: float = 0.5
    """1 is Bayesian averaging; less keeps both models in play for longer."""
    exploration: float = 0.25

    def check(self, problem: Problem) -> None:
        for name, value in dataclasses.asdict(self).items():
            if name.endswith("variance"):
                require(value > 0, name, value, "above 0")
            elif name != "vote_weight":
                require(value >= 0, name, value, "at least 0")

    def init(self, problem: Problem) -> Belief:
        crowding = PANEL / problem.rows
        alike = self.alike_expert_variance * crowding**ALIKE_POWER
        varied = self.varied_expert_variance * crowding**VARIED_POWER

        def prior(expert_variance: float) -> Posterior:
            shared = jnp.array([self.vote_variance, self.intercept_variance])
            variances = jnp.concatenate([jnp.full(problem.experts, expert_variance), shared])
            mean = jnp.zeros(problem.experts + 2).at[-2].set(self.vote_weight)
            return posterior.prior(mean, jnp.diag(jnp.sqrt(variances)), problem.steps)

        arm_variances = jnp.array([[self.alike_arm_variance], [self.varied_arm_variance]])
        nothing = jnp.zeros((2, problem.arms))
        return Belief(
            (prior(alike), prior(varied)),
            residuals=nothing,
            precisions=nothing + 1 / arm_variances,
            evidence=jnp.zeros(2),
            noise=Total.of(jnp.full((), NOISE_VARIANCE, float), problem.steps),
            steps=jnp.zeros(()),
            answers=Total.of(jnp.zeros(()), problem.steps),
        )

    def act(self, state: Belief, round: Round, noise: tuple) -> tuple[Float[Array, " arms"], None]:
        _, means, variances = _forecast(state, round)
        shares = jax.nn.softmax(state.evidence)[:, None]
        bounds = (shares * means).sum(0) + self.exploration * jnp.sqrt((shares * variances).sum(0))
        return greedy(bounds), None

    def update(
        self, state: Belief, round: Round, memo: None, arm: Int[Array, ""], reward: Float[Array, ""]
    ) -> Belief:
        predictions, means, variances = _forecast(state, round)
        errors = reward - round.problem.reward_centre - means[:, arm]
        widths = 1 + variances[:, arm]
        surprises = errors**2 / widths
        steps = state.steps + 1
        expected = (jax.nn.softmax(state.evidence) * surprises).sum()
        noise = state.noise.plus((expected - state.noise.value) / (steps + NOISE_STEPS))
        misfits = (surprises / noise.value + jnp.log(widths)) / 2
        evidence = state.evidence - self.evidence_rate * misfits
        pulled = (jnp.arange(round.problem.arms) == arm)[None]
        return Belief(
            tuple(
                posterior.observe(model, prediction.spreads[arm], error)
                for model, prediction, error in zip(
                    state.regressions, predictions, errors, strict=True
                )
            ),
            state.residuals + pulled * (errors[:, None] + state.residuals / state.precisions),
            state.precisions + pulled,
            evidence - evidence.max(),
            noise,
            steps,
            state.answers.plus(round.present.sum()),
        )

    def expert_weights(self, state: Belief, problem: Problem) -> Float[Array, " experts"]:
        """Each expert's own weight plus their share of the shared one, in a typical round."""
        weights = jnp.stack([posterior.weights(model) for model in state.regressions])
        averaged = (jax.nn.softmax(state.evidence)[:, None] * weights).sum(0)
        return averaged[:-2] + averaged[-2] / jnp.maximum(state.answers.value / state.steps, 1)


def _forecast(state: Belief, round: Round) -> Forecast:
    features = _features(round)
    predictions = tuple(posterior.predict(model, features) for model in state.regressions)
    means = jnp.stack([x.means for x in predictions]) + state.residuals / state.precisions
    variances = jnp.stack([x.variances for x in predictions]) + 1 / state.precisions
    return Forecast(predictions, means, variances)


def _features(round: Round) -> Features:
    """Centred advice, its mean over those present, and an intercept."""
    vote = round.centred.sum(0, keepdims=True) / jnp.maximum(round.present.sum(), 1)
    values = jnp.concatenate([round.centred, vote, jnp.ones_like(vote)])
    if round.ids is None:
        return Features(values, None)
    return Features(values, jnp.concatenate([round.ids, round.problem.experts + jnp.arange(2)]))
