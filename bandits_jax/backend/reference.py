"""The step loop in plain JAX. It has fixed lengths, so it is differentiable and never waits."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jax.extend.core import JaxprEqn
from jax.flatten_util import ravel_pytree
from jaxtyping import Array, Int

from bandits_jax.backend.forms import Leaves, Operation, operation_p
from bandits_jax.backend.tracing import TracedStep, in_form, replay


@dataclasses.dataclass(frozen=True)
class Due(Operation):
    """Whether a count of steps has reached `period`. `scan` answers by its own schedule."""

    period: int

    def __call__(self, *operands: Any) -> Leaves:
        return operation_p.bind(*operands, operation=self, backend="reference")

    def form(self, backend: str) -> Callable[..., Leaves]:
        return lambda waited: [waited >= self.period]

    def mapped(self, operands: Sequence[Array], axes: Sequence[Any]) -> tuple[Leaves, list[Any]]:
        return self(*operands), list(axes)


def scan(step: TracedStep, whole: bool, count: Int[Array, ""], *operands: Array) -> Leaves:
    """One run, in groups of steps. Whatever is periodic is due in the first step of each group."""
    constants, state, drawn = step.split(operands)
    length, period = len(drawn[0]), _shortest_period(step)
    groups = len(range(0, length, period or length))
    size = len(range(0, length, groups))

    # One row for all outputs is one write, and so on a GPU one launch.
    kinds = step.result_types[len(state) :]
    packed = len(kinds) > 1 and len({x.dtype for x in kinds}) == 1
    unravel = ravel_pytree([jnp.zeros(x.shape, x.dtype) for x in kinds])[1]

    def advance(due: bool, state: Leaves, index: Int[Array, ""]) -> tuple[Leaves, Leaves]:
        def rule(equation: JaxprEqn, operands: list[Any]) -> Any:
            if _period(equation):
                return [jnp.full_like(operands[0], due, bool)]
            return in_form("reference")(equation, operands)

        row = [lax.dynamic_index_in_dim(x, index, keepdims=False) for x in drawn]
        results = replay(step.jaxpr, [*constants, *state, *row], rule)
        after, outputs = results[: len(state)], results[len(state) :]
        outputs = [ravel_pytree(outputs)[0]] if packed else outputs
        if whole and groups * size == length:
            return after, outputs
        select: Any = functools.partial(jnp.where, index < count)
        return list(map(select, after, state, strict=True)), [
            select(x, jnp.zeros_like(x)) for x in outputs
        ]

    def play_group(state: Leaves, indices: Int[Array, " size"]) -> tuple[Leaves, Leaves]:
        state, first = advance(True, state, indices[0])
        state, rest = lax.scan(functools.partial(advance, False), state, indices[1:])
        return state, [jnp.concatenate([a[None], b]) for a, b in zip(first, rest, strict=True)]

    if period is None:
        state, outputs = lax.scan(functools.partial(advance, False), state, jnp.arange(length))
    else:
        indices = jnp.arange(groups * size).reshape(groups, size)
        state, outputs = lax.scan(play_group, state, indices)
        outputs = [x.reshape(-1, *x.shape[2:])[:length] for x in outputs]
    return [*state, *(jax.vmap(unravel)(outputs[0]) if packed else outputs)]


def _period(equation: JaxprEqn) -> int | None:
    operation = equation.params.get("operation")
    return operation.period if isinstance(operation, Due) else None


def _shortest_period(step: TracedStep) -> int | None:
    periods = []

    def rule(equation: JaxprEqn, operands: list[None]) -> Any:
        periods.append(_period(equation))
        return [None] * len(equation.outvars) if equation.primitive.multiple_results else None

    replay(step.jaxpr, [None] * len(step.operand_types), rule)
    return min(filter(None, periods), default=None)
