"""Experts who advise by kernel ridge regression on samples of their own biased bandit."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, Int, PRNGKeyArray

from bandits_jax.backend import (
    cholesky,
    decay,
    differences,
    extremes,
    inverse_tenth_root,
    matmul,
    positive_inverse,
    solve_lower,
    stored,
    uniform,
)
from bandits_jax.errors import require_shape
from bandits_jax.worlds.perlin.design import Design
from bandits_jax.worlds.perlin.landscape import Bandit, arm_values


class Kernel(NamedTuple):
    """With u = scale·(x - x'): exp(-‖u‖₁) if `laplacian`, else (1 + 5‖u‖²)^-0.1."""

    laplacian: Bool[Array, ""]
    ridge: Float[ArrayLike, ""]
    scale: Float[ArrayLike, ""]

    def between(self, a: Float[Array, "m 2"], b: Float[Array, "n 2"]) -> Float[Array, "m n"]:
        across, up = differences(a, b)
        sharp = decay(self.scale * (jnp.abs(across) + jnp.abs(up)))
        broad = inverse_tenth_root(1 + 5 * self.scale**2 * (across**2 + up**2))
        return jnp.where(self.laplacian, sharp, broad)

    def factor(
        self, samples: Float[Array, "n 2"], used: Bool[Array, " n"] | None = None
    ) -> Float[Array, "n n"]:
        """The Cholesky factor of Gram + ridge·I. Unused samples are cut off from the rest."""
        gram = self.between(samples, samples)
        if used is not None:
            keep = stored(used.astype(float))
            gram *= keep[:, None] * keep[None]
        return cholesky(gram + self.ridge * jnp.eye(len(samples)))


class Training(NamedTuple):
    """The constants of an [expert's regression](model.md#experts).

    With u = kernel_scale·(x - x'), an expert's kernel is exp(-‖u‖₁) or (1 + 5‖u‖²)^-0.1.

    Attributes:
        ridge: What is added to the diagonal of the Gram matrix.
        kernel_scale: The factor on the difference of two contexts.
        laplacian_share: The chance that an expert has the first kernel.
        exploration: The weight that `kernel_ucb` training puts on the standard deviation.

    Examples:
        >>> bandit = bj.sample_bandit(jax.random.key(0), arms=2)
        >>> training = bj.Training(laplacian_share=1.0)
        >>> bool(bj.fit_expert(jax.random.key(1), bandit, 10, training).kernel.laplacian)
        True
    """

    ridge: float = Design.expert_ridge
    kernel_scale: float = Design.kernel_scale
    laplacian_share: float = Design.laplacian_share
    exploration: float = Design.expert_exploration

    def draw_kernel(self, key: PRNGKeyArray) -> Kernel:
        return Kernel(
            jax.random.bernoulli(key, self.laplacian_share), self.ridge, self.kernel_scale
        )


USUAL_TRAINING = Training()


class Expert(NamedTuple):
    """A fitted expert, who advises scale·kernel(x, samples)·weights + offset, clipped to [0, 1].

    Scaling the weights themselves would, under `vmap`, cost their transpose in every block.
    """

    kernel: Kernel
    samples: Float[Array, "samples 2"]
    weights: Float[Array, "samples arms"]
    scale: Float[Array, ""]
    offset: Float[Array, ""]
    pulls: Int[Array, " samples"] | None
    """The one arm seen at each sample; `None` means that every arm was."""


def fit_expert(
    key: PRNGKeyArray,
    bandit: Bandit,
    samples: int = Design.training_samples,
    training: Training = USUAL_TRAINING,
) -> Expert:
    """A `kernel_ridge` expert, fitted to one Bernoulli reward of every arm at uniform contexts.

    Its weights are (Gram + ridge·I)⁻¹(rewards - ½).

    Args:
        key: The key of its kernel and its samples.
        bandit: The bandit that it learns from.
        samples: The number of contexts.
        training: The constants of the regression.

    Returns:
        The expert, to hand to `advise`.

    Examples:
        >>> bandit = bj.sample_bandit(jax.random.key(0), arms=3)
        >>> bj.fit_expert(jax.random.key(1), bandit, samples=10).weights.shape
        (10, 3)
    """
    kernel_key, context_key, reward_key = jax.random.split(key, 3)
    contexts = uniform(context_key, (samples, 2))
    draws = uniform(reward_key, (samples, len(bandit)))
    rewards = stored(draws.T) < stored(arm_values(bandit, contexts).T)
    return fit_to_samples(training.draw_kernel(kernel_key), contexts, stored(rewards - 0.5).T)


def fit_to_samples(
    kernel: Kernel, contexts: Float[Array, "samples 2"], targets: Float[Array, "samples arms"]
) -> Expert:
    # Inverting once leaves only matrix products to repeat for every Δ.
    identity = jnp.eye(len(contexts))
    inverse = positive_inverse(kernel.between(contexts, contexts) + kernel.ridge * identity)
    dual = matmul(inverse, targets)
    return rescaled_expert(kernel, contexts, dual, targets - kernel.ridge * dual, None)


def rescaled_expert(
    kernel: Kernel,
    contexts: Float[Array, "samples 2"],
    dual: Float[Array, "samples arms"],
    fitted: Float[Array, "samples ..."],
    pulls: Int[Array, " samples"] | None,
) -> Expert:
    """Map the smallest and largest fitted values to 0 and 1, or everything to 1/2 if they agree."""
    low, high = extremes(fitted)
    span = high - low
    scale = jnp.where(span > 1e-6, 1 / jnp.maximum(span, 1e-6), 0)
    return Expert(kernel, contexts, dual, scale, jnp.where(span > 1e-6, -low * scale, 0.5), pulls)


def advise(expert: Expert, contexts: Float[Array, "points 2"]) -> Float[Array, "points arms"]:
    """An expert's advice: its estimate of every arm's value at each context.

    Predictions are mapped so that the smallest and largest fitted training values become 0 and 1,
    and then clipped. A fit with no spread advises ½.

    Args:
        expert: From `fit_expert` or `train_expert`.
        contexts: [points, 2], in the unit square.

    Returns:
        [points, arms], from 0 to 1.

    Examples:
        >>> expert = bj.fit_expert(jax.random.key(1), bj.sample_bandit(jax.random.key(0), 3), 10)
        >>> advice = bj.advise(expert, expert.samples)
        >>> print(advice.shape, f"{advice.min():.2f} {advice.max():.2f}")
        (10, 3) 0.00 1.00
    """
    require_shape("contexts", contexts, None, 2)
    return as_advice(expert, estimate(expert, contexts))


def estimate(expert: Expert, contexts: Float[Array, "points 2"]) -> Float[Array, "points arms"]:
    """The regression's own prediction."""
    return matmul(expert.kernel.between(contexts, expert.samples), expert.weights)


def as_advice(
    expert: Expert, estimates: Float[Array, "*points arms"]
) -> Float[Array, "*points arms"]:
    return jnp.clip(estimates * expert.scale + expert.offset, 0, 1)


def deviation(expert: Expert, contexts: Float[Array, "points 2"]) -> Float[Array, "points 1"]:
    """The posterior standard deviation of an expert who saw every arm at every sample."""
    similarity = expert.kernel.between(expert.samples, contexts)
    explained = solve_lower(expert.kernel.factor(expert.samples), similarity)
    return jnp.sqrt(jnp.maximum(1 - (explained**2).sum(0), 0))[:, None]
