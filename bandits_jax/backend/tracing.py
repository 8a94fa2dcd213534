"""A step traced once, and a way to replay it under other rules."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any

from jax.extend.core import Jaxpr, JaxprEqn, Literal

from bandits_jax.backend.forms import operation_p

OWN_DERIVATIVES = ("custom_jvp_call", "custom_vjp_call")
"""Calls that only a rule may write out, since that loses their derivatives."""
Rule = Callable[[JaxprEqn, list[Any]], Any]
Constant = Callable[[Any, Any], Any]


def replay(
    jaxpr: Jaxpr, arguments: Sequence[Any], rule: Rule, constant: Constant = lambda x, _: x
) -> list[Any]:
    """Run `jaxpr` on its constants and inputs, with `rule` for each equation but `jit`.

    `constant(value, type)` makes the operands that stand for literals.
    """
    values = dict(zip([*jaxpr.constvars, *jaxpr.invars], arguments, strict=True))

    def read(variables: Sequence[Any]) -> list[Any]:
        return [constant(x.val, x.aval) if isinstance(x, Literal) else values[x] for x in variables]

    for equation in jaxpr.eqns:
        operands = read(equation.invars)
        if equation.primitive.name == "jit":
            result = replay_closed(equation.params["jaxpr"], operands, rule, constant)
        else:
            result = rule(equation, operands)
        results = result if equation.primitive.multiple_results else [result]
        values.update(zip(equation.outvars, results, strict=True))
    return read(jaxpr.outvars)


def replay_closed(
    closed: Any, inputs: Sequence[Any], rule: Rule, constant: Constant = lambda x, _: x
) -> list[Any]:
    """`replay` for what `jax.make_jaxpr` returns, which carries its constants."""
    pairs = zip(closed.consts, closed.jaxpr.constvars, strict=True)
    constants = [constant(value, variable.aval) for value, variable in pairs]
    return replay(closed.jaxpr, [*constants, *inputs], rule, constant)


def bind(equation: JaxprEqn, operands: Sequence[Any]) -> Any:
    primitive = equation.primitive
    return primitive.bind(*operands, **primitive.get_bind_params(equation.params))


def in_form(backend: str) -> Rule:
    """The rule that writes out each neutral operation in its form for `backend`."""

    def rule(equation: JaxprEqn, operands: list[Any]) -> Any:
        if equation.primitive is operation_p:
            return equation.params["operation"].form(backend)(*operands)
        return bind(equation, operands)

    return rule


@dataclasses.dataclass(frozen=True, eq=False)
class TracedStep:
    """One step of one run: (constants, state, drawn) to (state, outputs), all as flat lists."""

    jaxpr: Jaxpr
    state_count: int

    def split(self, operands: Sequence[Any]) -> tuple[list[Any], list[Any], list[Any]]:
        """Anything listed in the order of the operands, as constants, state and drawn."""
        first = len(self.jaxpr.constvars)
        last = first + self.state_count
        return list(operands[:first]), list(operands[first:last]), list(operands[last:])

    @property
    def operand_types(self) -> list[Any]:
        return [x.aval for x in (*self.jaxpr.constvars, *self.jaxpr.invars)]

    @property
    def result_types(self) -> list[Any]:
        return [x.aval for x in self.jaxpr.outvars]

    @functools.cached_property
    def sources(self) -> list[frozenset[int]]:
        """For each result, the operands that can reach it in any number of steps."""

        def rule(equation: JaxprEqn, operands: list[frozenset[int]]) -> Any:
            joined = frozenset[int]().union(*operands)
            return (
                [joined] * len(equation.outvars) if equation.primitive.multiple_results else joined
            )

        own = [frozenset([i]) for i in range(len(self.operand_types))]
        reached = replay(self.jaxpr, own, rule, lambda *_: frozenset())
        state = self.split(range(len(own)))[1]
        for _ in state:
            earlier = dict(zip(state, reached, strict=False))
            reached = [x.union(*(earlier.get(i, ()) for i in x)) for x in reached]
        return [x | {state[i]} if i < len(state) else x for i, x in enumerate(reached)]
