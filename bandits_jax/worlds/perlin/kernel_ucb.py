"""Experts trained by KernelUCB, one pull at a time, as in Abels et al., section 4.

Training goes in blocks. Each arm's posterior over a block's contexts is computed once, from its
earlier samples; the steps within the block then only condition that posterior on their own pulls.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, ArrayLike, Bool, Float, Int, PRNGKeyArray

from bandits_jax.backend import matmul, solve_lower, sum_rows
from bandits_jax.core.policies import race, race_noise
from bandits_jax.worlds.perlin.design import Design
from bandits_jax.worlds.perlin.kernel_ridge import (
    USUAL_TRAINING,
    Expert,
    Kernel,
    Training,
    fit_to_samples,
    rescaled_expert,
)
from bandits_jax.worlds.perlin.landscape import Bandit, arm_values

UNPULLED = -1


class ArmData(NamedTuple):
    """One arm's samples, padded to a fixed number."""

    rows: Int[Array, " padded"]
    used: Bool[Array, " padded"]
    samples: Float[Array, "padded 2"]
    factor: Float[Array, "padded padded"]


def sample_cap(arms: int, samples: int) -> int:
    """The most pulls that one arm may take; under 0.1% of arms want more."""
    return min(arms * samples, math.ceil(max(samples, 100) * (1.2 + 0.8 * math.sqrt(arms))))


def training_floats(arms: int, samples: int) -> int:
    """Roughly what one expert holds while it trains."""
    return 2 * arms * samples**2 + 4 * sample_cap(arms, samples) ** 2


def train_expert(
    key: PRNGKeyArray,
    bandit: Bandit,
    samples: int = Design.training_samples,
    training: Training = USUAL_TRAINING,
) -> Expert:
    """A `kernel_ucb` expert, trained one pull at a time.

    Each step pulls the arm with the largest posterior mean + exploration·σ at a uniform context,
    and only that arm's model learns.

    Args:
        key: The key of its kernel and its samples.
        bandit: The bandit that it learns from.
        samples: It trains for this many steps times the number of arms.
        training: The constants of the regression.

    Returns:
        The expert, to hand to `advise`.

    Examples:
        >>> bandit = bj.sample_bandit(jax.random.key(0), arms=3)
        >>> bj.train_expert(jax.random.key(1), bandit, samples=4).pulls.shape
        (12,)

    References:
        Abels et al., *Dealing with Expert Bias in Collective Decision-Making*, section 4.
    """
    arms = len(bandit)
    kernel_key, context_key, reward_key, tie_key = jax.random.split(key, 4)
    kernel = training.draw_kernel(kernel_key)
    contexts = jax.random.uniform(context_key, (arms * samples, 2))
    draws = jax.random.uniform(reward_key, (arms * samples, 1))
    outcomes = (draws < arm_values(bandit, contexts)) - 0.5
    ties = jax.vmap(race_noise, (0, None))(jax.random.split(tie_key, arms * samples), arms)
    return train_on_draws(kernel, contexts, outcomes, ties, training.exploration)


def train_on_draws(
    kernel: Kernel,
    contexts: Float[Array, "steps 2"],
    outcomes: Float[Array, "steps arms"],
    ties: Float[Array, "steps arms"],
    exploration: Float[ArrayLike, ""] = Design.expert_exploration,
) -> Expert:
    steps, arms = outcomes.shape
    block = max(size for size in range(1, 101) if steps % size == 0)
    cap = sample_cap(arms, steps // arms)

    def seen(pulls: Int[Array, " steps"]) -> Float[Array, " steps"]:
        return outcomes[jnp.arange(steps), pulls]

    def train_block(pulls: Int[Array, " steps"], first: Int[Array, ""]) -> tuple[Array, None]:
        points, paid, tie_draws = (
            lax.dynamic_slice_in_dim(x, first, block) for x in (contexts, outcomes, ties)
        )
        targets = seen(pulls)

        def arm_posterior(data: ArmData) -> tuple[Array, Array]:
            similarity = kernel.between(data.samples, points)
            right = jnp.concatenate([similarity, targets[data.rows, None]], 1)
            solved = solve_lower(data.factor, right * data.used[:, None])
            products = matmul(solved.T, solved)
            return products[-1, :-1], products[:-1, :-1]

        means, explained = _for_each_arm(kernel, contexts, pulls, arms, arm_posterior)
        room = cap - _counts(pulls, arms)
        pulled = _pull_block(kernel, points, means, explained, room, paid, tie_draws, exploration)
        return lax.dynamic_update_slice_in_dim(pulls, pulled, first, 0), None

    pulls, _ = lax.scan(train_block, jnp.full(steps, UNPULLED, int), jnp.arange(0, steps, block))
    targets = seen(pulls)

    def arm_dual(data: ArmData) -> Float[Array, " steps"]:
        half = solve_lower(data.factor, (targets[data.rows] * data.used)[:, None])
        return jnp.zeros(steps).at[data.rows].add(solve_lower(data.factor, half, True)[:, 0])

    dual = _for_each_arm(kernel, contexts, pulls, arms, arm_dual).T
    return rescaled_expert(kernel, contexts, dual, targets - kernel.ridge * dual.sum(1), pulls)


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
        row, shift = _condition(kernel, covariance, place, outcomes[t, arm] - means[place])
        return (means + shift, variances - row**2, rows.at[t].set(row)), arm

    start = jnp.zeros(len(points)), jnp.ones(len(points)), jnp.zeros((samples, len(points)))
    _, pulls = lax.scan(step, start, jnp.arange(samples))
    chosen = jnp.arange(samples), pulls
    return fit_to_samples(kernel, offered[chosen], outcomes[chosen][:, None])


def arm_deviations(
    expert: Expert, contexts: Float[Array, "points 2"]
) -> Float[Array, "points arms"]:
    """Each arm's posterior standard deviation, for an expert who saw one arm at each sample."""
    assert expert.pulls is not None

    def arm_deviation(data: ArmData) -> Float[Array, " points"]:
        similarity = expert.kernel.between(data.samples, contexts) * data.used[:, None]
        return jnp.sqrt(jnp.maximum(1 - (solve_lower(data.factor, similarity) ** 2).sum(0), 0))

    arms = expert.weights.shape[1]
    return _for_each_arm(expert.kernel, expert.samples, expert.pulls, arms, arm_deviation).T


def _pull_block(
    kernel: Kernel,
    points: Float[Array, "block 2"],
    means: Float[Array, "arms block"],
    explained: Float[Array, "arms block block"],
    room: Int[Array, " arms"],
    outcomes: Float[Array, "block arms"],
    ties: Float[Array, "block arms"],
    exploration: Float[ArrayLike, ""],
) -> Int[Array, " block"]:
    arms, block = means.shape
    prior = kernel.between(points, points)

    def step(t: Int[Array, ""], carry: tuple[Array, ...]) -> tuple[Array, ...]:
        means, variances, room, rows, pulls = carry
        bounds = means[:, t] + exploration * jnp.sqrt(jnp.maximum(variances[:, t], 0))
        bounds = jnp.where(room > 0, bounds, -jnp.inf)
        arm = race((bounds == bounds.max()).astype(float), ties[t])
        earlier = sum_rows(jnp.where(pulls == arm, rows[:, t], 0)[:, None], rows)
        covariance = prior[t] - explained[arm, t] - earlier
        row, shift = _condition(kernel, covariance, t, outcomes[t, arm] - means[arm, t])
        pulled = jnp.arange(arms) == arm
        return (
            means + jnp.outer(pulled, shift),
            variances - jnp.outer(pulled, row**2),
            room - pulled,
            rows.at[t].set(row),
            pulls.at[t].set(arm),
        )

    variances = 1 - jnp.diagonal(explained, axis1=1, axis2=2)
    start = means, variances, room, jnp.zeros((block, block)), jnp.full(block, UNPULLED, int)
    return lax.fori_loop(0, block, step, start)[-1]


def _condition(
    kernel: Kernel, covariance: Float[Array, " n"], place: Int[Array, ""], error: Float[Array, ""]
) -> tuple[Float[Array, " n"], Float[Array, " n"]]:
    """Observing `place` takes row·rowᵀ from the covariance and adds the shift to the means."""
    scale = lax.rsqrt(jnp.maximum(covariance[place], 0) + kernel.ridge)
    return covariance * scale, covariance * (scale**2 * error)


def _counts(pulls: Int[Array, " steps"], arms: int) -> Int[Array, " arms"]:
    return (pulls[None] == jnp.arange(arms)[:, None]).sum(1)


def _for_each_arm(
    kernel: Kernel,
    contexts: Float[Array, "steps 2"],
    pulls: Int[Array, " steps"],
    arms: int,
    function: Callable[[ArmData], Any],
) -> Any:
    """Apply `function` to each arm's samples, padded only to the next of a few fixed sizes.

    Arms go from the least pulled to the most, so that experts trained together need like sizes.
    """
    cap = sample_cap(arms, len(pulls) // arms)
    sizes = [size for size in (16, 48, 96, 144, 208, 320, 640) if size < cap] + [cap]
    counts = _counts(pulls, arms)
    ends = jnp.cumsum(counts) + (pulls == UNPULLED).sum()
    by_arm = jnp.argsort(pulls)

    def padded_to(size: int) -> Callable[[Int[Array, ""]], Any]:
        def apply(arm: Int[Array, ""]) -> Any:
            rows = by_arm[jnp.minimum(ends[arm] - counts[arm] + jnp.arange(size), len(pulls) - 1)]
            used = jnp.arange(size) < counts[arm]
            return function(
                ArmData(rows, used, contexts[rows], kernel.factor(contexts[rows], used))
            )

        return apply

    def one_arm(arm: Int[Array, ""]) -> Any:
        fitting = _largest_in_batch((counts[arm] > jnp.array(sizes)).sum())
        return lax.switch(fitting, [padded_to(size) for size in sizes], arm)

    order = jnp.argsort(counts)
    return jax.tree.map(lambda x: x[jnp.argsort(order)], lax.map(one_arm, order))


@jax.custom_batching.custom_vmap
def _largest_in_batch(index: Int[Array, ""]) -> Int[Array, ""]:
    """Under `vmap`, one index for the whole batch: `switch` then runs one branch, not all."""
    return index


@_largest_in_batch.def_vmap
def _(size: int, batched: list[bool], index: Int[Array, " batch"]) -> tuple[Array, bool]:
    return _largest_in_batch(index.max()), False
