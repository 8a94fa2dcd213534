"""Experts trained by KernelUCB, one pull at a time, as in Abels et al., section 4.

Each arm's posterior is kept through V = L⁻¹·kernel(samples, contexts), with L the Cholesky factor
of its samples' Gram + ridge·I. A pull adds one row to V, and V's column at that context is the new
row of L, so nothing is ever factored. V is made afresh for each block of contexts.
"""

import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, ArrayLike, Float, Int, PRNGKeyArray

from bandits_jax.backend import (
    by_size,
    column_products,
    ragged,
    solve_lower,
    stored,
    sum_last,
    with_part,
)
from bandits_jax.core.policies import is_largest, race, race_noise
from bandits_jax.worlds.perlin.design import Design
from bandits_jax.worlds.perlin.kernel_ridge import (
    USUAL_TRAINING,
    Expert,
    Kernel,
    Training,
    rescaled_expert,
)
from bandits_jax.worlds.perlin.landscape import Bandit, arm_values

BLOCK = 128


class History(NamedTuple):
    """Each arm's samples so far, in the order of their pulls."""

    counts: Int[Array, " arms"]
    steps: Int[Array, "arms room"]
    residuals: Float[Array, "arms room"]
    """L⁻¹ times the outcomes."""
    factor_rows: Float[Array, "steps room"]
    """The row that each step added to its arm's L."""

    def factor(self, arm: Int[Array, ""], size: int) -> Float[Array, "size size"]:
        """The arm's L, padded with the identity."""
        rows = self.factor_rows.at[self.steps[arm, :size], :size].get(mode="promise_in_bounds")
        return jnp.where(jnp.arange(size)[:, None] < self.counts[arm], rows, jnp.eye(size))


class Posteriors(NamedTuple):
    """Each arm's, at the contexts of a block."""

    whitened: Float[Array, "arms room block"]
    """V. Its rows beyond an arm's count are left over from earlier blocks."""
    means: Float[Array, "arms block"]
    variances: Float[Array, "arms block"]


def sample_cap(arms: int, samples: int) -> int:
    """The most pulls that one arm may take; under 0.1% of arms want more."""
    return min(arms * samples, math.ceil(max(samples, 100) * (1.2 + 0.8 * math.sqrt(arms))))


def training_floats(arms: int, samples: int) -> int:
    """Roughly what one expert holds while it trains."""
    return (2 * arms * (samples + BLOCK) + 4 * sample_cap(arms, samples)) * sample_cap(
        arms, samples
    )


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
    pulls, dual = ragged(_trained, contexts, outcomes, ties, exploration, *kernel)
    pulls = pulls.astype(int)
    targets = outcomes[jnp.arange(len(pulls)), pulls]
    weights = jax.nn.one_hot(pulls, outcomes.shape[1]) * dual[:, None]
    return rescaled_expert(kernel, contexts, weights, targets - kernel.ridge * dual, pulls)


def _trained(
    contexts: Float[Array, "steps 2"],
    outcomes: Float[Array, "steps arms"],
    ties: Float[Array, "steps arms"],
    exploration: Float[ArrayLike, ""],
    *constants: Any,
) -> Float[Array, "2 steps"]:
    """The arm that each step pulled, and its sample's weight in that arm's regression."""
    kernel, (steps, arms) = Kernel(*constants), outcomes.shape
    cap = sample_cap(arms, steps // arms)
    longest = min(steps, BLOCK)
    block = next((size for size in range(longest, longest // 2, -1) if steps % size == 0), longest)
    sizes = _sizes(cap)

    def train_block(turn: Int[Array, ""], carry: tuple[History, Posteriors]) -> Any:
        first = jnp.minimum(turn * block, steps - block)
        pulled = turn * block - first if steps % block else 0  # where the last block overlaps
        points = lax.dynamic_slice_in_dim(contexts, first, block)
        prior = kernel.between(points, points)

        def pull(t: Int[Array, ""], carry: tuple[History, Posteriors]) -> Any:
            (history, (_, means, variances)), step = carry, first + t
            bounds = means[:, t] + exploration * jnp.sqrt(jnp.maximum(variances[:, t], 0))
            bounds = jnp.where(history.counts < cap, bounds, -jnp.inf)
            arm = race(is_largest(bounds).astype(float), ties[step]).astype(int)
            return _observe(kernel, *carry, prior[t], arm, outcomes[step, arm], step, t)

        posteriors = _posteriors_at(kernel, contexts, points, sizes, *carry)
        return lax.fori_loop(pulled, block, pull, (carry[0], posteriors))

    by_arm, in_block = jnp.zeros((arms, sizes[-1])), jnp.zeros((arms, block))
    history = History(
        jnp.zeros(arms, int), by_arm.astype(int), by_arm, jnp.zeros((steps, sizes[-1]))
    )
    start = history, Posteriors(jnp.zeros((arms, sizes[-1], block)), in_block, in_block)
    history, _ = lax.fori_loop(0, math.ceil(steps / block), train_block, start)

    def add_dual(size: int, arm: Int[Array, ""], dual: Array) -> Float[Array, "arms room"]:
        solved = solve_lower(history.factor(arm, size), history.residuals[arm, :size, None], True)
        return with_part(dual, solved[:, 0], arm)

    dual = by_size(add_dual, sizes[::-2][::-1], history.counts, by_arm)
    places = jnp.where(jnp.arange(sizes[-1])[None] < history.counts[:, None], history.steps, steps)
    both = jnp.stack([by_arm + jnp.arange(arms)[:, None], dual])
    return jnp.zeros((2, steps)).at[:, places].set(both, mode="drop")


def _posteriors_at(
    kernel: Kernel,
    contexts: Float[Array, "steps 2"],
    points: Float[Array, "block 2"],
    sizes: list[int],
    history: History,
    spent: Posteriors,
) -> Posteriors:
    """Those at `points`, in the place of the last block's."""

    def add_arm(size: int, arm: Int[Array, ""], so_far: Posteriors) -> Posteriors:
        used = stored((jnp.arange(size) < history.counts[arm]).astype(float))
        similarity = kernel.between(points, contexts[history.steps[arm, :size]]) * used[None]
        own = solve_lower(history.factor(arm, size), stored(similarity).T).T
        return Posteriors(
            with_part(so_far.whitened, own.T, arm),
            with_part(so_far.means, sum_last(own * history.residuals[arm, None, :size]), arm),
            with_part(so_far.variances, 1 - sum_last(own**2), arm),
        )

    return by_size(add_arm, sizes, history.counts, spent)


def _observe(
    kernel: Kernel,
    history: History,
    posteriors: Posteriors,
    prior: Float[Array, " block"],
    arm: Int[Array, ""],
    outcome: Float[Array, ""],
    step: Int[Array, ""],
    t: Int[Array, ""],
) -> tuple[History, Posteriors]:
    """After a pull at the block's `t`-th context, whose kernel with the others is `prior`."""
    (whitened, means, variances), arm = posteriors, stored(arm)
    count = stored(history.counts[arm])
    column, explained = column_products(whitened, arm, t, count)
    covariance = prior - explained
    width = stored(jnp.sqrt(jnp.maximum(covariance[t], 0) + kernel.ridge))
    row, residual = stored(covariance / width), stored((outcome - means[arm, t]) / width)
    return History(
        with_part(history.counts, count + 1, arm),
        with_part(history.steps, step, arm, count),
        with_part(history.residuals, residual, arm, count),
        with_part(with_part(history.factor_rows, column, step), width, step, count),
    ), Posteriors(
        with_part(whitened, row, arm, count),
        with_part(means, means[arm] + residual * row, arm),
        with_part(variances, variances[arm] - row**2, arm),
    )


def _sizes(cap: int) -> list[int]:
    """An arm's samples are padded to the next of these, the last of which is its room."""
    room = math.ceil(cap / 16)
    return sorted(
        {16 * min(room, math.ceil(1.4**power)) for power in range(2 * room.bit_length() + 2)}
    )


def arm_deviations(
    expert: Expert, contexts: Float[Array, "points 2"]
) -> Float[Array, "points arms"]:
    """Each arm's posterior standard deviation, for an expert who saw one arm at each sample."""
    kernel, pulls, arms = expert.kernel, expert.pulls, expert.weights.shape[1]
    assert pulls is not None
    counts, by_arm = (pulls[None] == jnp.arange(arms)[:, None]).sum(1), jnp.argsort(pulls)
    starts, sizes = jnp.cumsum(counts) - counts, _sizes(sample_cap(arms, len(pulls) // arms))

    def add_arm(size: int, arm: Int[Array, ""], so_far: Array) -> Float[Array, "arms points"]:
        samples = expert.samples[
            by_arm[jnp.minimum(starts[arm] + jnp.arange(size), len(pulls) - 1)]
        ]
        used = jnp.arange(size) < counts[arm]
        similarity = kernel.between(samples, contexts) * used[:, None]
        explained = (solve_lower(kernel.factor(samples, used), similarity) ** 2).sum(0)
        return with_part(so_far, jnp.sqrt(jnp.maximum(1 - explained, 0)), arm)

    return by_size(add_arm, sizes, counts, jnp.zeros((arms, len(contexts)))).T
