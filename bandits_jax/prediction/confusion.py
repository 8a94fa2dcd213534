"""Who confuses which classes, learned from gold and from agreement.

An answer to a task of class k is right with some accuracy, and otherwise one of the wrong labels.
Both are estimated for the whole crowd, then for ever smaller groups of answers, each shrunk towards
the estimate so far. A task's own answers and gold are left out of the counts that judge it.
"""

from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float, Int
from scipy import sparse, special

from bandits_jax.prediction.groups import ByAnswer, Grouping, Scores, per_task, summing
from bandits_jax.tables.records import Cells

STRENGTHS = 2.0 ** np.arange(-1, 11, dtype=np.float32)
"""The numbers of answers that an earlier estimate may count as."""
USUAL_STRENGTH = 8
BLENDS = (0.0, 0.3, 0.9)
SAMPLE = np.sort(np.random.default_rng(0).random(8000))
"""The places of the answers on which a strength is chosen, if there are more."""
OPENING_ROUNDS, UNCOUNTED_ROUNDS, ROUNDS = 4, 8, 16
GOLD_TO_LEAD = 30
LEAST_TRUST = 0.1
"""The least that a task without gold counts as in the opening rounds."""
EASES = (0.2, 0.5, 1.0, 1.7, 3.0)
"""Factors by which a task may scale its experts' log odds over guessing."""


class Estimate(NamedTuple):
    log_prior: Scores
    side: ByAnswer
    """The chance that an answer is right, or wrong, as it is under that class."""
    wrong: ByAnswer
    """The chance of its label, given that."""


class Confusions:
    """The model of one table. `regions` puts each task in a region of each context column."""

    def __init__(
        self, votes: Cells, shape: tuple[int, int], regions: Int[np.ndarray, "columns tasks"]
    ) -> None:
        (tasks, arms), answers = shape, np.arange(len(votes.task))
        self.votes, self.weight = votes, votes.value.astype(np.float32)
        self.right = np.arange(arms)[:, None] == votes.arm
        self.given = votes.arm * len(answers) + answers
        self.by_task = sparse.csr_array((self.weight, (votes.task, answers)), (tasks, len(answers)))
        self.regions = [(x, summing(x)) for x in (np.zeros(tasks, int), *regions)]
        places = regions[:, votes.task]
        groups = [0 * answers, *places, votes.expert, *(votes.expert * tasks + places)]
        self.groupings = [Grouping.of(group, votes, shape) for group in groups]

    def fit(self, gold: Scores, rng: np.random.Generator) -> Scores:
        """The belief in each class; `gold` has rows of 0 for the tasks without."""
        unknown, known = ~gold.any(1, keepdims=True), gold.sum()
        beliefs = per_task(self.votes, gold.shape).astype(np.float32) + 0.1 / gold.shape[1]
        beliefs /= beliefs.sum(1, keepdims=True)
        # The gold leads at first, though a few tasks that most got wrong must not turn all round.
        share, trust = known / (known + GOLD_TO_LEAD), max(LEAST_TRUST, 1 / (1 + known))
        beliefs += share * (self._beliefs(self._estimate(gold)) - beliefs)
        for _ in range(OPENING_ROUNDS):
            beliefs = self._beliefs(self._estimate(gold + trust * unknown * beliefs))

        # Classes are drawn: counting beliefs lets tasks with the same errors confirm each other.
        sums: Any = 0, 0, 0
        for done in range(-UNCOUNTED_ROUNDS, ROUNDS):
            if done % 2 == 0:
                luck = rng.random((len(gold), 1), np.float32)
            luck = 1 - luck  # a draw and then its opposite, so that their noise cancels
            drawn = np.diff(beliefs.cumsum(1) >= luck, prepend=False)
            beliefs = self._beliefs(estimate := self._estimate(gold + unknown * drawn))
            if done >= 0:
                sums = [total + x for total, x in zip(sums, estimate, strict=True)]
        return self._over_eases(Estimate._make(total / ROUNDS for total in sums), gold)

    def _beliefs(self, estimate: Estimate) -> Scores:
        logits = estimate.log_prior + self.by_task @ np.log(estimate.side * estimate.wrong).T
        # The floor keeps later sums out of the subnormal numbers, which are slow.
        return np.maximum(special.softmax(logits, 1), 1e-12)

    def _estimate(self, counted: Scores) -> Estimate:
        arms, own = counted.shape[1], counted.T.take(self.votes.task, 1)
        accuracy, weight = np.float32((1 + 1 / arms) / 2), own * self.weight
        side = np.where(self.right, accuracy, 1 - accuracy)
        wrong = even = np.where(self.right, np.float32(1), np.float32(1 / (arms - 1)))
        for grouping in self.groupings:
            side = self._with_skill(grouping, side, weight)
            total, on_side, with_label = grouping.counts(counted, own)
            side = _shrunk(on_side, total, side, weight).clip(1e-6, 1 - 1e-6)
            if arms > 2:
                wrong = _shrunk(with_label, on_side, wrong, weight, plain=even).clip(1e-9, 1)
        return Estimate(self._log_prior(counted), side, wrong)

    def _log_prior(self, counted: Scores) -> Scores:
        """The classes' shares among the other tasks, in this task's regions."""
        own, arms = counted.T.copy(), counted.shape[1]
        prior = np.full_like(own, 1 / arms)
        for region, members in self.regions:
            seen = np.maximum((members @ counted).T.take(region, 1) - own, 0)
            usual = ((members @ prior.T).T / members.sum(1)).take(region, 1)
            prior = prior * _shrunk(seen, seen.sum(0), usual, own, least=arms / 2) / usual
            prior /= prior.sum(0)
        return np.log(prior).T

    def _with_skill(self, grouping: Grouping, side: ByAnswer, weight: ByAnswer) -> ByAnswer:
        """Scale the odds of being right under all classes alike, to fit the group's record."""
        hits = weight.take(self.given)
        misses = weight.sum(0) - hits
        foreseen = misses - (weight * side).sum(0) + 2 * hits * side.take(self.given)
        right, wrong, expected = map(grouping.elsewhere, (hits, misses, foreseen))
        usual = ((expected + 1e-3) / (right + wrong + 2e-3)).clip(1e-4, 1 - 1e-4)
        record, priors = np.stack([right, wrong]), np.stack([usual, 1 - usual])
        better, worse = _shrunk(record, right + wrong, priors, np.stack([hits, misses])) / priors
        scaled = side * (worse / better)
        scaled.put(self.given, side.take(self.given) * (better / worse))
        return scaled / (scaled + (1 - side))

    def _over_eases(self, estimate: Estimate, gold: Scores) -> Scores:
        """The beliefs if tasks differ in ease, by as much as the answers show."""
        odds = np.log(np.float32(gold.shape[1] - 1))
        guess = np.where(self.right, -odds, odds)
        lead = special.logit(estimate.side.clip(max=1 - 1e-6)) - guess
        others = estimate.log_prior + self.by_task @ np.log(estimate.wrong).T
        sides = (self.by_task @ special.log_expit(guess + ease * lead).T for ease in EASES)
        joint = np.stack([others + x for x in sides], dtype=float)
        joint = np.exp(joint - joint.max((0, 2), keepdims=True))
        fits = np.einsum("etk,tk->et", joint, gold + ~gold.any(1, keepdims=True)) + 1e-200
        shares = np.full(len(EASES), 1 / len(EASES))
        for _ in range(100):
            shares = shares * (fits @ (1 / (shares @ fits))) / len(gold)
        beliefs = np.einsum("e,etk->tk", shares + 1e-9, joint)
        return beliefs / beliefs.sum(1, keepdims=True)


def _shrunk(
    count: ByAnswer,
    total: Float[np.ndarray, "*arms answers"],
    prior: ByAnswer,
    weight: ByAnswer,
    least: float = 0,
    plain: ByAnswer | None = None,
) -> ByAnswer:
    """(count + s prior) / (total + s), with the s that best foresees events of this `weight`.

    A group may be unlike the rest, so the prior may be blended with a `plain` one in the same way.
    """
    answers = count.shape[1]
    some = np.arange(answers) if answers <= len(SAMPLE) else (SAMPLE * answers).astype(int)
    arm, answer = np.nonzero(weight.take(some, 1) > 1e-3)
    events = arm * answers + some[answer]
    seen, among = count.take(events), total.take(events % total.size)
    strengths = np.maximum(STRENGTHS, least)
    s, odd = strengths[:, None], np.log(strengths / USUAL_STRENGTH) ** 2 / 8

    def fits(expected: Float[np.ndarray, " events"]) -> Float[np.ndarray, " strengths"]:
        return np.log((seen + s * expected) / (among + s)) @ weight.take(events) - odd

    expected = prior.take(events)
    if plain is not None:
        away = plain.take(events) - expected
        blend = max(BLENDS, key=lambda blend: fits(expected + blend * away).max())
        prior, expected = prior + blend * (plain - prior), expected + blend * away
    strength = strengths[fits(expected).argmax()]
    return (count + strength * prior) / (total + strength)
