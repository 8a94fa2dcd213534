"""A round as a feature vector for each arm: the meta-context of Abels et al., section 3."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from bandits_jax.backend import sum_rows
from bandits_jax.core.protocol import Problem, Round


class Features(NamedTuple):
    """The features that can be non-zero in one round."""

    values: Float[Array, "used arms"]
    ids: Int[Array, " used"] | None
    """The place of each among all the features; `None` means all of them, in order."""
    total: int | None = None
    """How many features there are, if `ids` name them."""

    def gather(self, per_feature: Float[Array, "features ..."]) -> Float[Array, "used ..."]:
        return per_feature if self.ids is None else per_feature[self.ids]

    def weigh(self, weights: Float[Array, " features"]) -> Float[Array, " arms"]:
        return sum_rows(self.gather(weights)[:, None], self.values)

    def in_full(self, count: int) -> Float[Array, "count arms"]:
        """All the features, with zeros for those that this round does not use."""
        if self.ids is None:
            return self.values
        return jnp.zeros((count, self.values.shape[1])).at[self.ids].add(self.values)


def as_features(features: Float[Array, "features arms"] | Features) -> Features:
    return features if isinstance(features, Features) else Features(features, None)


def feature_count(problem: Problem) -> int:
    return problem.experts * (1 + problem.confidence_varies) + 1


def features_of(round: Round) -> Features:
    """Centred advice, then centred confidence if it varies by step, then an intercept."""
    problem = round.problem
    groups = [round.centred]
    if problem.confidence_varies:
        assert round.confidence is not None
        groups.append(jnp.broadcast_to(round.confidence - 0.5, round.advice.shape))
    values = jnp.concatenate([*groups, jnp.ones((1, problem.arms))])
    if round.ids is None:
        return Features(values, None)
    ids = [round.ids + group * problem.experts for group in range(len(groups))]
    return Features(
        values,
        jnp.concatenate([*ids, jnp.array([feature_count(problem) - 1])]),
        feature_count(problem),
    )


def scaled_advice(round: Round, intercept: bool = False) -> Features:
    """Centred advice and perhaps an intercept, over the root of their number."""
    experts, values, ids = round.problem.experts, round.centred, round.ids
    if intercept:
        values = jnp.concatenate([values, jnp.ones((1, round.problem.arms))])
        ids = None if ids is None else jnp.append(ids, experts)
    return Features(values / (experts + intercept) ** 0.5, ids, experts + intercept)
