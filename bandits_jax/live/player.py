"""A learner in a room of fixed sizes, and how it learns from decisions made in smaller ones."""

import dataclasses
import functools
import hashlib
from typing import Any

import jax
import numpy as np
from jaxtyping import PRNGKeyArray

from bandits_jax.core.blame import blaming
from bandits_jax.core.learner_checks import check_shapes
from bandits_jax.core.memos import require_fit_for_delay, stale_parts
from bandits_jax.core.protocol import Learner, Problem, Round
from bandits_jax.errors import LearnerError
from bandits_jax.live.arrays import Part, by_path, packed, parts_of, unpacked
from bandits_jax.live.history import Era, History, Task
from bandits_jax.live.room import Room
from bandits_jax.live.step import (
    Actor,
    Label,
    Scene,
    compiled,
    decided,
    expert_weights,
    first_state,
    learned,
)
from bandits_jax.sweeps.building import stack
from bandits_jax.sweeps.description import describe, runs_users_code
from bandits_jax.sweeps.fingerprint import Program
from bandits_jax.sweeps.probes import learner_probe


class Player:
    """It holds no state, so a larger one can be tried without changing anything."""

    def __init__(
        self, learner: Learner, label: str, key: PRNGKeyArray, arms: int, room: Room
    ) -> None:
        self.learner, self._name = learner, f"learner {label!r}"
        own = runs_users_code(learner)
        with blaming(self._name, "check"):
            learner.check(room.problem(arms))
        self._actor = Actor(jax.device_put(stack([learner])), key, Label(label))
        self._reads_ids = not own or self._runs_on(room._replace(seats=7, rows=5).problem(arms))
        self.room = room if self._reads_ids else room._replace(rows=room.seats)
        self.problem = self.room.problem(arms)
        if own:
            check_shapes(self._actor.learner, Round.blank(self.problem), self._name)
        self._lessons: dict[Era, tuple[Problem, set[str]]] = {}

    def in_room(self, room: Room) -> "Player":
        return Player(self.learner, self._actor.label, self._actor.key, self.problem.arms, room)

    def decide(self, state: Any, task: Task, step: int) -> tuple[int, list[float], bytes]:
        """The arm, the probabilities and the facts of the memo."""
        scene = Scene.of(self.problem, task, step, self.room.row_for_each)
        arm, chances, memo = compiled(decided)(self._actor, state, scene)
        probabilities = np.asarray(chances).tolist()
        if not (abs(sum(probabilities) - 1) < 1e-3 and min(probabilities) >= 0):
            raise LearnerError(f"{self._name} gave NaN or no distribution: {probabilities!r:.200}")
        return int(arm), probabilities, packed({part.path: memo[part.path] for part in self.facts})

    def learn(self, state: Any, history: History, step: int, reward: float) -> Any:
        """The state after that decision's reward. `state` is used up."""
        era, record = history.era_of(step), history[step]
        problem, fitting = self._lesson(era)
        by_seat = (self.room if problem is self.problem else era.room).row_for_each
        scene = Scene.of(problem, record.task, step, by_seat)
        facts = {path: x for path, x in unpacked(era.memo, record.memo).items() if path in fitting}
        arm, paid = np.array(record.arm, np.int32), np.array(reward, np.float32)
        return compiled(learned)(self._actor, state, scene, arm, facts, paid)

    def relearned(self, history: History) -> Any:
        """The state after all the rewards so far."""
        state = compiled(first_state)(self._actor, self.problem, {})
        for told in history.told():
            state = self.learn(state, history, told.step, told.reward)
        return state

    def restored(self, saved: bytes) -> Any:
        """The state that the same `program` saved."""
        return compiled(first_state)(self._actor, self.problem, unpacked(self._state_parts, saved))

    def expert_weights(self, state: Any) -> list[float] | None:
        weights = compiled(expert_weights)(self._actor, state, self.problem)
        return None if weights is None else np.asarray(weights).tolist()

    def require_fit_for_delay(self) -> None:
        if self._stale:
            require_fit_for_delay(self._actor.learner, Round.blank(self.problem), self._name)

    @functools.cached_property
    def program(self) -> str:
        """A digest of the code, the settings and the sizes: all that gives a state its meaning."""
        code = Program(learner_probe(self.problem, absences=True), [self._actor.learner]).digest
        text = repr((code, self._state_parts, list(describe("", self.learner))))
        return hashlib.sha256(text.encode()).hexdigest()[:16]

    @functools.cached_property
    def facts(self) -> tuple[Part, ...]:
        """The parts of a memo that are kept: those that hold whatever the state has become."""
        return tuple(x for x in self._memo(self.problem) if f"memo{x.path}" not in self._stale)

    @functools.cached_property
    def _state_parts(self) -> tuple[Part, ...]:
        return parts_of(jax.eval_shape(lambda: by_path(self._actor.learner.init(self.problem))))

    @functools.cached_property
    def _stale(self) -> list[str]:
        if not self._memo(self.problem):
            return []
        return stale_parts(self._actor.learner, Round.blank(self.problem))

    def _lesson(self, era: Era) -> tuple[Problem, set[str]]:
        """The problem in which to learn from an era's decisions, and which facts still fit it."""
        if era not in self._lessons:
            problem, rows = self.problem, era.room.rows
            # A whole number may name a row, so such a decision keeps the rows that it had.
            counts = any("int" in part.dtype or part.dtype == "bool" for part in era.memo)
            if counts and self._reads_ids and era.room[:2] != self.room[:2]:
                problem = dataclasses.replace(
                    problem, slots=rows if rows < self.room.seats else None
                )
            shapes = {part.path: part.shape for part in self._memo(problem)}
            fitting = {part.path for part in era.memo if shapes.get(part.path) == part.shape}
            self._lessons[era] = problem, fitting
        return self._lessons[era]

    def _memo(self, problem: Problem) -> tuple[Part, ...]:
        state = compiled(first_state).eval_shape(self._actor, self.problem, {})
        scene = Scene.of(problem, Task.blank(problem), 0, by_seat=False)
        with blaming(self._name, "act"):
            return parts_of(compiled(decided).eval_shape(self._actor, state, scene)[2])

    def _runs_on(self, problem: Problem) -> bool:
        try:
            check_shapes(self._actor.learner, Round.blank(problem), self._name)
        except LearnerError:
            return False
        return True
