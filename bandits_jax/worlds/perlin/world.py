"""One run's true bandit and experts, and the rounds that they make."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float, Int, PRNGKeyArray

from bandits_jax.backend import Along, stored, uniform
from bandits_jax.core.draws import keys_at, subkey
from bandits_jax.core.hyperparameters import require_choices
from bandits_jax.core.policies import greedy
from bandits_jax.core.protocol import Problem, Round
from bandits_jax.core.world import StagedWorld, Step
from bandits_jax.errors import require, require_shape
from bandits_jax.worlds.perlin import bias, disjoint_ucb, kernel_ridge, kernel_ucb
from bandits_jax.worlds.perlin.design import Design
from bandits_jax.worlds.perlin.landscape import Bandit, arm_values, sample_bandit, shared_form

Bandits = Float[Array, "experts arms 2 grid grid"]


class Population(NamedTuple):
    key: PRNGKeyArray
    truth: Bandit
    biased: Bandits
    models: kernel_ridge.Expert | None
    """None for oracle experts."""


class Draws(NamedTuple):
    """A block of steps, or one of them."""

    values: Float[Array, "*steps arms"]
    luck: Float[Array, "*steps"]
    estimates: Any
    """[experts, arms] in a step; a block has its steps along the middle axis."""
    deviations: Float[Array, "*steps experts #arms"] | None
    context: Float[Array, "*steps coordinates"] | None


class Perlin(Design, StagedWorld):
    """Arms are smooth landscapes over a context, and each expert has learned a biased copy of them.

    A subclass may replace `sample_truth`, `bias` or `train`, or change the block that
    `super().rounds` returns. Its state has the fields `key`, `truth`, `biased` and `models`.
    Fields that are not listed here are the [keys](configuration.md#cdm) of the same names.

    Attributes:
        delta: The bias Δ, from 0 to 1. If it is `None`, a sweep plays every value of the key
            `deltas`, and a single run plays ½.
        spread: How far the experts' biases spread around Δ: 0 is homogeneous, 1 heterogeneous.
        polarized: Whether the experts form two camps instead.
        expert_distances: Each expert's own bias, in place of those three.
        confidence: `"self_reported"` gives each answer the confidence 1 - tanh(σ)/2.
        show_context: Whether rounds have the context: 2 coordinates, or 2 for each arm in the
            disjoint formulation.
        experts_at_once: How many `kernel_ucb` experts train together: more is faster on a GPU.

    Examples:
        >>> world = bj.Perlin(experts=2, expert_distances=[0.0, 1.0], expert_model="oracle")
        >>> state, block = world.rounds(world.init(jax.random.key(0)), jnp.arange(10))
        >>> bool(jnp.allclose(block.round.advice[:, 1], 1 - block.values, atol=1e-5))
        True

    References:
        Abels, Lenaerts, Trianni and Nowé, *Dealing with Expert Bias in Collective Decision-Making*.
    """

    def __post_init__(self) -> None:
        require_choices(self)
        require(self.grid >= 2, "grid", self.grid, "at least 2")
        require(self.training_samples >= 1, "training_samples", self.training_samples, "at least 1")
        certain = self.confidence == "self_reported" and self.expert_model == "oracle"
        require(not certain, "confidence", self.confidence, "another for expert_model=oracle")

    def check(self, problem: Problem) -> None:
        shares = {"delta": self.delta, "spread": self.spread}
        if (distances := self.expert_distances) is not None:
            require(self.delta is None, "delta", self.delta, "left out with expert_distances")
            require(
                len(distances) == self.experts,
                "experts",
                self.experts,
                f"{len(distances)}, as many as expert_distances",
            )
            shares |= {f"expert_distances[{place}]": x for place, x in enumerate(distances)}
        for name, share in shares.items():
            require(share is None or 0 <= share <= 1, name, share, "from 0 to 1")

    @property
    def problem(self) -> Problem:
        return Problem(
            self.arms,
            self.experts,
            self.steps,
            neutral_advice=0.5 if self.advice == "value" else 1 / self.arms,
            confidence_varies=self.confidence == "self_reported",
            context_shape=(self._coordinates,) if self.show_context else None,
        )

    def init(self, key: PRNGKeyArray) -> Population:
        """No key depends on Δ, so a map over Δ makes each draw, basis and Gram matrix only once."""
        truth = self.sample_truth(subkey(key, "truth"))
        biased = self.bias(subkey(key, "bias"), truth)
        models = self.train(subkey(key, "training"), biased)
        return Population(subkey(key, "rounds"), truth, biased, models)

    def sample_truth(self, key: PRNGKeyArray) -> Bandit:
        """The true bandit."""
        return sample_bandit(key, 1 if self._disjoint else self.arms, self.grid)

    def bias(self, key: PRNGKeyArray, truth: Bandit) -> Bandits:
        """The bandit that each expert takes for the truth."""
        if self.expert_distances is not None:
            require(self.delta is None, "delta", "...", "left out with expert_distances")
            targets = jnp.asarray(self.expert_distances, float)
            require_shape("expert_distances", targets, self.experts)
            return bias.placed_bandits(key, truth, targets)
        delta = 0.5 if self.delta is None else self.delta
        if self.polarized:
            return bias.polarized_bandits(key, truth, self.experts, delta, self.camp_radius)
        return bias.spread_bandits(key, truth, self.experts, delta, self.spread)

    def train(self, key: PRNGKeyArray, biased: Bandits) -> kernel_ridge.Expert | None:
        """The experts' models of their own bandits, stacked; `None` makes them oracles."""
        if self.expert_model == "oracle":
            return None
        training = kernel_ridge.Training(
            self.expert_ridge, self.kernel_scale, self.laplacian_share, self.expert_exploration
        )
        keys, samples = keys_at(key, jnp.arange(self.experts)), self.training_samples
        if self.expert_model == "kernel_ridge":
            return jax.vmap(lambda k, x: kernel_ridge.fit_expert(k, x, samples, training))(
                keys, biased
            )

        def by_ucb(pair: tuple[PRNGKeyArray, Bandit]) -> kernel_ridge.Expert:
            if self._disjoint:
                return disjoint_ucb.train_disjoint_expert(*pair, self.arms, samples, training)
            return kernel_ucb.train_expert(*pair, samples, training)

        return lax.map(by_ucb, (keys, biased), batch_size=self.experts_at_once)

    def draw(self, state: Population, steps: Int[Array, " steps"]) -> tuple[Population, Draws]:
        size = 1 + self._coordinates
        draws = jax.vmap(lambda key: uniform(key, (size,)))(keys_at(state.key, steps))
        luck, contexts = draws[:, 0], draws[:, 1:]

        def at_contexts(function: Callable[[Array], Array]) -> Array:
            return shared_form(function, contexts) if self._disjoint else function(contexts)

        values = at_contexts(lambda points: arm_values(state.truth, points))
        estimates = _estimates(state, contexts.reshape(-1, 2))
        estimates = estimates.reshape(self.experts, len(steps), self.arms)
        deviations = None
        if self.confidence == "self_reported":
            deviations = at_contexts(lambda points: self._deviations(state.models, points))
        shown = contexts if self.show_context else None
        return state, Draws(values, luck, Along(estimates, 1), deviations, shown)

    def unpack(self, state: Population, drawn: Draws) -> Step:
        values, luck, advice, deviations, context = drawn
        if state.models is not None:
            advice = stored(jax.vmap(kernel_ridge.as_advice)(state.models, advice))
        if self.advice == "probability":
            advice = stored(greedy(advice))
        confidence = None if deviations is None else stored(1 - jnp.tanh(deviations) / 2)
        round = Round.of(self.problem, advice, confidence=confidence, context=context)
        return Step(round, (luck < values).astype(float), values)

    def expert_records(self, state: Population) -> dict[str, Float[Array, " experts"]]:
        """`expert_distance`: how far each expert's bandit lies from the truth."""
        truth, flat = state.truth, state.biased.reshape(self.experts, -1)
        distances = lax.map(lambda own: bias.distance(truth, own.reshape(truth.shape)), flat)
        return {"expert_distance": distances}

    @property
    def _disjoint(self) -> bool:
        return self.formulation == "disjoint"

    @property
    def _coordinates(self) -> int:
        return 2 * self.arms if self._disjoint else 2

    def _deviations(
        self, models: kernel_ridge.Expert | None, points: Float[Array, "points 2"]
    ) -> Float[Array, "points experts #arms"]:
        assert models is not None, "oracle experts report no confidence"
        if models.pulls is None:
            return jax.vmap(kernel_ridge.deviation, (0, None), 1)(models, points)
        return lax.map(
            lambda model: kernel_ucb.arm_deviations(model, points),
            models,
            batch_size=self.experts_at_once,
        ).swapaxes(0, 1)


def _estimates(
    state: Population, points: Float[Array, "points 2"]
) -> Float[Array, "experts points arms"]:
    if state.models is None:
        return jax.vmap(arm_values, (0, None))(state.biased, points)
    return jax.vmap(kernel_ridge.estimate, (0, None))(state.models, points)
