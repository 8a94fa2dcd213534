"""The memory and the work that a traced function takes, when some of its inputs are mapped over."""

import math
import statistics
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from jax.extend.core import Literal

from bandits_jax.backend.forms import Forms, written_out

Axes = frozenset[str]


class Sized(NamedTuple):
    """An amount for one case, which is repeated along `axes`."""

    amount: float
    axes: Axes

    def total(self, sizes: Mapping[str, int]) -> float:
        return self.amount * math.prod(sizes[axis] for axis in self.axes)


class Footprint(NamedTuple):
    arrays: list[Sized]
    """The elements of each array that is made."""
    results: list[Sized]
    work: list[Sized]


def footprint(jaxpr: Any, inputs: list[Axes]) -> Footprint:
    """`inputs` are the axes along which each input varies."""
    varies = dict(zip(jaxpr.invars, inputs, strict=True))

    def axes_of(variable: Any) -> Axes:
        return frozenset() if isinstance(variable, Literal) else varies.get(variable, frozenset())

    arrays, work = [], []
    for equation in jaxpr.eqns:
        axes = frozenset[str]().union(*map(axes_of, equation.invars))
        varies |= dict.fromkeys(equation.outvars, axes)
        largest, operations = _cost(equation)
        arrays.append(Sized(largest, axes))
        work.append(Sized(operations, axes))
    return Footprint(arrays, [Sized(x.aval.size, axes_of(x)) for x in jaxpr.outvars], work)


def _cost(equation: Any) -> tuple[int, float]:
    """The elements of its largest array, and its operations."""
    bodies = [list(map(_cost, body.eqns)) for body in _bodies(equation)]
    inner = (size for body in bodies for size, _ in body)
    largest = max([*(x.aval.size for x in equation.outvars), *inner], default=0)
    if bodies:
        a_turn = statistics.fmean(sum(work for _, work in body) for body in bodies)
        return largest, a_turn * equation.params.get("length", 1)
    if equation.primitive.name != "dot_general":
        return largest, largest
    summed = equation.params["dimension_numbers"][0][0]
    return largest, largest * math.prod(equation.invars[0].aval.shape[axis] for axis in summed)


def _bodies(equation: Any) -> Iterator[Any]:
    if isinstance(operation := equation.params.get("operation"), Forms):
        yield written_out(operation, "reference", tuple(x.aval for x in equation.invars))
    for value in equation.params.values():
        yield from (
            x for x in (value if isinstance(value, tuple) else [value]) if hasattr(x, "eqns")
        )
