"""A wrapper that lets a learner who follows experts also follow their opposites."""

import dataclasses
from typing import Any

import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from bandits_jax.core.protocol import Learner, Problem, Round


class Inverted(Learner):
    """Show a learner every expert, and an opposite with advice 1 - ξ and confidence 1 - c.

    Attributes:
        learner: The learner, who meets 2N experts: first the N, then their opposites.

    Examples:
        >>> learner, problem = bj.Inverted(bj.Exp4IX()), bj.Problem(arms=2, experts=1, steps=100)
        >>> round = bj.Round.of(problem, [[0.2, 0.9]])
        >>> [f"{p:.2f}" for p in learner.act(learner.init(problem), round, ())[0]]
        ['0.50', '0.50']
    """

    learner: Learner

    def check(self, problem: Problem) -> None:
        self.learner.check(_doubled_problem(problem))

    def init(self, problem: Problem) -> Any:
        return self.learner.init(_doubled_problem(problem))

    def noise(self, key: PRNGKeyArray, problem: Problem) -> Any:
        return self.learner.noise(key, _doubled_problem(problem))

    def act(self, state: Any, round: Round, noise: Any) -> tuple[Float[Array, " arms"], Any]:
        return self.learner.act(state, _doubled_round(round), noise)

    def update(
        self, state: Any, round: Round, memo: Any, arm: Int[Array, ""], reward: Float[Array, ""]
    ) -> Any:
        return self.learner.update(state, _doubled_round(round), memo, arm, reward)

    def expert_weights(self, state: Any, problem: Problem) -> Float[Array, " experts"] | None:
        """Each expert's weight less that of their opposite."""
        weights = self.learner.expert_weights(state, _doubled_problem(problem))
        return None if weights is None else weights[: problem.experts] - weights[problem.experts :]


def _doubled_problem(problem: Problem) -> Problem:
    slots = None if problem.slots is None else 2 * problem.slots
    return dataclasses.replace(problem, experts=2 * problem.experts, slots=slots)


def _doubled_round(round: Round) -> Round:
    mask, confidence, ids = round.mask, round.confidence, round.ids
    return Round.of(
        _doubled_problem(round.problem),
        jnp.concatenate([round.advice, 1 - round.advice]),
        None if mask is None else jnp.tile(mask, 2),
        None if confidence is None else jnp.concatenate([confidence, 1 - confidence]),
        None if ids is None else jnp.concatenate([ids, ids + round.problem.experts]),
        round.context,
        round.step,
    )
