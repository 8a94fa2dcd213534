"""Online regressions of the reward on each arm's features, for learners to compose."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float, Int

from bandits_jax.backend import sum_rows, whitened
from bandits_jax.core.algorithm import Algorithm
from bandits_jax.core.totals import LONG_RUN, Total
from bandits_jax.errors import require
from bandits_jax.learners import posterior
from bandits_jax.learners.features import Features, as_features
from bandits_jax.learners.posterior import Posterior, Prediction

PerArm = Float[Array, "features arms"] | Features


class Ridge(Algorithm):
    """Ridge regression, one observation at a time.

    With A = ridge·I + Σ w·xxᵀ and b = Σ w·y·x over all observations (x, y) of weight w, the weights
    are θ = A⁻¹b, and the prediction at x has the mean θ·x and the variance xᵀA⁻¹x. It keeps a
    square root of A⁻¹, which stays accurate in float32.

    Attributes:
        ridge: The precision of the prior on each weight.

    Examples:
        >>> regression, features = bj.Ridge(ridge=1.0), jnp.array([[1.0, 0.0], [0.0, 1.0]])
        >>> state = regression.learn(regression.init(2), features, arm=0, target=1.0)
        >>> regression.predict(state, features).means.tolist()
        [0.5, 0.0]

    References:
        Potter's square-root filter, with no dynamics.
    """

    ridge: float

    def check(self, problem: object) -> None:
        require(self.ridge > 0, "ridge", self.ridge, "above 0")

    def init(self, features: int, steps: int = LONG_RUN + 1) -> Posterior:
        """The state before any observation. Knowing that `steps` are few saves some work."""
        return posterior.ridge_prior(features, self.ridge, steps)

    def predict(self, state: Posterior, features: PerArm) -> Prediction:
        """Each arm's `means` and `variances`, from its column of `features`."""
        return posterior.predict(state, as_features(features))

    def learn(
        self,
        state: Posterior,
        features: PerArm,
        arm: Int[ArrayLike, ""],
        target: Float[ArrayLike, ""],
        weight: Float[ArrayLike, ""] = 1.0,
    ) -> Posterior:
        """The state after the column `arm` of `features` was seen with `target`."""
        # All arms, because the compiler then shares this work with the decision's.
        means, spreads = self.predict(state, features)
        error, root = jnp.subtract(target, means[arm]), weight**0.5
        return posterior.observe(state, spreads[arm] * root, error * root)

    def weights(self, state: Posterior) -> Float[Array, " features"]:
        """θ."""
        return posterior.weights(state)


class Sums(NamedTuple):
    gram: Total
    """A, less the ridge."""
    moment: Total

    def plus(
        self, gram: Float[Array, "features features"], moment: Float[Array, " features"]
    ) -> "Sums":
        return Sums(self.gram.plus(gram), self.moment.plus(moment))


class ForgettingRidge(Algorithm):
    """Ridge regression whose observations fade while its prior stays. It has `Ridge`'s methods.

    An observation gives A ← (1 - μ)A + μ·ridge·I + w·xxᵀ and b ← (1 - μ)b + w·y·x. That update has
    full rank, so a step costs the cube of the number of features, where `Ridge` costs the square.

    Attributes:
        ridge: The precision of the prior on each weight.
        decay: μ, the share of the past that each observation wipes out.

    Examples:
        >>> regression, features = bj.ForgettingRidge(ridge=2.5, decay=0.5), jnp.ones((1, 1))
        >>> state = regression.init(1)
        >>> for target in (1.0, 0.0):
        ...     state = regression.learn(state, features, 0, target)
        >>> regression.weights(state).tolist()  # 0.5 / (2.5 + 1.5)
        [0.125]
    """

    ridge: float
    decay: float

    def check(self, problem: object) -> None:
        require(self.ridge > 0, "ridge", self.ridge, "above 0")
        require(0 <= self.decay <= 1, "decay", self.decay, "from 0 to 1")

    def init(self, features: int, steps: int = LONG_RUN + 1) -> Sums:
        return Sums(
            Total.of(jnp.zeros((features, features)), steps), Total.of(jnp.zeros(features), steps)
        )

    def predict(self, state: Sums, features: PerArm) -> Prediction:
        columns = as_features(features).in_full(len(state.moment.value))
        solved = whitened(
            state.gram.value + self.ridge * jnp.eye(len(columns)),
            jnp.column_stack([columns, state.moment.value]),
        )
        return Prediction(sum_rows(solved[:, :-1], solved[:, -1:]), solved[:, :-1].T)

    def learn(
        self,
        state: Sums,
        features: PerArm,
        arm: Int[ArrayLike, ""],
        target: Float[ArrayLike, ""],
        weight: Float[ArrayLike, ""] = 1.0,
    ) -> Sums:
        x = as_features(features).in_full(len(state.moment.value))[:, arm]
        faded = jax.tree.map(lambda total: (1 - self.decay) * total, state)
        return faded.plus(weight * jnp.outer(x, x), weight * target * x)

    def weights(self, state: Sums) -> Float[Array, " features"]:
        return self.predict(state, jnp.eye(len(state.moment.value))).means
