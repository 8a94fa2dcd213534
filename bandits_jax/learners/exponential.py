"""Exponential weights over experts who may be absent, shared by the EXP4 family."""

import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float

from bandits_jax.backend import sum_rows
from bandits_jax.core.protocol import Round

# Finite, so that the uniform policy is left when nobody is present.
NO_WEIGHT = -1e30


def mix(
    round: Round,
    log_weights: Float[Array, "rows #arms"],
    uniform_log_weight: Float[ArrayLike, ""] = NO_WEIGHT,
) -> Float[Array, " arms"]:
    """The softmax-weighted mean of the present experts' greedy policies and the uniform one."""
    log_weights = jnp.where(round.present[:, None], log_weights, NO_WEIGHT)
    top = jnp.maximum(log_weights.max(0), uniform_log_weight)
    weights, uniform = jnp.exp(log_weights - top[None]), jnp.exp(uniform_log_weight - top)
    mixed = sum_rows(weights, round.policies) + uniform / round.problem.arms
    return mixed / (weights.sum(0) + uniform)
