"""Every decision and reward so far, as bytes. A learner's state can be worked out from them."""

import array
import bisect
import re
import struct
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from bandits_jax.core.protocol import Problem
from bandits_jax.live.answers import GAVE_VALUES, Answers
from bandits_jax.live.arrays import Part
from bandits_jax.live.room import Room

HEAD = struct.Struct("<IHH")
"""A record's token, arm and number of answers."""
TOLD = struct.Struct("<IIf")
ID = re.compile(r"([0-9]{1,10})-[0-9a-f]{8}")


class Task(NamedTuple):
    seats: Int[np.ndarray, " answers"]
    answers: Answers
    context: Float[np.ndarray, " columns"]
    """A number's rank, or a category's place."""

    @classmethod
    def blank(cls, problem: Problem) -> "Task":
        nobody = Answers.of(np.zeros((0, problem.arms)))
        return cls(np.zeros(0, int), nobody, np.zeros(len(problem.categories)))


class Record(NamedTuple):
    token: int
    """Random, so that an id from another learner, or from after the last save, matches nothing."""
    task: Task
    arm: int
    memo: bytes


class Told(NamedTuple):
    step: int
    decisions: int
    """How many had been made when the reward came."""
    reward: float


class Era(NamedTuple):
    """The decisions from `first` on were made in this room, and have memos of these parts."""

    first: int
    room: Room
    memo: tuple[Part, ...]


class History:
    def __init__(
        self,
        arms: int,
        eras: list[Era],
        records: bytes = b"",
        ends: bytes = b"",
        rewards: bytes = b"",
    ) -> None:
        self.arms, self.eras = arms, eras
        self.records, self.rewards = bytearray(records), bytearray(rewards)
        self.ends = array.array("q", np.frombuffer(ends, "<i8").astype(np.int64).tobytes())
        told = np.zeros(len(self), bool)
        told[np.frombuffer(rewards, "<u4")[::3]] = True
        self._told = bytearray(told)

    def __len__(self) -> int:
        return len(self.ends)

    def __getitem__(self, step: int) -> Record:
        data = memoryview(self.records[self._start(step) : self.ends[step]])
        token, arm, count = HEAD.unpack_from(data)
        seats, labels = np.frombuffer(data, "<i2", 2 * count, HEAD.size).reshape(2, count)
        start, columns = HEAD.size + 4 * count, len(self.eras[0].room.categories)
        valued = np.count_nonzero(labels == GAVE_VALUES)
        numbers = np.frombuffer(data, "<f4", columns + valued * self.arms, start)
        answers = Answers(labels, numbers[columns:].reshape(valued, self.arms))
        memo = bytes(data[start + numbers.nbytes :])
        return Record(token, Task(seats, answers, numbers[:columns]), arm, memo)

    def begin(self, era: Era) -> None:
        """Make it the latest era, unless that is the same."""
        if era[1:] != self.eras[-1][1:]:
            self.eras = [*(x for x in self.eras if x.first < era.first), era]

    def append(self, record: Record) -> None:
        token, (seats, (labels, values), context), arm, memo = record
        whole = (np.asarray(x, "<i2").tobytes() for x in (seats, labels))
        numbers = (np.asarray(x, "<f4").tobytes() for x in (context, values))
        # It counts only from the last line, so an interrupted call leaves no half record.
        data = b"".join([HEAD.pack(token, arm, len(seats)), *whole, *numbers, memo])
        self.records[self._start(len(self)) :] = data
        self._told[len(self) :] = b"\0"
        self.ends.append(len(self.records))

    def tell(self, step: int, reward: float) -> None:
        self._told[step] = True
        self.rewards += TOLD.pack(step, len(self), reward)

    def told(self) -> Iterator[Told]:
        """The rewards, in the order in which they came."""
        return map(Told._make, TOLD.iter_unpack(bytes(self.rewards)))

    def is_told(self, step: int) -> bool:
        return bool(self._told[step])

    def learned_since(self, step: int) -> bool:
        """Whether any reward has come since that decision was made."""
        return (
            bool(self.rewards) and Told(*TOLD.unpack(self.rewards[-TOLD.size :])).decisions > step
        )

    def pending(self) -> list[int]:
        return np.flatnonzero(np.frombuffer(self._told[: len(self)], np.uint8) == 0).tolist()

    def era_of(self, step: int) -> Era:
        return self.eras[bisect.bisect_right(self.eras, step, key=lambda era: era.first) - 1]

    def id_of(self, step: int) -> str:
        return f"{step}-{HEAD.unpack_from(self.records, self._start(step))[0]:08x}"

    def step_of(self, id: object) -> int | None:
        match = ID.fullmatch(id) if isinstance(id, str) else None
        step = int(match[1]) if match else len(self)
        return step if step < len(self) and self.id_of(step) == id else None

    def as_bytes(self) -> dict[str, bytes]:
        return {
            "records": bytes(memoryview(self.records)[: self._start(len(self))]),
            "ends": np.array(self.ends, "<i8").tobytes(),
            "rewards": bytes(self.rewards),
        }

    def _start(self, step: int) -> int:
        return self.ends[step - 1] if step else 0
