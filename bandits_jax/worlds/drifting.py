"""Experts whose honesty drifts with time."""

import dataclasses
import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray, UInt32

from bandits_jax.backend import matmul, stored
from bandits_jax.core.draws import (
    keys_at,
    ranks_of,
    subkey,
    uniform_from,
)
from bandits_jax.core.protocol import Problem, Round
from bandits_jax.core.world import Step, World
from bandits_jax.errors import require

WAVES = 100
STRIDE = 16


class Signals(NamedTuple):
    """Each expert's waves. Angles are in 2⁻³² turns, which stay exact in a run of any length."""

    key: PRNGKeyArray
    phases: UInt32[Array, "experts waves"]
    speeds: UInt32[Array, "experts waves"]
    within_stride: Float[Array, "experts 2*waves stride"]
    """The cosines and sines of each wave's turn over 0 to `STRIDE` - 1 steps."""
    means: Float[Array, " experts"]


class Drifting(World):
    """Each expert is by turns honest, uninformative and reversed.

    Arms have the values (ρ/(K - 1))^power, for ranks ρ that are new at each step. An expert's
    signal h is a mean of 100 sine waves, and c is h over its largest size within a window of one
    period. The expert gives the values with chance c⁺, those of the reversed ranks with chance
    (-c)⁺, and otherwise a decoy of other ranks.

    Attributes:
        period: The waves' mean period in steps; its standard deviation is half that.
        power: Above 1, few arms are good.
        frozen: Hold c at its value in the middle of the run.
        shared_decoy: Whether all experts give the same decoy, as in the authors' code.

    Examples:
        >>> world = bj.Drifting(arms=3, experts=2, steps=10)
        >>> block = world.rounds(world.init(jax.random.key(0)), jnp.arange(10))[1]
        >>> sorted(block.values[0].tolist())
        [0.0, 0.25, 1.0]

    References:
        The code `axelabels/CDM_NONSTAT`, at commit 69ce29c.
    """

    _: dataclasses.KW_ONLY
    arms: int = 8
    experts: int = 8
    period: int = 100
    power: float = dataclasses.field(default=2.0, metadata={"static": True})
    frozen: bool = False
    shared_decoy: bool = True

    def check(self, problem: Problem) -> None:
        require(2 <= self.period <= 100_000, "period", self.period, "from 2 to 100,000")

    @property
    def problem(self) -> Problem:
        require(self.power > 0, "power", self.power, "above 0")
        mean = (
            sum((rank / max(self.arms - 1, 1)) ** self.power for rank in range(self.arms))
            / self.arms
        )
        return Problem(self.arms, self.experts, self.steps, mean, mean)

    def init(self, key: PRNGKeyArray) -> Signals:
        shape, span = (self.experts, WAVES), 3 * self.steps
        periods = self.period * (1 + jax.random.normal(subkey(key, "periods"), shape) / 2)
        turns = 1 / periods - jnp.round(1 / periods)
        speeds = (turns * 2.0**31).astype(jnp.int32).astype(jnp.uint32) * 2
        phases = jax.random.bits(subkey(key, "phases"), shape, jnp.uint32)
        near = _radians(speeds[:, :, None] * jnp.arange(STRIDE, dtype=jnp.uint32)[None, None])
        # A wave's mean over `span` steps, in closed form.
        middle = jnp.sin(_radians(phases) + math.pi * turns * (span - 1))
        means = (middle * jnp.sinc(turns * span) / jnp.sinc(turns)).mean(1)
        within = jnp.concatenate([jnp.cos(near), jnp.sin(near)], 1)
        return Signals(subkey(key, "rounds"), phases, speeds, within, means)

    def rounds(self, state: Signals, steps: Int[Array, " steps"]) -> tuple[Signals, Step]:
        arms, decoys = self.arms, 1 if self.shared_decoy else self.experts

        def step(key: PRNGKeyArray, honesty: Float[Array, " experts"]) -> Step:
            bits = stored(
                jax.random.bits(key, (1 + self.experts + (1 + decoys) * arms,), jnp.uint32)
            )
            draws = uniform_from(bits[: 1 + self.experts])
            shares = ranks_of(bits[1 + self.experts :].reshape(-1, arms)) / (arms - 1)
            made = stored(jnp.concatenate([1 - shares[:1], shares]) ** self.power)
            opposite, values, decoy = made[:1], made[1:2], made[2:]
            honest, lying = ((draws[1:] < chance)[:, None] for chance in (honesty, -honesty))
            advice = jnp.where(honest, values, jnp.where(lying, opposite, decoy))
            return Step(
                Round.of(self.problem, advice), (draws[0] < values[0]).astype(float), values[0]
            )

        return state, jax.vmap(step, (0, 1))(keys_at(state.key, steps), self.honesty(state, steps))

    def honesty(self, state: Signals, steps: Int[Array, " steps"]) -> Float[Array, "experts steps"]:
        """c at each of these consecutive steps."""
        first, count = (self.steps // 2, 1) if self.frozen else (steps[0], len(steps))
        half = self.period // 2
        signal = _signal(state, self.steps + first - half, count + self.period - 1)
        scaled = signal[:, half : half + count] / _window_maxima(jnp.abs(signal), self.period)
        return jnp.broadcast_to(scaled, (self.experts, len(steps)))


def _signal(
    state: Signals, first: Int[Array, ""] | int, count: int
) -> Float[Array, "experts count"]:
    """h at `count` steps. By sin(a + b) = sin a cos b + cos a sin b, most of it is one product."""
    starts = (first + jnp.arange(0, count, STRIDE)).astype(jnp.uint32)
    far = _radians(state.phases[:, None] + state.speeds[:, None] * starts[None, :, None])
    sums = jax.vmap(matmul)(jnp.concatenate([jnp.sin(far), jnp.cos(far)], 2), state.within_stride)
    return sums.reshape(len(sums), -1)[:, :count] / WAVES - state.means[:, None]


def _window_maxima(x: Float[Array, "rows n"], width: int) -> Float[Array, "rows windows"]:
    covered = 1
    while shift := min(covered, width - covered):
        x, covered = stored(jnp.maximum(x[:, :-shift], x[:, shift:])), covered + shift
    return x


def _radians(angles: UInt32[Array, "*shape"]) -> Float[Array, "*shape"]:
    return angles.astype(jnp.int32).astype(float) * (2 * math.pi / 2**32)
