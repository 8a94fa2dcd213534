"""The scan's own step, compiled for one task at a time."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float, Int, PRNGKeyArray

from bandits_jax.backend import full_precision
from bandits_jax.backend.options import compiler_options
from bandits_jax.core.decision import Decision, decide, learn, step_draws
from bandits_jax.core.protocol import Learner, Problem, Round
from bandits_jax.live.arrays import by_path, with_arrays
from bandits_jax.live.history import Task

Arrays = dict[str, Any]


class Scene(NamedTuple):
    """A round before it goes to the device."""

    problem: Problem
    advice: Float[ArrayLike, "rows arms"]
    present: Bool[ArrayLike, " rows"]
    ids: Int[ArrayLike, " rows"] | None
    context: Float[ArrayLike, " columns"] | None
    step: Int[ArrayLike, ""]

    @classmethod
    def of(cls, problem: Problem, task: Task, step: int, by_seat: bool) -> "Scene":
        """The answers go in their experts' own rows, or else in the first ones."""
        rows = task.seats if by_seat else slice(len(task.seats))
        advice = np.zeros((problem.rows, problem.arms), np.float32)
        present, ids = np.zeros(problem.rows, bool), np.zeros(problem.rows, np.int32)
        advice[rows], present[rows], ids[rows] = task.answers.advice, True, task.seats
        context = None
        if problem.categories:
            pairs = zip(task.context.tolist(), problem.categories, strict=True)
            context = np.array(
                [(x + 0.5) / count if count else x for x, count in pairs], np.float32
            )
        named = None if problem.slots is None else ids
        return cls(problem, advice, present, named, context, np.array(step, np.int32))

    @property
    def round(self) -> Round:
        problem, advice, present, ids, context, step = self
        return Round.of(problem, advice, present, ids=ids, context=context, step=step)


@jax.tree_util.register_static
class Label(str):
    """A learner's label, as a constant of the program."""


class Actor(NamedTuple):
    learner: Learner
    key: PRNGKeyArray
    label: Label

    def decision(self, state: Any, scene: Scene) -> Decision:
        draws = step_draws(self.key, self.learner, scene.problem, scene.step, self.label)
        return decide(self.learner, state, scene.round, draws)


@functools.cache
def compiled(function: Callable[..., Any]) -> Any:
    """Shared by all live learners. `learned` changes its state in place."""
    donated = ["state"] if function is learned else []
    return jax.jit(function, donate_argnames=donated, compiler_options=compiler_options())


@full_precision()
def first_state(actor: Actor, problem: Problem, saved: Arrays) -> Any:
    """A learner's first state, with the `saved` arrays in place of its own."""
    state = actor.learner.init(problem)
    return with_arrays(state, by_path(state) | saved)


def decided(
    actor: Actor, state: Any, scene: Scene
) -> tuple[Int[Array, ""], Float[Array, " arms"], Arrays]:
    arm, probabilities, memo = actor.decision(state, scene)
    return arm, probabilities, by_path(memo)


def learned(
    actor: Actor,
    state: Any,
    scene: Scene,
    arm: Int[Array, ""],
    facts: Arrays,
    reward: Float[Array, ""],
) -> Any:
    """`act` works out again whatever part of the memo is not among the `facts`."""
    again = actor.decision(state, scene)
    decision = again._replace(arm=arm.astype(int), memo=with_arrays(again.memo, facts))
    return learn(actor.learner, state, scene.round, decision, reward)


@full_precision()
def expert_weights(actor: Actor, state: Any, problem: Problem) -> Float[Array, " experts"] | None:
    return actor.learner.expert_weights(state, problem)
