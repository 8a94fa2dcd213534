"""KernelUCB in the disjoint formulation, where all arms share one model."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Int, PRNGKeyArray

from bandits_jax.backend import sum_rows
from bandits_jax.worlds.perlin.kernel_ridge import Expert, Training, fit_to_samples
from bandits_jax.worlds.perlin.landscape import Bandit, arm_values


def train_disjoint_expert(
    key: PRNGKeyArray, landscape: Bandit, arms: int, samples: int, training: Training
) -> Expert:
    """Train one model for `samples` steps, each pulling the most promising of `arms` contexts."""
    kernel_key, context_key, reward_key = jax.random.split(key, 3)
    kernel = training.draw_kernel(kernel_key)
    offered = jax.random.uniform(context_key, (samples, arms, 2))
    points = offered.reshape(-1, 2)
    values = arm_values(landscape, points).reshape(samples, arms)
    outcomes = (jax.random.uniform(reward_key, (samples, 1)) < values) - 0.5

    def step(carry: tuple[Array, ...], t: Int[Array, ""]) -> tuple[Any, Int[Array, ""]]:
        means, variances, rows = carry
        bounds = means + training.exploration * jnp.sqrt(jnp.maximum(variances, 0))
        arm = bounds.reshape(samples, arms)[t].argmax()
        place = t * arms + arm
        earlier = sum_rows(rows[:, place, None], rows)
        covariance = kernel.between(points[place][None], points)[0] - earlier
        scale = lax.rsqrt(jnp.maximum(covariance[place], 0) + kernel.ridge)
        row = covariance * scale
        shift = covariance * (scale**2 * (outcomes[t, arm] - means[place]))
        return (means + shift, variances - row**2, rows.at[t].set(row)), arm

    start = jnp.zeros(len(points)), jnp.ones(len(points)), jnp.zeros((samples, len(points)))
    _, pulls = lax.scan(step, start, jnp.arange(samples))
    chosen = jnp.arange(samples), pulls
    return fit_to_samples(kernel, offered[chosen], outcomes[chosen][:, None])
