"""The chance of each answer: what agreement says, corrected by a regression on the gold."""

from functools import cached_property

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy import special

from bandits_jax.prediction import features
from bandits_jax.prediction.confusion import Confusions
from bandits_jax.prediction.consensus import consensus
from bandits_jax.prediction.groups import Scores, numbered, per_task
from bandits_jax.prediction.reach import out_of_reach
from bandits_jax.prediction.regression import Features, regress
from bandits_jax.tables.records import Cells, Records, best_arms

BINS = 5
"""The regions into which a context of numbers is cut."""
GOLD_TO_TRUST = 10
"""With this many gold tasks, the corrections may be half their full size."""


class Model:
    """All that a table says without its gold, so that it can be fitted to any part of the gold."""

    def __init__(self, records: Records, seed: int) -> None:
        shape, cells = records.rewards.shape, records.cells
        columns = zip(records.context.T, records.categories, strict=True)
        self.regions = np.array([_regions(*column) for column in columns], int).reshape(
            -1, shape[0]
        )
        self.places = (records.context * np.equal(records.categories, 0)).T
        self.seed = seed
        self.vote = per_task(cells._replace(value=cells.value - records.unnamed_advice), shape)
        votes, advice, self.pooled, departures = (
            (cells, cells, None, []) if records.kind == "labels" else _pooled(records)
        )
        self.confusions = Confusions(votes, shape, self.regions)
        self.features = features.of_answers(records, votes, advice, self.regions) + departures

    def chances(self, best: Bool[np.ndarray, "tasks arms"]) -> Scores:
        """`best` marks the right arms of the tasks whose gold is shown."""
        fitted, alone = self._fitted(best), self.unchecked(best)[:, None]
        return fitted + alone * (self._without_gold - fitted) if alone.any() else fitted

    def unchecked(self, best: Bool[np.ndarray, "tasks arms"]) -> Float[np.ndarray, " tasks"]:
        """The share of each answer that rests on agreement alone, as the gold lies elsewhere."""
        votes, known = self.confusions.votes, best.any(1)
        return out_of_reach(votes, best.shape, self.regions, self.places, known)

    @cached_property
    def _without_gold(self) -> Scores:
        return self._fitted(np.zeros(self.vote.shape, bool))

    def _fitted(self, best: Bool[np.ndarray, "tasks arms"]) -> Scores:
        gold = (best / np.maximum(best.sum(1, keepdims=True), 1)).astype(np.float32)
        rng = np.random.default_rng(self.seed)
        beliefs, arms = self.confusions.fit(gold, rng), gold.shape[1]
        # Experts often err together, so agreement is not taken as certain until the gold shows it.
        votes = self.confusions.votes
        dissent = 1 - np.average(beliefs[votes.task, votes.arm], weights=votes.value)
        hedged = 0.9 * np.log(beliefs + (0.005 + dissent / 4) / arms)
        sure = np.log(beliefs + 1e-3 / arms)
        base = hedged if self.pooled is None else self.pooled
        corrections = [
            *self.features,
            *(features.weighed_by(0.1, base, region[:, None]) for region in self.regions),
            *([] if self.pooled is None else [features.scores(0.15, hedged - base)]),
            *([features.of_ranks(beliefs)] if arms > 2 else []),
        ]
        size = gold.sum() / (gold.sum() + GOLD_TO_TRUST)
        kinds = [
            features.scores(0.3, base, (sure - hedged) / 2),
            *(kind._replace(deviation=size * kind.deviation) for kind in corrections),
        ]
        return regress(base, kinds, gold, _selection(gold, beliefs), rng)


def _regions(coordinate: Float[np.ndarray, " tasks"], categories: int) -> Int[np.ndarray, " tasks"]:
    few = categories or len(np.unique(coordinate)) <= 2 * BINS
    return numbered(coordinate if few else (coordinate * BINS).astype(int))


def _pooled(records: Records) -> tuple[Cells, Cells, Scores | None, list[Features]]:
    """For values: each answer's best arms, its standardised advice, the pooled log odds, and
    how forecasts depart from those."""
    cells, (tasks, arms) = records.cells, records.rewards.shape
    pairs, row = np.unique(cells.expert * tasks + cells.task, return_inverse=True)
    expert, task = np.divmod(pairs, tasks)
    advice = np.full((len(pairs), arms), records.unnamed_advice, float)
    advice[row, cells.arm] = cells.value
    row, arm = np.nonzero(top := best_arms(advice))
    votes = Cells(task[row], expert[row], arm, 1 / top.sum(1)[row])
    if len(row) == len(pairs) and np.array_equal(advice, top):  # labels, written as values
        return votes, votes, None, []

    forecasts = records.kind == "forecasts"
    advice = np.log(advice.clip(0.01, 0.99)) if forecasts else advice
    advice -= advice.mean(1, keepdims=True)
    common, doubt = consensus(task, expert, advice, tasks)
    if not forecasts:  # beside the doubt, allow for an error that all experts share
        common *= np.pi / np.sqrt(6 * (doubt**2 + common.var() / 4) + 1e-12)
    row, arm = np.indices(advice.shape).reshape(2, -1)
    standard = Cells(task[row], expert[row], arm, advice.ravel() / (2 * advice.std() + 1e-9))
    apart = standard._replace(value=(advice - common[task]).ravel())
    departures = [features.of_departures(apart, (tasks, arms))] if forecasts else []
    return votes, standard, common - common.max(1, keepdims=True), departures


def _selection(gold: Scores, beliefs: Scores) -> Float[np.ndarray, " arms"]:
    """The log odds that a class's tasks get gold: 0, unless the gold is plainly not random."""
    known, fair = gold.any(1), np.zeros(gold.shape[1])
    if known.all() or not known.any():
        return fair
    gap = beliefs[known].mean(0) - beliefs[~known].mean(0)
    variance = (beliefs.var(0) + 0.25 / known.sum()) * (1 / known.sum() + 1 / (~known).sum())
    if special.chdtrc(1, (gap**2 / variance).max()) * len(gap) > 1e-3:
        return fair
    return np.log((gold.sum(0) + 0.1) / (beliefs[~known].sum(0) + 0.1))
