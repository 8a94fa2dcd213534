"""Experts in two clusters that share their errors."""

import dataclasses
import math
from typing import Literal

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray, UInt32

from bandits_jax.backend import stored
from bandits_jax.core.draws import (
    keys_at,
    ranks_of,
    subkey,
    uniform_from,
)
from bandits_jax.core.hyperparameters import require_choices
from bandits_jax.core.protocol import Problem, Round
from bandits_jax.core.world import Step, World
from bandits_jax.errors import require
from bandits_jax.learners.local import copies


class Correlated(World):
    """Each expert gives a noisy copy of the values: their own, or their cluster's.

    The first quarter of the experts share a copy at the first one's distortion d, and the rest
    one at the last one's. Ranks ρ are new at each step.

    In regression the values are f = 0.1 + 0.8ρ/(K - 1). An error e gives d = 0.2 + 0.6e, and a
    copy is (1 - 2d)⁺f + (2d - 1)⁺(1 - f), with uniform noise for the rest. In classification
    f ∝ 10^ρ and d = 0.2 + 0.8e; a copy is f, but on a share d of the steps it has other ranks.

    Attributes:
        kind: Regression or classification.
        errors: Whether all have the `error`, or theirs run evenly from 0 to it. A lone expert
            has it.
        error: From 0 to 1.
        correlation: The chance of taking the cluster's copy: for each entry in regression, and for
            each step in classification.

    Examples:
        >>> world = bj.Correlated(arms=2, experts=8, steps=1, correlation=1.0)
        >>> advice = world.rounds(jax.random.key(0), jnp.arange(1))[1].round.advice[0]
        >>> len(np.unique(advice, axis=0))
        2

    References:
        The code `axelabels/CDM_BIAS`, at commit 68aaa11.
    """

    _: dataclasses.KW_ONLY
    arms: int = 16
    experts: int = 16
    kind: Literal["regression", "classification"] = "regression"
    errors: Literal["homogeneous", "heterogeneous"] = "heterogeneous"
    error: float = 0.5
    correlation: float = 0.5

    def check(self, problem: Problem) -> None:
        require_choices(self)
        require(0 <= self.error <= 1, "error", self.error, "from 0 to 1")
        require(0 <= self.correlation <= 1, "correlation", self.correlation, "from 0 to 1")

    @property
    def problem(self) -> Problem:
        mean = 0.5 if self.kind == "regression" else 1 / self.arms
        return Problem(self.arms, self.experts, self.steps, mean, mean)

    def rounds(self, state: PRNGKeyArray, steps: Int[Array, " steps"]) -> tuple[PRNGKeyArray, Step]:
        alike = self.errors == "homogeneous" or self.experts == 1
        errors = self.error * jnp.linspace(float(alike), 1, self.experts)
        own = 0.2 + (0.6 if self.kind == "regression" else 0.8) * errors
        distortions = jnp.concatenate([own[:1], own[-1:], own])[:, None]  # the clusters' first
        in_first = (jnp.arange(self.experts) < round(self.experts / 4))[:, None]
        copy = _blended if self.kind == "regression" else _swapped

        def words(key: PRNGKeyArray) -> UInt32[Array, "rows arms"]:
            return jax.random.bits(key, (self.experts + 4, self.arms), jnp.uint32)

        def step(bits: UInt32[Array, "rows arms"], ranks: Int[Array, "ranked arms"]) -> Step:
            values, copies, chances = copy(ranks, bits[2:], distortions)
            shared = jnp.where(in_first, copies[:1], copies[1:2])
            advice = jnp.where(chances[2:] < self.correlation, shared, copies[2:])
            rewards = (uniform_from(bits[0, 0]) < values).astype(float)
            return Step(Round.of(self.problem, advice), rewards, values)

        bits = stored(jax.vmap(words)(keys_at(subkey(state, "rounds"), steps)))
        # Classification ranks each copy too, by the high halves of its words.
        ranked = bits[:, 1:2] if self.kind == "regression" else bits[:, 1:] >> 16 << 16
        return state, jax.vmap(step)(bits, ranks_of(ranked))


Ranks = Int[Array, "ranked arms"]
"""Those of the values, then those of each copy that needs any."""
Words = UInt32[Array, "copies arms"]
Copies = tuple[Float[Array, " arms"], Float[Array, "copies arms"], Float[Array, "copies #arms"]]
"""The values, their copies, and the uniform draws that choose between a copy and its cluster's."""


def _blended(ranks: Ranks, bits: Words, d: Float[Array, "copies 1"]) -> Copies:
    values = stored(0.1 + 0.8 * ranks[0] / (ranks.shape[1] - 1))
    kept, reverse = jnp.maximum(1 - 2 * d, 0), jnp.maximum(2 * d - 1, 0)
    noise = (1 - kept - reverse) * _half_word(bits >> 16)
    return values, kept * values[None] + reverse * (1 - values[None]) + noise, _half_word(bits)


def _swapped(ranks: Ranks, bits: Words, d: Float[Array, "copies 1"]) -> Copies:
    arms = ranks.shape[1]
    made = stored(jnp.exp(math.log(10) * (ranks - arms + 1)) * 0.9 / (1 - 0.1**arms))
    return (
        made[0],
        jnp.where(_half_word(bits[:, :1]) < d, made[1:], made[:1]),
        _half_word(bits[:, 1:2]),
    )


def _half_word(bits: UInt32[Array, "*shape"]) -> Float[Array, "*shape"]:
    """A uniform draw from the low 16 bits: random words are most of this world's cost."""
    return ((bits & 0xFFFF).astype(float) + 0.5) / 2**16
