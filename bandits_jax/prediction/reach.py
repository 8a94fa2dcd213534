"""Where the gold does not reach: regions with little of it, whose experts behave otherwise."""

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy import special

from bandits_jax.prediction.groups import numbered, per_task
from bandits_jax.tables.records import Cells

AMPLE_GOLD = 10
"""With this many gold tasks, a region stands half on its own."""
SIZES = 2.0 ** np.arange(-2, 17)
"""The numbers of tasks that the whole table's share of gold may count as."""
USUAL_CHANGE = 0.2
"""The deviation of a change in an expert's agreement with the others."""


def out_of_reach(
    votes: Cells,
    shape: tuple[int, int],
    regions: Int[np.ndarray, "columns tasks"],
    places: Float[np.ndarray, "columns tasks"],
    known: Bool[np.ndarray, " tasks"],
) -> Float[np.ndarray, " tasks"]:
    """The share of each task's answer that should rest on agreement alone.

    `places` are the columns' numbers, or 0 for categories: a region is cut where the gold ends.
    """
    shares = np.zeros(len(known))
    if known.any() and not known.all():
        for whole, place in zip(regions, places, strict=True):
            region = numbered(
                2 * whole + (place != place.clip(min(place[known]), max(place[known])))
            )
            stale = _lack_of_gold(region, known) * _change(votes, shape, region, known)
            shares = np.maximum(shares, stale[region])
    return np.interp(shares, (0.3, 0.7), (0, 1))  # a faint doubt costs the gold nothing


def _lack_of_gold(
    region: Int[np.ndarray, " tasks"], known: Bool[np.ndarray, " tasks"]
) -> Float[np.ndarray, " regions"]:
    """Near 0 if a region has ample gold, or as much as chance would give it; near 1 if neither."""
    gold, tasks, usual = np.bincount(region, known), np.bincount(region), known.mean()
    a, b = SIZES[:, None] * usual, SIZES[:, None] * (1 - usual)
    size = SIZES[
        (special.betaln(a + gold, b + tasks - gold) - special.betaln(a, b)).sum(1).argmax()
    ]
    share = (gold + size * usual) / (tasks + size)
    return np.maximum(1 - share / usual, 0) / (1 + (gold / AMPLE_GOLD) ** 2)


def _change(
    votes: Cells,
    shape: tuple[int, int],
    region: Int[np.ndarray, " tasks"],
    known: Bool[np.ndarray, " tasks"],
) -> Float[np.ndarray, " regions"]:
    """The chance that some expert agrees with the others more or less than on the gold tasks."""
    counts, regions = per_task(votes, shape), region.max() + 1
    others = counts.sum(1)[votes.task] - 1
    weight = votes.value * (others > 0.5)
    agreement = (counts[votes.task, votes.arm] - votes.value) / np.maximum(others, 1)

    def mean_by(group: np.ndarray, weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        answers = np.bincount(group, weight) + 1e-9
        return np.bincount(group, weight * agreement) / answers, answers

    pairs, pair = np.unique(votes.expert * regions + region[votes.task], return_inverse=True)
    expert, place = np.divmod(pairs, regions)
    here, answers = mean_by(pair, weight * ~known[votes.task])
    there, checked = (x[expert] for x in mean_by(votes.expert, weight * known[votes.task]))
    usual = mean_by(votes.expert, weight)[0][votes.expert]
    noise = (weight @ (agreement - usual) ** 2 + 0.25) / (weight.sum() + 1)
    noise = noise * (1 / answers + 1 / checked)
    wider = 1 + USUAL_CHANGE**2 / noise
    evidence = ((here - there) ** 2 / noise * (1 - 1 / wider) - np.log(wider)) / 2
    # Beforehand, a change of one expert is as likely as none.
    odds = np.bincount(place, answers * np.exp(evidence.clip(max=50)), regions)
    odds /= np.bincount(place, answers, regions) + 1e-9
    return odds / (1 + odds)
