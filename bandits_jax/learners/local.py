"""What the learners that divide the context share."""

import math
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from bandits_jax.backend import irregular_updates, stored
from bandits_jax.core.protocol import Learner, Problem, Round
from bandits_jax.errors import require
from bandits_jax.learners.meta_cmab import MetaCMAB

FLAT = MetaCMAB(ridge=100.0)
IN_BOUNDS: dict[str, Any] = {"mode": "promise_in_bounds", "unique_indices": True}


def require_context(problem: Problem) -> None:
    how = "given: use world=localized, show_context=true, or replay's context"
    require(problem.context_shape is not None, "context", None, how)


def context_of(round: Round) -> Float[Array, " coordinates"]:
    """With no context, all rounds lie at one point."""
    return jnp.zeros(1) if round.context is None else round.context.ravel()


def coordinates(problem: Problem) -> int:
    return math.prod(problem.context_shape or ())


def copies(learner: Learner, problem: Problem, count: int) -> Any:
    """The first state of `count` such learners, stacked."""
    return jax.tree.map(
        lambda x: jnp.broadcast_to(x, (count, *jnp.shape(x))), learner.init(problem)
    )


def policies_at(
    learner: MetaCMAB, states: Any, places: Int[Array, " n"], round: Round
) -> Float[Array, "n arms"]:
    return jax.vmap(lambda state: learner.act(state, round, ())[0])(_taken(states, places))


def updated_at(
    learner: MetaCMAB,
    states: Any,
    places: Int[Array, " n"],
    round: Round,
    arm: Int[Array, ""],
    reward: Float[Array, ""],
) -> Any:
    with irregular_updates():
        after = jax.vmap(lambda x: learner.update(x, round, None, arm, reward))(
            _taken(states, places)
        )
    return jax.tree.map(lambda x, new: x.at[places].set(stored(new), **IN_BOUNDS), states, after)


def _taken(states: Any, places: Int[Array, " n"]) -> Any:
    return jax.tree.map(lambda x: stored(x.at[places].get(**IN_BOUNDS)), states)
