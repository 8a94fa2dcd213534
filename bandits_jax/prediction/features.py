"""What the gold may correct: the kinds of feature that the regression weighs."""

import numpy as np
from jaxtyping import Float, Int
from scipy import sparse

from bandits_jax.prediction.groups import Scores, numbered, per_task
from bandits_jax.prediction.regression import Features
from bandits_jax.tables.records import Cells, Records

MOST_ARMS_CROSSED = 16
FULL_PANEL = 8
"""With more answers than this to a task, each one counts for less."""


def scores(deviation: float, *each: Scores) -> Features:
    """One weight for each score."""
    return Features(
        sparse.csr_array(np.stack([x.ravel() for x in each], 1, dtype=float)), deviation
    )


def weighed_by(
    deviation: float, values: Scores, weight: Int[np.ndarray, "#tasks #arms"]
) -> Features:
    """One score, with the number of the weight that each of its entries has."""
    columns = np.broadcast_to(weight, values.shape).ravel()
    return Features(
        sparse.csr_array((values.ravel(), (np.arange(values.size), columns))), deviation
    )


def of_ranks(beliefs: Scores) -> Features:
    """How far each arm is from those believed in, which matters if the arms are grades."""
    ranks = np.linspace(0, 1, beliefs.shape[1])
    apart = np.abs(ranks[:, None] - ranks)
    return scores(1.0, beliefs @ apart, beliefs @ apart**2, np.broadcast_to(ranks, beliefs.shape))


def of_departures(apart: Cells, shape: tuple[int, int]) -> Features:
    """Each expert's log odds less the pooled ones, so that a weight of 1 follows that expert.

    Agreement takes a lone good forecaster for noise, and a rare event gives little gold to say so.
    """
    task, expert, arm, value = apart
    experts, entries = expert.max() + 1, (value, (task * shape[1] + arm, expert))
    return Features(sparse.csr_array(entries, (shape[0] * shape[1], experts)), 1.3 / experts**0.5)


def of_answers(
    records: Records, votes: Cells, advice: Cells, regions: Int[np.ndarray, "columns tasks"]
) -> list[Features]:
    """The crowd's mean, each arm, and each expert: overall, on each arm, and in each context."""
    shape = tasks, arms = records.rewards.shape
    task, expert, arm, value = advice
    answers = np.maximum(per_task(votes, shape).sum(1, keepdims=True), 1)
    shares, mean = per_task(votes, shape) / answers, per_task(advice, shape) / answers
    value = value * np.minimum(1, np.sqrt(FULL_PANEL / answers))[task, 0]
    ones, each = np.ones(shape), np.arange(arms)

    def advice_by(
        deviation: float, weight: Int[np.ndarray, " cells"], values: Float[np.ndarray, " cells"]
    ) -> Features:
        columns = numbered(weight)
        size = tasks * arms, columns.max() + 1
        return Features(sparse.csr_array((values, (task * arms + arm, columns)), size), deviation)

    kinds = [
        scores(0.5, shares, np.log(shares + 0.1) / 2, *[mean] * (advice is not votes)),
        weighed_by(0.15, ones, each),
        advice_by(0.15, expert, value),
        advice_by(0.1, expert * arms + arm, value),
    ]
    if 2 < arms <= MOST_ARMS_CROSSED:  # what the crowd's advice for one arm says of another
        crossed = sparse.kron(sparse.csr_array(mean), sparse.eye_array(arms), format="csr")
        kinds.append(Features(crossed, 0.4))
    for region, place, named in zip(regions, records.context.T, records.categories, strict=True):
        kinds.append(weighed_by(0.15, ones, region[:, None] * arms + each))
        kinds.append(advice_by(0.15, expert * tasks + region[task], value))
        if not named:
            slope = 4 * place - 2
            kinds.append(weighed_by(0.1, ones * slope[:, None], each))
            kinds.append(advice_by(0.1, expert, value * slope[task]))
    return kinds
