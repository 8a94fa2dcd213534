"""One step of all the learners of a run, with the feedback that is due."""

import dataclasses
import functools
from collections.abc import Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from bandits_jax.core.algorithm import Variants, over_variants
from bandits_jax.core.decision import Decision, Draws, decide, learn, noise_at, race_at
from bandits_jax.core.feedback import Feedback
from bandits_jax.core.memos import require_fit_for_delay
from bandits_jax.core.protocol import Learner, Problem, Round
from bandits_jax.core.world import Step
from bandits_jax.errors import require

Learners = Mapping[str, Learner | Variants]


class Moment(NamedTuple):
    """The number and the draws of a step, apart from the world's."""

    step: Int[Array, ""]
    race: Float[Array, " arms"]
    noises: dict[str, Any]
    told: Bool[Array, ""] | None


class Memory(NamedTuple):
    """What goes from step to step. The queues are None where feedback comes at once."""

    states: dict[str, Any]
    queues: dict[str, Any]
    """Each learner's decisions and rewards that are still to be told."""
    rounds: Round | None


def advance_all(
    learners: Learners, feedback: Feedback, memory: Memory, step: Step, moment: Moment
) -> tuple[Memory, dict[str, Array]]:
    """The memory after one step, and the expected value of each learner's choice."""
    rounds, earlier = feedback.exchange(memory.rounds, _numbered(step.round, None), moment.step)
    round = _numbered(step.round, moment.step)
    earlier = _numbered(earlier, moment.step - feedback.delay)

    def advance(learner: Learner, state: Any, queue: Any, noise: Any) -> tuple[Any, Any, Array]:
        decision = decide(learner, state, round, Draws(moment.race, noise))
        outcome = _outcome(decision, step.rewards[decision.arm].astype(float))
        queue, due = feedback.exchange(queue, outcome, moment.step)
        state = feedback.if_told(moment.told, lambda x: learn(learner, x, earlier, *due), state)
        return state, queue, _expected_value(decision.probabilities, step.values)

    states, queues, earned = {}, {}, {}
    for label, entry in learners.items():
        own = memory.states[label], memory.queues[label], moment.noises[label]
        states[label], queues[label], earned[label] = over_variants(entry, advance, *own)
    return Memory(states, queues, rounds), earned


def _expected_value(
    probabilities: Float[Array, " arms"], values: Float[Array, " arms"]
) -> Float[Array, ""]:
    """NaN if `probabilities` are no distribution."""
    total = jnp.where(probabilities >= 0, probabilities, jnp.nan).sum()
    return jnp.where(jnp.abs(total - 1) < 1e-3, (probabilities * values).sum(), jnp.nan)


def _outcome(decision: Decision, reward: Float[Array, ""]) -> tuple[Decision, Array]:
    """What `learn` needs, and no more, since it may have to wait in a queue."""
    return decision._replace(probabilities=jnp.zeros(0)), reward


def _numbered(round: Round, step: Int[Array, ""] | None) -> Round:
    return dataclasses.replace(round, step=step)


def draws_at(key: PRNGKeyArray, problem: Problem, learners: Learners, step: Int[Array, ""]) -> Any:
    return race_at(key, problem, step), {
        label: over_variants(entry, functools.partial(noise_at, key, problem, step, label))
        for label, entry in learners.items()
    }


def first_states(problem: Problem, learners: Learners, saved: dict[str, Any] | None) -> Any:
    fresh = {
        label: over_variants(entry, lambda learner: learner.init(problem))
        for label, entry in learners.items()
    }
    if saved is None:
        return fresh
    shapes, expected = (jax.tree.map(jnp.shape, x) for x in (saved, fresh))
    require(shapes == expected, "states", shapes, f"of the shapes {expected}")
    return saved


def with_queues(
    learners: Learners, feedback: Feedback, memory: Memory, shapes: Round, moment: Moment
) -> Memory:
    round, moment = jax.tree.map(jnp.zeros_like, (shapes, moment))
    round = _numbered(round, moment.step)

    def empty_queue(label: str, learner: Learner, state: Any, noise: Any) -> Any:
        require_fit_for_delay(learner, round, f"learner {label!r}")
        decision = jax.eval_shape(decide, learner, state, round, Draws(moment.race, noise))
        return feedback.empty_queue(_outcome(decision, jnp.zeros(())))

    queues = {
        label: over_variants(
            entry, functools.partial(empty_queue, label), memory.states[label], moment.noises[label]
        )
        for label, entry in learners.items()
    }
    return Memory(memory.states, queues, feedback.empty_queue(_numbered(round, None)))
