"""Telling facts about a decision from work cached from the state, which goes stale under delay."""

from collections.abc import Iterable
from typing import Any

import jax
import jax.numpy as jnp
from jax.extend.core import Jaxpr, Literal

from bandits_jax.core.protocol import Decided, Learner, Round
from bandits_jax.errors import LearnerError


def require_fit_for_delay(learner: Learner, round: Round, name: str) -> None:
    if stale := stale_parts(learner, round):
        raise LearnerError(
            f"{name} would be wrong under delay: update reads {', '.join(stale)}, which act worked "
            "out from a state that has changed by the time late feedback comes. Work it out again "
            "in update or, if it is a fact about the decision, wrap it in bandits_jax.Decided."
        )


def stale_parts(learner: Learner, round: Round) -> list[str]:
    """The parts of the memo that `update` reads, and that depend on the state but are no facts.

    Facts are the probabilities, choices made by comparing numbers, and whatever follows from those.
    """
    state = jax.eval_shape(lambda: learner.init(round.problem))
    noise = jax.eval_shape(lambda: learner.noise(jax.random.key(0), round.problem))
    acting, (_, memo) = jax.make_jaxpr(learner.act, return_shape=True)(state, round, noise)
    probabilities, *remembered = acting.jaxpr.outvars
    state_count = len(jax.tree.leaves(state))
    cached = _reached(acting.jaxpr, acting.jaxpr.invars[:state_count], fact=probabilities)

    scalars = jnp.zeros((), int), jnp.zeros(())
    updating = jax.make_jaxpr(learner.update)(state, round, memo, *scalars).jaxpr
    received = updating.invars[state_count + len(jax.tree.leaves(round)) : -len(scalars)]
    parts = jax.tree.leaves_with_path(memo, is_leaf=lambda x: isinstance(x, Decided))
    paths = [
        None if isinstance(part, Decided) else f"memo{jax.tree_util.keystr(path)}"
        for path, part in parts
        for _ in jax.tree.leaves(part)
    ]
    return [
        path
        for path, made, read in zip(paths, remembered, received, strict=True)
        if path
        and _any_in([made], cached)
        and _any_in(updating.outvars, _reached(updating, [read]))
    ]


def _reached(jaxpr: Jaxpr, sources: Iterable[Any], fact: Any = None) -> set[Any]:
    """The variables that depend on `sources`. Given a `fact`, paths end there and at choices."""
    reached = set(sources)
    for equation in jaxpr.eqns:
        inputs = [x for x in equation.invars if _any_in([x], reached)]
        for result in equation.outvars if inputs else ():
            chosen = all(map(_is_float, inputs)) and not _is_float(result)
            if fact is None or not (result is fact or chosen):
                reached.add(result)
    return reached


def _any_in(variables: Iterable[Any], among: set[Any]) -> bool:
    return any(not isinstance(x, Literal) and x in among for x in variables)


def _is_float(variable: Any) -> bool:
    return jnp.issubdtype(variable.aval.dtype, jnp.floating)
