"""A Bayesian softmax regression that learns from the gold how far to trust each kind of feature.

    P(arm k of task t is right) ∝ exp(base[t,k] + x[t,k] · w),    w[j] ~ N(0, variance of j's kind)

The posterior is Laplace's normal one, and each kind's variance is the most probable given the gold.
The first kind keeps its variance: it scales the base, which a few surprises could else turn round.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int
from scipy import linalg, sparse, special

from bandits_jax.prediction.groups import summing

MOST_WEIGHTS = 500
MOST_GOLD = 20_000
ROUNDS = 12
DRAWS = 16
PRIOR_WEIGHTS = 3.0
"""The number of well-measured weights that a kind's expected deviation counts as."""


class Features(NamedTuple):
    """One kind of feature, with a row for each task and arm."""

    matrix: sparse.csr_array
    deviation: float
    """That of its weights, as expected before the gold is seen."""


def regress(
    base: Float[np.ndarray, "tasks arms"],
    kinds: Sequence[Features],
    gold: Float[np.ndarray, "tasks arms"],
    selection: Float[np.ndarray, " arms"],
    rng: np.random.Generator,
) -> Float[np.ndarray, "tasks arms"]:
    """Every task's probabilities. `selection` is the log odds that a class's tasks get gold."""
    known, arms = np.flatnonzero(gold.any(1)), gold.shape[1]
    if not len(known):
        return special.softmax(base, 1)
    known = rng.permutation(known)[:MOST_GOLD]
    # Scaled so that each weight's expected variance is 1.
    matrix = sparse.hstack([x.matrix * x.deviation for x in kinds], format="csr")
    kind = np.repeat(np.arange(len(kinds)), [x.matrix.shape[1] for x in kinds])
    seen = matrix[(known[:, None] * arms + np.arange(arms)).ravel()]
    # A weight that the gold says little about would stay near 0 anyway.
    information = seen.power(2).sum(0)
    kept = np.argsort(-information, kind="stable")[: min(MOST_WEIGHTS, (information > 0).sum())]
    weights, root = _posterior(base[known] + selection, seen[:, kept], gold[known], kind[kept])
    noise = root @ rng.standard_normal((len(kept), DRAWS))
    matrix = matrix[:, kept]
    mean, total = base + (matrix @ weights).reshape(base.shape), np.zeros(base.shape)
    for draw in noise.T:
        change = (matrix @ draw).reshape(base.shape)
        total += special.softmax(mean + change, 1) + special.softmax(mean - change, 1)
    return total / (2 * DRAWS)


def _posterior(
    base: Float[np.ndarray, "known arms"],
    matrix: sparse.csr_array,
    gold: Float[np.ndarray, "known arms"],
    kind: Int[np.ndarray, " weights"],
) -> tuple[Float[np.ndarray, " weights"], Float[np.ndarray, "weights weights"]]:
    """The most probable weights, and a square root of their covariance."""
    weights, variance = np.zeros(len(kind)), np.ones(len(kind))
    by_task = summing(np.arange(gold.size) // gold.shape[1])

    def log_chances(weights: np.ndarray) -> np.ndarray:
        return special.log_softmax(base + (matrix @ weights).reshape(base.shape), 1)

    def loss(weights: np.ndarray) -> float:
        return (weights**2 / variance).sum() / 2 - (gold * log_chances(weights)).sum()

    for done in range(ROUNDS):
        chances = np.exp(log_chances(weights)).ravel()
        weighted = sparse.diags_array(chances) @ matrix
        means = (by_task @ weighted).toarray()
        curvature = (matrix.T @ weighted).toarray() - means.T @ means + np.diag(1 / variance)
        root = linalg.lapack.dtrtri(linalg.cholesky(curvature))[0]
        step = root @ (root.T @ (matrix.T @ (gold.ravel() - chances) - weights / variance))
        before = loss(weights)
        while loss(weights + step) > before + 1e-9:
            step /= 2
        weights += step
        if 0 < done < ROUNDS - 2:
            measured = np.bincount(kind, 1 - (root**2).sum(1) / variance)
            squares = np.bincount(kind, weights**2)
            variance = ((squares + PRIOR_WEIGHTS) / (measured + PRIOR_WEIGHTS))[kind]
            variance[kind == 0] = 1
    return weights, root
