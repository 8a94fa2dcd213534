"""Turning a traced step into a thread's program: what is kept, where, and in which order."""

import math
from collections.abc import Sequence

import numpy as np

from bandits_jax.backend.batch import Batched
from bandits_jax.backend.gpu import rules
from bandits_jax.backend.gpu.graph import INT, Elements, Node, UnsupportedError
from bandits_jax.backend.gpu.keeping import COPIED, FEW, read_in_place, worth_keeping
from bandits_jax.backend.gpu.program import Program, Value
from bandits_jax.backend.gpu.team import Memory, Team, word_type
from bandits_jax.backend.gpu.tiles import Tiling, tile
from bandits_jax.backend.tracing import TracedStep

Batch = tuple[int, ...]
Writes = list[tuple[np.ndarray, Value]]
"""Flat places, one for each lane, and the value to write there."""


def schedule(step: TracedStep, team: int, batch: Batch, arrays: Sequence[Batched]) -> Program:
    """The program for a batch of runs. `arrays` are the operands and then the results."""
    return _Scheduler(step, team, batch, arrays).write()


class _Scheduler:
    def __init__(
        self, step: TracedStep, team: int, batch: Batch, arrays: Sequence[Batched]
    ) -> None:
        self.batch, self.arrays = batch, arrays
        self.graph, operands, self.results = rules.build(step)
        self.constants, self.state, self.drawn = step.split(
            [self.graph.owner(x.flat[0]) for x in operands]
        )
        self.program = Program(team)
        self.team, self.emit = Team(self.graph, self.program), self.program.emit
        self.buffers: dict[Node, int] = {}

    def write(self) -> Program:
        program, team = self.program, self.team
        reads, kept = worth_keeping(self.graph, self.results)
        for node in self.constants + self.state:
            team.homes[node] = self._in_global(node, None)
        self._copy_in(
            self.state
            + [
                x
                for x in self.constants
                if reads[x] and FEW < x.size <= COPIED and program.team > 1
            ]
        )
        first = len(program.instructions)
        starts = self._carry()
        index = program.step = self.emit("step", INT)
        for node in self.drawn:
            team.homes[node] = self._in_global(node, index)
        self._copy_in([x for x in self.drawn if reads[x] and not read_in_place(x, reads)])

        for node in kept:
            self._keep(node)
        for place in range(len(self.state), len(self.results)):
            self._copy_out(place, np.asarray(self.results[place]), index)
        ends = self._advance_state()
        program.carried = {value: (start, ends[value]) for value, start in starts.items()}
        program.loop = range(first, len(program.instructions))

        for place, node in enumerate(self.state):
            self._copy_out(place, node.elements, None)
        return program

    def _fits_registers(self, size: int) -> bool:
        return self.program.team == 1 or size <= FEW

    def _tiling(self, shape: tuple[int, ...]) -> Tiling:
        return tile(shape, 1 if self._fits_registers(math.prod(shape)) else self.program.team)

    def _read_all(self, elements: Elements) -> Writes:
        places = self._tiling(elements.shape).places
        return [(own, self.team.read(elements.flat[own])) for own in places]

    def _keep(self, node: Node) -> None:
        team, lanes = self.team, self.program.team
        if node.kind == "reduce":
            terms = node.operands[0].shape[-1]
            tiling = tile(
                node.shape, 1 if self._fits_registers(max(node.size, terms)) else lanes, terms
            )
            values = team.reduce(node, tiling)
        else:
            tiling = self._tiling(node.shape)
            values = [team.compute(node, places) for places in tiling.places.tolist()]
        self._house({node: list(zip(tiling.places, values, strict=True))})
        if self._fits_registers(node.size) and node in self.buffers:
            self._copy_in([node])

    def _house(self, made: dict[Node, Writes]) -> None:
        """Give nodes a home: registers if each lane has made all of a node, else shared memory."""
        apart = {}
        for node, writes in made.items():
            if self._fits_registers(node.size) and all(np.ptp(x) == 0 for x, _ in writes):
                self.team.homes[node] = [value for _, value in writes]
            else:
                self.team.homes[node], apart[node] = self._in_shared(node), writes
        self._store_shared(apart)

    def _store_shared(self, made: dict[Node, Writes]) -> None:
        if not made:
            return
        self.team.sync()
        for node, writes in made.items():
            addresses, dtype = _padded(node.shape), word_type(node.dtype)
            for places, value in writes:
                at, offset = self.team.address(addresses[places])
                word = self.team.convert(value, dtype)
                self.emit("store_shared", dtype, at, word, detail=(self.buffers[node], offset))
        self.team.sync()

    def _copy_in(self, nodes: list[Node]) -> None:
        self._house({node: self._read_all(node.elements) for node in nodes})

    def _copy_out(self, place: int, elements: Elements, index: Value | None) -> None:
        array = len(self.arrays) - len(self.results) + place
        dtype, (start, addresses) = (
            word_type(self.graph.dtype(elements)),
            self._locate(array, index),
        )
        for places, value in self._read_all(elements):
            at, offset = self.team.address(addresses[places])
            at, word = self.emit("add", INT, start, at), self.team.convert(value, dtype)
            self.emit("store", dtype, at, word, detail=(array, offset))

    def _carry(self) -> dict[Value, Value]:
        """Put the state's registers in the loop's hands; return what each starts as."""
        starts: dict[Value, Value] = {}
        for node in self.state:
            if isinstance(home := self.team.homes[node], list):
                places = range(len(starts), len(starts) + len(home))
                carried = [self.emit("carried", node.dtype, detail=place) for place in places]
                starts |= zip(carried, home, strict=True)
                self.team.homes[node] = carried
        self.team.forget()
        return starts

    def _advance_state(self) -> dict[Value, Value]:
        """Overwrite each part of the state as soon as no other part is still to be made from it."""
        updates = [
            (node, np.reshape(x, node.shape))
            for node, x in zip(self.state, self.results, strict=False)
        ]
        updates.sort(key=lambda pair: pair[0].size)
        ends: dict[Value, Value] = {}
        waiting: dict[Node, Writes] = {}
        for done, (node, elements) in enumerate(updates, 1):
            writes, home = self._read_all(elements), self.team.homes[node]
            if isinstance(home, list):
                ends |= zip(home, (value for _, value in writes), strict=True)
            else:
                waiting[node] = writes
            wanted = (
                set().union(*(self._homes_read(x) for _, x in updates[done:])) if waiting else ()
            )
            self._store_shared({x: waiting.pop(x) for x in list(waiting) if x not in wanted})
        self.team.forget()
        return ends

    def _homes_read(self, elements: Elements) -> set[Node]:
        found, unseen = set(), list(self.graph.owners(elements))
        while unseen:
            if (node := unseen.pop()) not in found:
                found.add(node)
                if node not in self.team.homes:
                    unseen += [x for operand in node.operands for x in self.graph.owners(operand)]
        return found

    def _in_shared(self, node: Node) -> Memory:
        addresses, buffer = _padded(node.shape), len(self.program.buffers)
        self.program.buffers.append(int(addresses[-1]) + 1)
        self.buffers[node] = buffer
        return self._memory(node, addresses, "load_shared", buffer, self.program.constant(0))

    def _in_global(self, node: Node, index: Value | None) -> Memory:
        start, addresses = self._locate(node.detail, index)
        return self._memory(node, addresses, "load", node.detail, start)

    def _memory(
        self, node: Node, addresses: np.ndarray, name: str, array: int, start: Value
    ) -> Memory:
        def load(at: Value, offset: int) -> Value:
            at = self.emit("add", INT, start, at)
            word = self.emit(name, word_type(node.dtype), at, detail=(array, offset))
            return self.team.convert(word, node.dtype)

        return Memory(addresses, load)

    def _locate(self, array: int, index: Value | None) -> tuple[Value, np.ndarray]:
        """Where this run's part of an array starts at this step, and its elements from there."""
        emit, constant, given = self.emit, self.program.constant, self.arrays[array]
        if given.array.size > np.iinfo(INT).max:
            raise UnsupportedError(f"an array of {given.array.size} elements")
        places = []
        for axis, size in enumerate(given.shape[: len(self.batch)]):
            outer = emit("div", INT, emit("run", INT), constant(math.prod(self.batch[axis + 1 :])))
            places.append(emit("rem", INT, outer, constant(size)))
        places += [] if index is None else [index]
        strides = [math.prod(given.array.shape[axis + 1 :]) for axis in given.order]
        start, addresses = constant(0), np.zeros(1, int)
        for place, stride in zip(places, strides, strict=False):
            start = emit("add", INT, start, emit("mul", INT, place, constant(stride)))
        for size, stride in zip(given.shape[len(places) :], strides[len(places) :], strict=True):
            addresses = np.add.outer(addresses, stride * np.arange(size)).ravel()
        return start, addresses


def _padded(shape: tuple[int, ...]) -> np.ndarray:
    """Addresses with rows of odd length, so that a column lies in different banks."""
    width = shape[-1] if shape else 1
    rows, columns = np.divmod(np.arange(math.prod(shape)), width)
    return rows * (width | 1) + columns
