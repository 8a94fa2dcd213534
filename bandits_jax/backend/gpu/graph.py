"""A step as a graph in which every element of every array has a number.

An array is a NumPy array of such numbers, so reshaping, slicing and joining cost nothing.
"""

import bisect
import dataclasses
from typing import Any

import numpy as np
from jaxtyping import Int

Elements = Int[np.ndarray, "..."]
FLOAT, INT, BOOL = "float32", "int32", "bool"
MOST_ELEMENTS = 4_000_000


class UnsupportedError(Exception):
    """A step that the kernel cannot express or hold. The reference loop takes it."""


@dataclasses.dataclass(eq=False)
class Node:
    kind: str
    """input, constant, map, reduce (over the operand's last axis) or pick (an index, options)."""
    detail: Any
    """The input's place, the constant's values, or the name of the arithmetic."""
    dtype: str
    shape: tuple[int, ...]
    operands: tuple[Elements, ...]
    start: int
    size: int

    @property
    def elements(self) -> Elements:
        return self.start + np.arange(self.size).reshape(self.shape)


class Graph:
    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self._starts = [0]
        self._known: dict[Any, Elements] = {}

    def owner(self, element: int) -> Node:
        return self.nodes[bisect.bisect_right(self._starts, element) - 1]

    def owners(self, elements: Elements) -> dict[Node, int]:
        """The nodes that these elements belong to, with how many belong to each."""
        places = np.searchsorted(self._starts, elements.ravel(), "right") - 1
        return {
            self.nodes[i]: n for i, n in zip(*np.unique(places, return_counts=True), strict=True)
        }

    def dtype(self, elements: Elements) -> str:
        return self.owner(elements.flat[0]).dtype

    def input(self, place: int, dtype: Any, shape: tuple[int, ...]) -> Elements:
        return self._add("input", place, dtype, shape)

    def constant(self, value: Any, dtype: Any) -> Elements:
        values = np.asarray(value).astype(checked(dtype))
        return self._add("constant", values.tobytes(), dtype, values.shape)

    def map(self, name: str, dtype: Any, *operands: Elements) -> Elements:
        """Elementwise arithmetic, done only once along axes where no operand varies."""
        operands = tuple(np.broadcast_arrays(*operands))
        shape = operands[0].shape
        if name == "add" and dtype == FLOAT and (fused := self._fused(*operands)) is not None:
            return fused
        if name == "mul" and dtype == FLOAT and (masked := self._masked(*operands)) is not None:
            return masked
        distinct = tuple(
            slice(None) if any(np.diff(x, axis=axis).any() for x in operands) else slice(1)
            for axis in range(len(shape))
        )
        operands = tuple(np.asarray(x[distinct]) for x in operands)
        return np.broadcast_to(self._add("map", name, dtype, operands[0].shape, *operands), shape)

    def reduce(self, name: str, operand: Elements, axes: tuple[int, ...]) -> Elements:
        moved = np.moveaxis(operand, axes, range(-len(axes), 0))
        shape = moved.shape[: moved.ndim - len(axes)]
        return self._add("reduce", name, self.dtype(operand), shape, moved.reshape(*shape, -1))

    def pick(self, index: Elements, options: Elements) -> Elements:
        """For each place, its option at `index`, which is in range."""
        if options.shape[-1] == 1:
            return options[..., 0]
        shape = options.shape[:-1]
        return self._add(
            "pick", None, self.dtype(options), shape, np.broadcast_to(index, shape), options
        )

    def factors(self, elements: Elements) -> list[Elements] | None:
        """If these elements are products of floats, what was multiplied."""
        return self._sources("mul", elements)

    def _sources(self, name: str, elements: Elements) -> list[Elements] | None:
        """If one piece of arithmetic of this name made all these floats, its operands."""
        node = self.owner(elements.min())
        made = (node.kind, node.detail, node.dtype) == ("map", name, FLOAT)
        if made and node is self.owner(elements.max()):
            return [np.asarray(x.ravel()[elements - node.start]) for x in node.operands]
        return None

    def _masked(self, a: Elements, b: Elements) -> Elements | None:
        """As in XLA, False in a mask that is not broadcast gives 0, even from a NaN."""
        for mask, other in ((b, a), (a, b)):
            flags = self._sources("convert", mask)
            if flags and self.dtype(flags[0]) == BOOL and np.unique(mask).size == mask.size:
                return self.map("select", FLOAT, flags[0], other, self.constant(0, FLOAT))
        return None

    def _fused(self, a: Elements, b: Elements) -> Elements | None:
        """Fused here, not by the compiler, so that an element rounds alike wherever it is made."""
        for product, addend in ((a, b), (b, a)):
            if factors := self.factors(product):
                return self.map("fma", FLOAT, *factors, addend)
        return None

    def _add(self, kind: str, detail: Any, dtype: Any, shape: Any, *operands: Elements) -> Elements:
        dtype, start, size = checked(dtype), self._starts[-1], int(np.prod(shape))
        if not 0 < size <= MOST_ELEMENTS:
            raise UnsupportedError(f"an array of shape {shape}")
        # Axes of length 1 are dropped, so that the same work under another shape is done once.
        compact = tuple(n for n in shape if n > 1)
        operands = tuple(x.reshape(compact + x.shape[len(shape) :]) for x in operands)
        key = kind, detail, dtype, compact, *(x.tobytes() for x in operands)
        if key not in self._known:
            self.nodes.append(Node(kind, detail, dtype, compact, operands, start, size))
            self._starts.append(start + size)
            self._known[key] = self.nodes[-1].elements
        return self._known[key].reshape(shape)


def checked(dtype: Any) -> str:
    if str(dtype) not in (FLOAT, INT, BOOL):
        raise UnsupportedError(f"values of type {dtype}")
    return str(dtype)
