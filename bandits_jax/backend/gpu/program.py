"""What each thread of a kernel does: straight lines of scalar instructions around one loop."""

import dataclasses
from typing import Any, NamedTuple

import numpy as np

from bandits_jax.backend.gpu.graph import BOOL, FLOAT, INT, UnsupportedError

WARP = 32
MOST_INSTRUCTIONS = 60_000  # compile time grows faster than a program's length

# The primitives that a thread has, with the types that they take.
ARITHMETIC = (
    dict.fromkeys("add sub mul div rem neg abs max min lt le gt ge".split(), (FLOAT, INT))  # noqa: SIM905
    | dict.fromkeys("exp expm1 log log1p pow sqrt rsqrt tanh sin cos floor ceil".split(), (FLOAT,))  # noqa: SIM905
    | dict.fromkeys(("and", "or", "xor"), (INT, BOOL))
    | dict.fromkeys(("eq", "ne"), (FLOAT, INT, BOOL))
)
EFFECTS = {"store", "store_shared", "sync"}
IN_ORDER = {"step", "carried", "load_shared", *EFFECTS}

Value = int
"""The place of the instruction that makes it."""


class Instruction(NamedTuple):
    """Arithmetic, or one of these, with its operands and [detail]:

    constant [bytes]; run; lane; in_lanes(lane) [a bit for each lane]; step; carried [its place];
    load(at) [array, offset]; store(at, value) [array, offset];
    load_shared(at) [buffer, offset]; store_shared(at, value) [buffer, offset];
    sync, which orders a team's use of shared memory; exchange(value) [with lane ^ detail].
    """

    name: str
    dtype: str
    operands: tuple[Value, ...]
    detail: Any


@dataclasses.dataclass
class Program:
    team: int
    """The threads that share a run. A thread's place in its team is its lane."""
    instructions: list[Instruction] = dataclasses.field(default_factory=list)
    loop: range = range(0)
    """The instructions that are repeated for each step."""
    step: Value = 0
    """The index of the step."""
    carried: dict[Value, tuple[Value, Value]] = dataclasses.field(default_factory=dict)
    """For each value that the loop carries, what it starts as and what it becomes."""
    buffers: list[int] = dataclasses.field(default_factory=list)
    """The words in each buffer of shared memory."""
    _known: dict[Any, Value] = dataclasses.field(default_factory=dict)
    _syncs: int = 0

    def emit(self, name: str, dtype: str, *operands: Value, detail: Any = None) -> Value:
        instruction = Instruction(name, dtype, operands, detail)
        self._syncs += name == "sync"
        key = instruction, self._syncs * (name == "load_shared")
        if name in EFFECTS or key not in self._known:
            if len(self.instructions) == MOST_INSTRUCTIONS:
                raise UnsupportedError(f"a step of over {MOST_INSTRUCTIONS} instructions")
            self._known[key] = len(self.instructions)
            self.instructions.append(instruction)
        return self._known[key]

    def constant(self, value: Any, dtype: str = INT) -> Value:
        return self.emit("constant", dtype, detail=np.array(value, dtype).tobytes())

    def dtype(self, value: Value) -> str:
        return self.instructions[value].dtype

    def sections(self) -> tuple[list[Value], list[Value], list[Value]]:
        """The instructions that matter, before, in and after the loop. Fixed values come first."""
        needed = {x for pair in self.carried.values() for x in pair}
        for value, instruction in reversed(list(enumerate(self.instructions))):
            if instruction.name in EFFECTS or value in needed:
                needed.update((value, *instruction.operands))
        fixed: set[Value] = set()
        sections: tuple[list[Value], list[Value], list[Value]] = [], [], []
        for value in sorted(needed):
            name, _, operands, _ = self.instructions[value]
            if name not in IN_ORDER and fixed.issuperset(operands):
                fixed.add(value)
            if name not in ("step", "carried"):
                early = value in fixed or value < self.loop.start
                sections[0 if early else 1 if value in self.loop else 2].append(value)
        return sections

    def arrays_read(self) -> set[int]:
        needed = (self.instructions[value] for section in self.sections() for value in section)
        return {x.detail[0] for x in needed if x.name == "load"}

    def shared_layout(self) -> tuple[dict[int, int], int]:
        """Where each buffer starts, and the words that a team needs. Buffers take turns."""
        lives: dict[int, tuple[Value, Value]] = {}
        for value, (name, _, _, detail) in enumerate(self.instructions):
            if name.endswith("_shared"):
                first = lives.get(detail[0], (value,))[0]
                lives[detail[0]] = first, value if first in self.loop else len(self.instructions)
        starts: dict[int, int] = {}
        for buffer in sorted(lives, key=lambda x: -self.buffers[x]):
            (born, dies), start = lives[buffer], 0
            for other in sorted(starts, key=starts.__getitem__):
                together = lives[other][0] <= dies and born <= lives[other][1]
                if together and starts[other] < start + self.buffers[buffer]:
                    start = max(start, starts[other] + self.buffers[other])
            starts[buffer] = start
        words = max((start + self.buffers[x] for x, start in starts.items()), default=0)
        # The teams of a warp then start in different banks.
        return starts, words and words + (self.team - words) % WARP
