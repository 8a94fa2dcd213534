"""A learner that makes real decisions, one at a time."""

import logging
import secrets
import threading
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bandits_jax.core.draws import subkey
from bandits_jax.core.protocol import Learner
from bandits_jax.errors import InputError, require
from bandits_jax.live import file
from bandits_jax.live.answers import expert_name, on_scale, read_answers, scale_error
from bandits_jax.live.arrays import by_path, packed
from bandits_jax.live.context import (
    category_counts,
    columns_from,
    columns_of,
    read_context,
    saved_columns,
)
from bandits_jax.live.history import Era, History, Record, Task
from bandits_jax.live.keys import SAVED_KEYS, LiveKeys
from bandits_jax.live.names import Name, arms_of, as_sequence
from bandits_jax.live.past import read_past
from bandits_jax.live.player import Player
from bandits_jax.live.recipe import chosen_learner, recipe_of, saved_learner
from bandits_jax.live.room import Room

log = logging.getLogger(__name__)

UNLEARNED = object()
"""In place of a state that has to be worked out from the history."""


class Choice(NamedTuple):
    id: str
    arm: Any
    probabilities: dict[Any, float]


class Live:
    """Combine named experts' answers [task by task](decisions.md#daily-use), learning from rewards.

    It takes the step that `replay` takes. Experts may join at any time, feedback may come late or
    never, and a call that is refused changes nothing. Threads may share it.

    Args:
        arms: The names of the possible answers: text or numbers.
        learner: A built-in's name, or a `Learner`.
        experts: Any that are known already. Others join by answering.
        context: Example values for each column of the context. Numbers set a scale of ranks;
            text, or an empty list, means categories.
        label: Keys the learner's private draws; by default its name, or that of its class.
        **settings: `scale`, the (low, high) of values and rewards; `forecasts=True`, if a number is
            a forecast, within `scale`, of the second of two arms, and rewards are from 0 to 1;
            `seed` and `root_seed`; and the sizes to start with, which grow as needed: `capacity`
            (experts), `panel` (answers to a task) and `steps` (decisions).

    Examples:
        >>> live = bj.Live(["cat", "dog"])
        >>> choice = live.decide({"ann": "dog", "bob": "dog", "net": {"cat": 0.6, "dog": 0.4}})
        >>> choice.arm, choice.probabilities
        ('dog', {'cat': 0.0, 'dog': 1.0})
        >>> live.save("pets.live")
        >>> live = bj.Live.load("pets.live")
        >>> live.feedback(choice.id, 1)
        >>> live.pending, live.experts
        ([], ['ann', 'bob', 'net'])
    """

    _keys: LiveKeys
    _player: Player
    _state: Any
    _seats: dict[str, int]
    _lock: AbstractContextManager

    def __init__(
        self,
        arms: Sequence[Name],
        learner: str | Learner = "pooled_cmab",
        *,
        experts: Sequence[str | int] = (),
        context: Mapping[str, Sequence[Any]] | None = None,
        label: str | None = None,
        **settings: Any,
    ) -> None:
        keys = LiveKeys.parse(settings)
        names = [expert_name(name) for name in as_sequence("experts", experts)]
        require(len(set(names)) == len(names), "experts", f"{names!r:.200}", "all different")
        self._arms, self._columns = arms_of(arms), columns_of({} if context is None else context)
        paired = not keys.forecasts or len(self._arms) == 2
        require(paired, "arms", f"{self.arms!r:.200}", "two for forecasts: no, and then yes")
        planned = Room(
            keys.capacity or 1, keys.panel or 1, keys.steps, category_counts(self._columns)
        )
        room = planned.holding(planned._replace(seats=max(len(names), planned.rows)))
        if label is None:
            label = learner if isinstance(learner, str) else type(learner).__name__
        self._start(chosen_learner(learner), str(label), keys, names, room)
        self._history = History(len(self._arms), [Era(0, self._player.room, ())])

    @classmethod
    def from_table(
        cls,
        table: str | PathLike[str] | pd.DataFrame,
        learner: str | Learner = "pooled_cmab",
        **settings: Any,
    ) -> "Live":
        """A learner that has played a table's tasks with gold once, as one seed of `replay` does.

        Args:
            table: A file or a DataFrame. It gives the arms, the experts and the context's examples.
                [Labels keep their types](live.md#answers-and-rewards), and a table of forecasts
                sets `forecasts`.
            learner: A built-in's name, or a `Learner`.
            **settings: `replay`'s keys for reading a table, `Live`'s settings, and `arms`, if
                there are labels that the table lacks.
        """
        past, options = read_past(table, settings)
        live = cls(learner=learner, **options)
        for answers, context, rewards in past:
            choice = live.decide(answers, context)
            live.feedback(choice.id, rewards[choice.arm])
        return live

    @classmethod
    def load(cls, path: str | PathLike[str], learner: Learner | None = None) -> "Live":
        """Open a file that `save` wrote. Nothing in it is run as code.

        Args:
            path: The file.
            learner: Needed if it is your own; its class and settings must be the saved ones.
        """
        header, history, state = file.read(path := Path(path))
        live = cls.__new__(cls)
        learner = saved_learner(path, header.learner, learner)
        with file.readable(path):
            keys = LiveKeys.parse(header.model_dump(include=SAVED_KEYS))
            live._arms, live._columns = arms_of(header.arms), columns_from(header.context)
        live._start(learner, header.label, keys, header.experts, header.eras[-1].room)
        live._history = history
        if live._player.program != header.program:
            log.info("%s was saved by other code, so its history is learned again", path)
            live._state = live._player.relearned(history)
        else:
            with file.readable(path):
                live._state = live._player.restored(state)
        return live

    def decide(
        self,
        answers: Mapping[Any, Any] | pd.Series,
        context: Mapping[str, Any] | pd.Series | None = None,
    ) -> Choice:
        """Choose an arm.

        Args:
            answers: By each expert's name: an arm, a list with a value for each arm, a dict from
                arms to values, or a gap (None, NaN or pd.NA) for no answer. With `forecasts`, a
                number is a forecast.
            context: A value, or a gap, for each of the context's columns.

        Returns:
            The decision's `id`, its `arm`, and the `probabilities` that it was drawn from, by arm.
        """
        with self._lock:
            names, said = read_answers(answers, self._arms, self._keys)
            codes, columns = read_context(context, self._columns)
            seats, history, player = self._seats, self._history, self._player
            if joining := [name for name in names if name not in seats]:
                seats = seats | {name: seat for seat, name in enumerate(joining, len(seats))}
            step = len(history)
            room = player.room.holding(
                Room(len(seats), len(names), step + 1, category_counts(columns))
            )
            player = player if room == player.room else player.in_room(room)
            state = self._learned() if player is self._player else player.relearned(history)
            task = Task(np.array([seats[name] for name in names], int), said, codes)
            arm, probabilities, facts = player.decide(state, task, step)

            history.begin(Era(step, player.room, player.facts))
            self._player, self._state, self._seats, self._columns = player, state, seats, columns
            history.append(Record(secrets.randbits(32), task, arm, facts))
            arms = self._arms.names
            return Choice(
                history.id_of(step), arms[arm], dict(zip(arms, probabilities, strict=True))
            )

    def feedback(self, id: str, reward: float) -> None:
        """Learn from what a decision's arm paid. Each decision takes one reward, at any time.

        Args:
            id: That of the decision.
            reward: From 0 to 1 or, unless the answers are `forecasts`, within `scale`. True is the
                highest reward, and False the lowest.
        """
        with self._lock:
            history = self._history
            if (step := history.step_of(id)) is None:
                raise InputError(
                    f"id={id!r:.80} is unknown: it must be the id of one of this learner's "
                    "decisions. Those made after a file was saved are not in that file"
                )
            if history.is_told(step):
                raise InputError(f"id={id!r} has had its feedback already")
            if (paid := on_scale(reward, self._keys.reward_scale)) is None:
                raise scale_error("reward", reward, self._keys.reward_scale)
            if history.learned_since(step):
                self._player.require_fit_for_delay()
            # The update uses the state up. If it is interrupted, the history gives another.
            state, self._state = self._learned(), UNLEARNED
            state = self._player.learn(state, history, step, paid)
            history.tell(step, paid)
            self._state = state

    def save(self, path: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write everything, pending decisions too. A save that is cut short leaves the old file.

        Args:
            path: The file.
            overwrite: Replace it even if it is not an earlier save of this learner.
        """
        with self._lock:
            self._history.begin(Era(len(self._history), self._player.room, self._player.facts))
            header = file.Header(
                learner=recipe_of(self._player.learner),
                label=self._label,
                arms=self.arms,
                experts=self.experts,
                context=saved_columns(self._columns),
                eras=self._history.eras,
                program=self._player.program,
                **self._keys.model_dump(include=SAVED_KEYS),
            )
            state = packed(by_path(self._learned()))
            file.write(Path(path), file.Saved(header, self._history, state), overwrite)

    @property
    def arms(self) -> list[Name]:
        """The possible answers."""
        return list(self._arms.names)

    @property
    def experts(self) -> list[str]:
        """Their names, in the order in which they joined."""
        return list(self._seats)

    @property
    def pending(self) -> list[str]:
        """The ids of the decisions that have had no feedback, oldest first."""
        with self._lock:
            return [self._history.id_of(step) for step in self._history.pending()]

    @property
    def expert_weights(self) -> dict[str, float] | None:
        """How much the learner relies on each expert, if it can say."""
        with self._lock:
            weights = self._player.expert_weights(self._learned())
            return None if weights is None else dict(zip(self._seats, weights, strict=False))

    def _start(
        self, learner: Learner, label: str, keys: LiveKeys, experts: list[str], room: Room
    ) -> None:
        self._player = Player(learner, label, subkey(keys.run_key(), "play"), len(self._arms), room)
        self._keys, self._label, self._lock = keys, label, threading.Lock()
        self._seats = {name: seat for seat, name in enumerate(experts)}
        self._state = UNLEARNED

    def _learned(self) -> Any:
        if self._state is UNLEARNED:
            self._state = self._player.relearned(self._history)
        return self._state
