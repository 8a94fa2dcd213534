"""What fixed policies earn."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float

from bandits_jax.core.world import Step


class Baselines(NamedTuple):
    """At one step, or summed over steps. An absent expert guesses uniformly."""

    best: Float[Array, "*steps"]
    worst: Float[Array, "*steps"]
    uniform: Float[Array, "*steps"]
    experts: Float[Array, "*steps experts"]


def baselines_of(step: Step) -> Baselines:
    round, values = step.round, step.values.astype(float)
    uniform, followed = values.mean(), (round.policies * values[None]).sum(1)
    if round.ids is not None:
        followed = round.add(jnp.full(round.problem.experts, uniform), followed - uniform)
    return Baselines(values.max(), values.min(), uniform, followed)
