"""How a team of threads reads and computes the elements of a graph."""

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from bandits_jax.backend.gpu.graph import BOOL, FLOAT, INT, Elements, Graph, Node
from bandits_jax.backend.gpu.program import Program, Value
from bandits_jax.backend.gpu.tiles import Tiling

PerLane = Sequence[int]


class Memory(NamedTuple):
    """A node's elements in shared or global memory."""

    addresses: Int[np.ndarray, " elements"]
    load: Callable[[Value, int], Value]
    """From a varying part of the address and a constant one."""


class Team:
    """A node has a home in every thread's registers, or in memory, or is computed where read."""

    def __init__(self, graph: Graph, program: Program) -> None:
        self.graph, self.program, self.emit = graph, program, program.emit
        self.homes: dict[Node, list[Value] | Memory] = {}
        self._read: dict[tuple[int, ...], Value] = {}

    def sync(self) -> None:
        self.emit("sync", INT)
        self.forget()

    def forget(self) -> None:
        """Drop what was read so far, which frees its registers."""
        self._read.clear()

    def read(self, elements: Elements) -> Value:
        """One element for each lane, or the same for all."""
        key = tuple(elements.tolist()) if elements.ndim else (int(elements),)
        key = key[:1] if len(set(key)) == 1 else key
        if key not in self._read:
            self._read[key] = self._gathered(key)
        return self._read[key]

    def compute(self, node: Node, places: PerLane) -> Value:
        if node.kind == "constant":
            values = np.frombuffer(node.detail, node.dtype)
            return self.by_lane([self.program.constant(values[i], node.dtype) for i in places])
        if node.kind == "pick":
            index, options = node.operands
            chosen = self.read(index.flat[list(places)])
            return self._pick(chosen, options.reshape(node.size, -1)[list(places)])
        operands = [self.read(x.flat[list(places)]) for x in node.operands]
        return self.emit(node.detail, node.dtype, *operands)

    def reduce(self, node: Node, tiling: Tiling) -> list[Value]:
        """The results of each round. Rounds advance together, so that they share what they read."""
        terms, name = node.operands[0].reshape(node.size, -1), node.detail
        factors = self.graph.factors(terms) if name == "add" else None
        if self.graph.owner(terms.flat[0]) in self.homes:
            factors = None
        totals = [self.read(terms[places, tiling.terms[0]]) for places in tiling.places]
        if name in ("add", "mul") and not tiling.fresh[0].all():
            neutral = self.program.constant(name == "mul", node.dtype)
            totals = [self._where(tiling.fresh[0], x, neutral) for x in totals]
        for turn, fresh in zip(tiling.terms[1:], tiling.fresh[1:], strict=True):
            for i, places in enumerate(tiling.places):
                operands = [self.read(x[places, turn]) for x in factors or [terms]]
                total = self.emit("fma" if factors else name, node.dtype, *operands, totals[i])
                totals[i] = self._where(fresh, total, totals[i])
        for level in range(tiling.split.bit_length() - 1):
            totals = [self.emit(name, node.dtype, x, self._exchange(x, 2**level)) for x in totals]
        return totals

    def by_lane(self, values: Sequence[Value]) -> Value:
        """The value that is `values[lane]` in each lane."""
        first, *others = dict.fromkeys(values)
        return functools.reduce(
            lambda rest, x: self._where([x == own for own in values], x, rest), others, first
        )

    def address(self, addresses: Int[np.ndarray, " lanes"]) -> tuple[Value, int]:
        """The part that varies by lane, which is made once for each pattern, and the rest."""
        least = int(addresses.min())
        return self.by_lane([self.program.constant(x) for x in addresses - least]), least

    def convert(self, value: Value, dtype: str) -> Value:
        return value if self.program.dtype(value) == dtype else self.emit("convert", dtype, value)

    def _gathered(self, elements: tuple[int, ...]) -> Value:
        owners = [self.graph.owner(x) for x in elements]
        values = [0] * len(elements)
        for node in dict.fromkeys(owners):
            lanes = [lane for lane, owner in enumerate(owners) if owner is node]
            spare = elements[lanes[0]]
            places = [
                (x if y is node else spare) - node.start
                for x, y in zip(elements, owners, strict=True)
            ]
            home = self.homes.get(node)
            if isinstance(home, list):
                own = [home[place] for place in places]
            elif home is None:
                own = [self.compute(node, places)] * len(places)
            else:
                own = [home.load(*self.address(home.addresses[places]))] * len(places)
            for lane in lanes:
                values[lane] = own[lane]
        return self.by_lane(values)

    def _pick(self, index: Value, options: Int[np.ndarray, "lanes options"]) -> Value:
        """Options that lie evenly in memory are reached by address, and others by selection."""
        emit, constant, first, result = self.emit, self.program.constant, 0, None
        while first < options.shape[1]:
            node = self.graph.owner(options[0, first])
            count, stride = self._even_run(node, options[:, first:])
            if count > 1:
                home = self.homes[node]
                assert isinstance(home, Memory)
                place = index
                if count < options.shape[1]:
                    place = emit("max", INT, emit("sub", INT, index, constant(first)), constant(0))
                    place = emit("min", INT, place, constant(count - 1))
                at, offset = self.address(home.addresses[options[:, first] - node.start])
                value = home.load(
                    emit("add", INT, at, emit("mul", INT, place, constant(stride))), offset
                )
            else:
                value = self.read(options[:, first])
            if result is not None:
                value = emit(
                    "select", node.dtype, emit("ge", BOOL, index, constant(first)), value, result
                )
            first, result = first + count, value
        assert result is not None
        return result

    def _even_run(self, node: Node, options: Elements) -> tuple[int, int]:
        """How many leading options lie in `node`'s memory at one stride, and that stride."""
        home, places = self.homes.get(node), options - node.start
        inside = np.logical_and.accumulate(((places >= 0) & (places < node.size)).all(0)).sum()
        if not isinstance(home, Memory) or inside < 2:
            return 1, 0
        strides = np.diff(home.addresses[places[:, :inside]])
        even = np.logical_and.accumulate((strides == strides[0, 0]).all(0))
        return 1 + int(even.sum()), int(strides[0, 0])

    def _where(self, lanes: Sequence[bool] | np.ndarray, inside: Value, outside: Value) -> Value:
        if all(lanes):
            return inside
        mask = sum(1 << lane for lane, chosen in enumerate(lanes) if chosen)
        chosen = self.emit("in_lanes", BOOL, self.emit("lane", INT), detail=mask)
        return self.emit("select", self.program.dtype(inside), chosen, inside, outside)

    def _exchange(self, value: Value, distance: int) -> Value:
        dtype = self.program.dtype(value)
        word = self.convert(value, word_type(dtype))
        return self.convert(self.emit("exchange", word_type(dtype), word, detail=distance), dtype)


def word_type(dtype: str) -> str:
    """The type that holds `dtype` in memory."""
    return FLOAT if dtype == FLOAT else INT
