"""One run's true bandit and experts, and the rounds that they make."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float, Int, PRNGKeyArray

from bandits_jax.backend import Along, stored
from bandits_jax.core.algorithm import Algorithm
from bandits_jax.core.draws import keys_at, subkey
from bandits_jax.core.play import Step
from bandits_jax.core.policies import greedy
from bandits_jax.core.protocol import Problem, Round
from bandits_jax.errors import require
from bandits_jax.worlds.perlin import bias, kernel_ridge, kernel_ucb
from bandits_jax.worlds.perlin.landscape import Bandit, arm_values, sample_bandit, shared_form

CHOICES = {
    "expert_model": ("kernel_ridge", "kernel_ucb", "oracle"),
    "advice": ("value", "probability"),
    "formulation": ("shared", "disjoint"),
    "confidence": ("none", "hindsight", "self_reported"),
}


class Scenario(Algorithm):
    """The design of the experiment. Its float fields are traced and the rest fix the program."""

    arms: int = 4
    experts: int = 4
    steps: int = 1000
    spread: float = 0.0
    """0 for homogeneous experts, 1 for heterogeneous ones."""
    polarized: bool = False
    camp_radius: float = 0.05
    grid: int = 5
    expert_model: str = "kernel_ridge"
    training_samples: int = 100
    training: kernel_ridge.Training = kernel_ridge.USUAL_TRAINING
    advice: str = "value"
    formulation: str = "shared"
    confidence: str = "none"
    kept_experts: int | None = dataclasses.field(default=None, metadata={"static": True})
    """Show the learners only this many of the experts, the best in hindsight."""
    linear_oracle: bool = False
    bin_width: int = 1
    block: int = 100
    experts_at_once: int = 1
    """How many `kernel_ucb` experts train together. Like `block`, it trades memory for speed."""

    def __post_init__(self) -> None:
        for name, allowed in CHOICES.items():
            value = getattr(self, name)
            require(value in allowed, name, value, f"one of {', '.join(allowed)}")
        require(self.grid >= 2, "grid", self.grid, "at least 2")
        require(self.training_samples >= 1, "training_samples", self.training_samples, "at least 1")
        kept = self.kept_experts
        require(
            kept is None or 1 <= kept <= self.experts, "kept_experts", kept, "from 1 to experts"
        )
        certain = self.confidence == "self_reported" and self.expert_model == "oracle"
        require(not certain, "confidence", self.confidence, "another for expert_model=oracle")

    @property
    def problem(self) -> Problem:
        """The problem as the learners meet it."""
        return Problem(
            self.arms,
            self.kept_experts or self.experts,
            self.steps,
            neutral_advice=0.5 if self.advice == "value" else 1 / self.arms,
            confidence_varies=self.confidence == "self_reported",
        )


class Baselines(NamedTuple):
    """What fixed policies earn at each step."""

    best: Float[Array, "*steps"]
    worst: Float[Array, "*steps"]
    uniform: Float[Array, "*steps"]
    experts: Float[Array, "*steps experts"]


def baselines_of(step: Step) -> Baselines:
    values = step.values
    followed = (step.round.policies * values[None]).sum(1)
    return Baselines(values.max(), values.min(), values.mean(), followed)


class Draws(NamedTuple):
    """A block of steps, or one of them."""

    values: Float[Array, "*steps arms"]
    luck: Float[Array, "*steps"]
    estimates: Any
    """[experts, arms] in a step; a block has its steps along the middle axis."""
    deviations: Float[Array, "*steps experts #arms"] | None


class World(NamedTuple):
    scenario: Scenario
    key: PRNGKeyArray
    truth: Bandit
    biased: Float[Array, "experts arms 2 grid grid"]
    models: kernel_ridge.Expert | None

    def draw(self, steps: Int[Array, " steps"]) -> Draws:
        scenario = self.scenario
        disjoint = scenario.formulation == "disjoint"
        size = 1 + (2 * scenario.arms if disjoint else 2)
        draws = jax.vmap(lambda key: jax.random.uniform(key, (size,)))(keys_at(self.key, steps))

        def at_contexts(function: Callable[[Array], Array]) -> Array:
            return shared_form(function, draws[:, 1:]) if disjoint else function(draws[:, 1:])

        values = at_contexts(lambda points: arm_values(self.truth, points))
        estimates = self._estimates(draws[:, 1:].reshape(-1, 2))
        if disjoint:
            estimates = estimates.reshape(scenario.experts, len(steps), scenario.arms)
        reported = scenario.confidence == "self_reported"
        deviations = at_contexts(self._deviations) if reported else None
        return Draws(values, draws[:, 0], Along(estimates, 1), deviations)

    def step(self, draws: Draws) -> Step:
        """One step, with the advice of all the experts."""
        scenario, (values, luck, advice, deviations) = self.scenario, draws
        if self.models is not None:
            advice = stored(jax.vmap(kernel_ridge.as_advice)(self.models, advice))
        if scenario.advice == "probability":
            advice = stored(greedy(advice))
        confidence = None if deviations is None else stored(1 - jnp.tanh(deviations) / 2)
        problem = dataclasses.replace(scenario.problem, experts=scenario.experts)
        round = Round.of(problem, advice, confidence=confidence)
        return Step(round, (luck < values).astype(float), values)

    def distances(self) -> Float[Array, " experts"]:
        """How far each expert's bandit lies from the truth."""
        flat = self.biased.reshape(len(self.biased), -1)
        return lax.map(lambda own: bias.distance(self.truth, own.reshape(self.truth.shape)), flat)

    def _estimates(self, points: Float[Array, "points 2"]) -> Float[Array, "experts points arms"]:
        if self.models is None:
            return jax.vmap(arm_values, (0, None))(self.biased, points)
        return jax.vmap(kernel_ridge.estimate, (0, None))(self.models, points)

    def _deviations(self, points: Float[Array, "points 2"]) -> Float[Array, "points experts #arms"]:
        assert self.models is not None, "oracle experts report no confidence"
        if self.models.pulls is None:
            return jax.vmap(kernel_ridge.deviation, (0, None), 1)(self.models, points)
        return _in_groups(
            self.scenario, lambda model: kernel_ucb.arm_deviations(model, points), self.models
        ).swapaxes(0, 1)


def make_world(key: PRNGKeyArray, scenario: Scenario, delta: Float[Array, ""]) -> World:
    """No key depends on Δ, so a map over Δ makes each draw, basis and Gram matrix only once."""
    landscapes = 1 if scenario.formulation == "disjoint" else scenario.arms
    truth = sample_bandit(subkey(key, "truth"), landscapes, scenario.grid)
    bias_key, experts = subkey(key, "bias"), scenario.experts
    if scenario.polarized:
        biased = bias.polarized_bandits(bias_key, truth, experts, delta, scenario.camp_radius)
    else:
        biased = bias.spread_bandits(bias_key, truth, experts, delta, scenario.spread)
    keys = keys_at(subkey(key, "training"), jnp.arange(experts))
    return World(scenario, subkey(key, "rounds"), truth, biased, _train(scenario, keys, biased))


def _train(
    scenario: Scenario, keys: PRNGKeyArray, biased: Float[Array, "experts arms 2 grid grid"]
) -> kernel_ridge.Expert | None:
    training = scenario.training_samples, scenario.training
    if scenario.expert_model == "oracle":
        return None
    if scenario.expert_model == "kernel_ridge":
        return jax.vmap(lambda k, bandit: kernel_ridge.fit_expert(k, bandit, *training))(
            keys, biased
        )

    def train(pair: tuple[PRNGKeyArray, Bandit]) -> kernel_ridge.Expert:
        if scenario.formulation == "disjoint":
            return kernel_ucb.train_disjoint_expert(*pair, scenario.arms, *training)
        return kernel_ucb.train_expert(*pair, *training)

    return _in_groups(scenario, train, (keys, biased))


def _in_groups(scenario: Scenario, function: Callable[[Any], Any], per_expert: Any) -> Any:
    return lax.map(function, per_expert, batch_size=scenario.experts_at_once)
