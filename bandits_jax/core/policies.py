"""Distributions over arms: making them from scores and drawing from them."""

import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, Int, PRNGKeyArray

from bandits_jax.backend import max_last, pointwise, running_sum, stored, sum_last
from bandits_jax.core.draws import open_uniform
from bandits_jax.errors import require_shape

TIE_TOLERANCE = 1e-6
RACE_ROUNDING = 3e-7  # a few units in the last place, by which two workings may differ


def greedy(scores: Float[Array, "... arms"]) -> Float[Array, "... arms"]:
    """All mass on the best arm, shared equally among scores that differ only by rounding.

    Args:
        scores: [..., arms]. Those within 10⁻⁶·max(1, |best|) of the best tie with it.

    Returns:
        Probabilities of the same shape. A NaN score gives NaN.

    Examples:
        >>> bj.greedy(jnp.array([0.2, 0.7, 0.7])).tolist()
        [0.0, 0.5, 0.5]
    """
    scores = jnp.asarray(scores)
    top = max_last(scores)[..., None]
    best = scores >= top - TIE_TOLERANCE * jnp.clip(jnp.abs(top), 1, 1e30)
    # A fast `max` may skip a NaN score, which must not go unnoticed.
    nothing = jnp.where(jnp.isnan(scores), jnp.nan, 0)
    return jnp.where(best, 1 / sum_last(best.astype(float))[..., None], nothing)


def inverse_gaps(
    means: Float[Array, " arms"], gamma: Float[ArrayLike, ""]
) -> Float[Array, " arms"]:
    """1/(K + gamma·gap) for each arm but the best, which gets the rest."""
    best = greedy(means)
    others = (best == 0) / (len(means) + (means.max() - means) * gamma)
    return others + best * (1 - others.sum())


def is_largest(scores: Float[Array, " n"]) -> Bool[Array, " n"]:
    """Which scores equal the largest exactly."""
    scores = stored(scores)  # worked out twice, they could round differently, and none be equal
    return scores == max_last(scores)


def first_best(scores: Float[Array, " n"]) -> Int[Array, ""]:
    """The first place of the largest score."""
    return _first(is_largest(scores))


def _first(flags: Bool[Array, " n"]) -> Int[Array, ""]:
    last = len(flags) - 1
    return last - max_last(jnp.where(flags, last - jnp.arange(last + 1), 0))


def any_best(scores: Float[Array, " n"], uniform: Float[Array, ""]) -> Int[Array, ""]:
    """A place of the largest score; a uniform draw picks among equals. NaN gives no place."""
    ties = running_sum(is_largest(scores).astype(float))
    return sum_last((ties <= uniform * ties[-1]).astype(int))


def race_noise(key: PRNGKeyArray, arms: int) -> Float[Array, " arms"]:
    """Reciprocals of exponential draws, for `race`."""
    return pointwise(lambda u: -1 / jnp.log(u), open_uniform(key, (arms,)))


def race(probabilities: Float[Array, " arms"], noise: Float[Array, " arms"]) -> Int[Array, ""]:
    """Draw an arm by an exponential race. An arm of probability zero never wins."""
    # Not `first_best`: storing the speeds keeps a CPU from compiling the steps as one loop.
    speeds = probabilities * noise
    return _first(speeds >= max_last(speeds) * (1 - RACE_ROUNDING))


def draw_arm(key: PRNGKeyArray, probabilities: Float[Array, " arms"]) -> Int[Array, ""]:
    """Draw one arm from a learner's probabilities. An arm of probability zero is never drawn.

    Args:
        key: The key of this draw.
        probabilities: [arms].

    Examples:
        >>> int(bj.draw_arm(jax.random.key(0), jnp.array([0.0, 0.0, 1.0])))
        2
    """
    require_shape("probabilities", probabilities := jnp.asarray(probabilities), None)
    return race(probabilities, race_noise(key, len(probabilities)))
