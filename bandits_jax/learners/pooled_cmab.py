"""A linear learner that starts from the vote, and learns when and where to depart from it."""

import dataclasses
import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from bandits_jax.backend import stored, sum_last, sum_rows
from bandits_jax.core.policies import greedy
from bandits_jax.core.protocol import Learner, Problem, Round
from bandits_jax.core.totals import Total
from bandits_jax.errors import require
from bandits_jax.learners.pooled import lasting, local, moving

# The variances of experts' weights are stated for this many answers to a round, and fall as a
# power of the actual number: each expert matters less in a crowd.
PANEL = 4
ALIKE_POWER, VARIED_POWER, CHANGING_POWER = 1.0, 0.6, 0.6
# The reward noise starts as if this many steps had shown this variance.
NOISE_STEPS, NOISE_VARIANCE = 10.0, 0.2
# Each moving model's log prior odds against the lasting ones, and those of all grids together.
MOVING_ODDS, LOCAL_ODDS = -5.0, 3.0
# A model's lead over the lasting ones fades, and has a floor, so that it can always come back.
LEAD_KEPT, LEAST_LEAD = 0.998, -10.0


class Belief(NamedTuple):
    lasting: lasting.Lasting
    moving: moving.Moving
    local: local.Cells | None
    leads: Float[Array, " rivals"]
    """How much better than the lasting models each moving model and each grid has predicted."""
    noise: Total
    rewards: Float[Array, ""]
    answers: Total


class PooledCMAB(Learner):
    """Average models whose weights on the experts last, move with time, or depend on the context.

    Each counts by how well it has predicted the rewards. The arm with the largest mean +
    exploration·σ is played. [Its page](pooled-cmab.md) has the models. Variances are of the priors,
    in units of the reward noise, and those of experts' weights are for four answers to a round.

    Attributes:
        vote_weight: The prior mean of the weight on the mean advice.
        vote_variance: Its variance.
        intercept_variance: That of the intercept.
        alike_expert_variance: That of each expert's own weight, if the experts are alike.
        varied_expert_variance: The same, if they differ.
        alike_arm_variance: That of each arm's offset, if the arms are alike.
        varied_arm_variance: The same, if they differ.
        evidence_rate: 1 is Bayesian averaging of the lasting models; less keeps all in play longer.
        exploration: The weight on the standard deviation σ.
        contrast_variance: That of the weight on the experts' main disagreement.
        expert_on_arm_variance: That of each expert's correction on each arm.
        moving_variance: That of a weight which moves with time.
        local_variance: That of a weight in one cell of the context.
        switch_rate: The log odds that a moving or local model gains for each noise variance of
            squared error that it saves.

    Examples:
        >>> world, learners = bj.Drifting(steps=300), {"ours": bj.PooledCMAB(), "vote": bj.WMV()}
        >>> reward = jax.jit(bj.simulate_world)(jax.random.key(0), world, learners).reward
        >>> bool(reward[0] > reward[1] + 0.1)
        True
    """

    vote_weight: float = 0.3
    vote_variance: float = 4.5
    intercept_variance: float = 0.01
    alike_expert_variance: float = 0.08
    varied_expert_variance: float = 0.4
    alike_arm_variance: float = 0.002
    varied_arm_variance: float = 0.04
    evidence_rate: float = 1.0
    exploration: float = 0.45
    contrast_variance: float = 4.0
    expert_on_arm_variance: float = 0.06
    moving_variance: float = 1.4
    local_variance: float = 1.0
    switch_rate: float = 0.6

    def check(self, problem: Problem) -> None:
        for name, value in dataclasses.asdict(self).items():
            if name.endswith("variance"):
                require(value > 0, name, value, "above 0")
            elif name != "vote_weight":
                require(value >= 0, name, value, "at least 0")

    def init(self, problem: Problem) -> Belief:
        crowding = PANEL / problem.rows
        alike = self.alike_expert_variance * crowding**ALIKE_POWER
        priors = lasting.Priors(
            self.vote_weight,
            self.vote_variance,
            self.intercept_variance,
            experts=(alike, alike, self.varied_expert_variance * crowding**VARIED_POWER),
            arms=(self.alike_arm_variance, self.alike_arm_variance, self.varied_arm_variance),
            contrast=(0.0, self.contrast_variance, 0.0),
            expert_on_arm=self.expert_on_arm_variance * crowding**ALIKE_POWER,
        )
        has_context = problem.context_shape is not None
        return Belief(
            lasting.init(priors, problem),
            moving.init(self._prior(self.moving_variance, problem)),
            local.init(problem, self._prior(self.local_variance, problem)) if has_context else None,
            leads=jnp.zeros(len(_prior_odds(problem))),
            noise=Total.of(jnp.full((), NOISE_VARIANCE, float), problem.steps),
            rewards=jnp.zeros(()),
            answers=Total.of(jnp.zeros(()), problem.steps),
        )

    def act(self, state: Belief, round: Round, noise: tuple) -> tuple[Float[Array, " arms"], None]:
        expected, shares = lasting.forecast(state.lasting, round), _shares(state, round.problem)
        weights = stored(sum_rows(shares[1:, None], _rivals_weights(state, round)))
        changing = sum_rows(round.gather(weights[:-1])[:, None], round.centred) + weights[-1]
        bonus = self.exploration * jnp.sqrt(expected.variance)
        return greedy(shares[0] * expected.mean + changing + bonus), None

    def update(
        self, state: Belief, round: Round, memo: None, arm: Int[Array, ""], reward: Float[Array, ""]
    ) -> Belief:
        problem, count = round.problem, state.rewards + 1
        target, expected = reward - problem.reward_centre, lasting.forecast(state.lasting, round)
        x = stored(jnp.append(round.by_expert(round.centred[:, arm]), 1.0))
        errors = stored(target - sum_last(_rivals_weights(state, round) * x[None]))
        missed = (target - expected.mean[arm]) ** 2

        shares = _shares(state, problem)
        surprise = shares[0] * missed / (1 + expected.variance[arm]) + sum_last(
            shares[1:] * errors**2
        )
        noise = state.noise.plus((surprise - state.noise.value) / (count + NOISE_STEPS))
        leads = LEAD_KEPT * state.leads + self.switch_rate * (missed - errors**2) / noise.value
        in_time, in_space = jnp.split(errors, [len(moving.KEPT)])
        return Belief(
            lasting.update(
                state.lasting, round, arm, target, self.evidence_rate, noise.value, count
            ),
            moving.update(state.moving, self._prior(self.moving_variance, problem), x, in_time),
            None if state.local is None else local.update(state.local, round, x, in_space),
            jnp.maximum(leads, LEAST_LEAD),
            noise,
            count,
            state.answers.plus(round.present.sum()),
        )

    def expert_weights(self, state: Belief, problem: Problem) -> Float[Array, " experts"]:
        """Each expert's weight now, in a typical round, and averaged over arms and contexts."""
        answers = jnp.maximum(state.answers.value / jnp.maximum(state.rewards, 1), 1)
        rows = [
            lasting.expert_weights(state.lasting, problem, answers)[None],
            state.moving.means[:, :-1],
        ]
        rows += [] if state.local is None else [local.mean_weights(state.local, problem)[:, :-1]]
        return sum_rows(_shares(state, problem)[:, None], jnp.concatenate(rows))

    def _prior(self, variance: Any, problem: Problem) -> Float[Array, " features"]:
        """The variances of a moving or local model's weights, and of its intercept."""
        each = variance * (PANEL / problem.rows) ** CHANGING_POWER
        return jnp.append(jnp.full(problem.experts, each, float), self.intercept_variance)


def _prior_odds(problem: Problem) -> list[float]:
    """Those of each moving model, then of each grid."""
    grids = 0 if problem.context_shape is None else len(local.grids_of(problem).sides)
    return [MOVING_ODDS] * len(moving.KEPT) + [LOCAL_ODDS - math.log(grids) for _ in range(grids)]


def _shares(state: Belief, problem: Problem) -> Float[Array, " models"]:
    """That of the lasting models, then those of their rivals."""
    odds = state.leads + jnp.array(_prior_odds(problem))
    return stored(jax.nn.softmax(jnp.concatenate([jnp.zeros(1), odds])))


def _rivals_weights(state: Belief, round: Round) -> Float[Array, "rivals features"]:
    if state.local is None:
        return state.moving.means
    return jnp.concatenate([state.moving.means, local.filters_at(state.local, round).means])
