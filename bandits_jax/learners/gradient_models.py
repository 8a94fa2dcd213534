"""Regression models for `SquareCB` that take one optax step on each reward."""

import dataclasses
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, Int

from bandits_jax.backend import sum_of_outer
from bandits_jax.core.algorithm import Algorithm
from bandits_jax.core.protocol import Problem, Round
from bandits_jax.errors import require
from bandits_jax.learners.features import Features, feature_count, features_of


class Fit(NamedTuple):
    parameters: dict[str, Array]
    optimizer: Any


class Estimate(NamedTuple):
    means: Float[Array, " arms"]


class Logistic(Algorithm):
    """A model for `SquareCB` in which the reward's log-odds are linear in meta-CMAB's features.

    It predicts sigmoid(θ·x), from θ = 0, and takes one optimiser step on the cross-entropy of each
    reward.

    Attributes:
        learning_rate: The optimiser's rate.
        optimizer: Makes the optimiser from the learning rate, as `optax.adam` does.

    Examples:
        >>> model, problem = bj.Logistic(), bj.Problem(arms=2, experts=1, steps=100)
        >>> model.predict(model.init(problem), bj.Round.of(problem, [[0.2, 0.9]])).means.tolist()
        [0.5, 0.5]
    """

    learning_rate: float = 0.3
    optimizer: Callable[[Any], optax.GradientTransformation] = dataclasses.field(
        default=optax.adagrad, metadata={"static": True}
    )

    def check(self, problem: Problem) -> None:
        require(self.learning_rate > 0, "learning_rate", self.learning_rate, "above 0")

    def init(self, problem: Problem) -> Fit:
        parameters = self.first_parameters(feature_count(problem))
        return Fit(parameters, self.optimizer(self.learning_rate).init(parameters))

    def first_parameters(self, features: int) -> dict[str, Array]:
        return {"linear": jnp.zeros(features)}

    def logits(self, parameters: dict[str, Array], features: Features) -> Float[Array, " arms"]:
        return features.weigh(parameters["linear"])

    def predict(self, state: Fit, round: Round) -> Estimate:
        return Estimate(jax.nn.sigmoid(self.logits(state.parameters, features_of(round))))

    def update(
        self,
        state: Fit,
        round: Round,
        memo: Estimate,
        arm: Int[Array, ""],
        reward: Float[Array, ""],
    ) -> Fit:
        features = features_of(round)
        chosen = features._replace(values=features.values[:, arm, None])

        def loss(parameters: dict[str, Array]) -> Float[Array, ""]:
            return optax.sigmoid_binary_cross_entropy(self.logits(parameters, chosen)[0], reward)

        change, optimizer = self.optimizer(self.learning_rate).update(
            jax.grad(loss)(state.parameters), state.optimizer, state.parameters
        )
        return Fit(optax.apply_updates(state.parameters, change), optimizer)

    def expert_weights(self, state: Fit, problem: Problem) -> Float[Array, " experts"] | None:
        return state.parameters["linear"][: problem.experts]


class Neural(Logistic):
    """The `Logistic` model plus one hidden layer of ReLUs, whose output starts at zero.

    It predicts sigmoid(θ·x + v·relu(Wᵀx)). Every run starts from the same W.

    Attributes:
        learning_rate: The optimiser's rate.
        optimizer: Makes the optimiser from the learning rate, as `optax.adam` does.
        hidden: The number of ReLUs.

    Examples:
        >>> learner = bj.SquareCB(bj.Neural(hidden=8))
        >>> learner.init(bj.Problem(arms=2, experts=3, steps=100)).parameters["inner"].shape
        (4, 8)
    """

    learning_rate: float = 0.2
    hidden: int = 16

    def check(self, problem: Problem) -> None:
        super().check(problem)
        require(self.hidden >= 1, "hidden", self.hidden, "at least 1")

    def first_parameters(self, features: int) -> dict[str, Array]:
        # Every run starts from the same network, so that seeds differ only in what they meet.
        inner = jax.random.normal(jax.random.key(0), (features, self.hidden)) / math.sqrt(features)
        return super().first_parameters(features) | {
            "inner": inner,
            "outer": jnp.zeros(self.hidden),
        }

    def logits(self, parameters: dict[str, Array], features: Features) -> Float[Array, " arms"]:
        units = jax.nn.relu(sum_of_outer(features.gather(parameters["inner"]), features.values))
        return super().logits(parameters, features) + (parameters["outer"][:, None] * units).sum(0)

    def expert_weights(self, state: Fit, problem: Problem) -> None:
        return None
