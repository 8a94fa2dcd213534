"""Counts over the groups into which answers and tasks fall."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int
from scipy import sparse

from bandits_jax.tables.records import Cells

Scores = Float[np.ndarray, "tasks arms"]
ByAnswer = Float[np.ndarray, "arms answers"]
"""For each class that an answer's task may have."""


def numbered(keys: Int[np.ndarray, " items"]) -> Int[np.ndarray, " items"]:
    """The same groups, numbered from 0 without gaps."""
    return np.unique(keys, return_inverse=True)[1]


def summing(group: Int[np.ndarray, " items"], groups: int | None = None) -> sparse.csr_array:
    """The matrix that adds up the items of each group."""
    size = groups or group.max() + 1, len(group)
    return sparse.csr_array((np.ones(len(group), np.float32), (group, np.arange(len(group)))), size)


def per_task(cells: Cells, shape: tuple[int, int]) -> Scores:
    return sparse.coo_array((cells.value, (cells.task, cells.arm)), shape).toarray()


class Grouping(NamedTuple):
    """Answers that share an estimate, such as one expert's. A pair is a group and a label."""

    group: Int[np.ndarray, " answers"]
    pair: Int[np.ndarray, " answers"]
    pair_group: Int[np.ndarray, " pairs"]
    pair_label: Int[np.ndarray, " pairs"]
    pair_tasks: sparse.csr_array
    group_pairs: sparse.csr_array
    own: Int[np.ndarray, " answers"]
    """Numbers the sets of answers from one group to one task."""
    own_counts: tuple[Float[np.ndarray, "*arms answers"], ...]
    """What each answer's set adds to the three `counts`."""

    @classmethod
    def of(
        cls, group: Int[np.ndarray, " answers"], votes: Cells, shape: tuple[int, int]
    ) -> "Grouping":
        (tasks, arms), group, weight = shape, numbered(group), votes.value.astype(np.float32)
        pairs, pair = np.unique(group * arms + votes.arm, return_inverse=True)
        pair_group, pair_label = np.divmod(pairs, arms)
        pair_tasks = sparse.csr_array((weight, (pair, votes.task)), (len(pairs), tasks))
        own = numbered(group * tasks + votes.task)
        labels = sparse.coo_array((weight, (votes.arm, own)), (arms, own.max() + 1)).toarray()
        labels = labels.take(own, 1)
        total, same = labels.sum(0), labels[votes.arm, np.arange(len(own))]
        side = np.where(np.arange(arms)[:, None] == votes.arm, labels, total - labels)
        sums = summing(pair_group)
        return cls(group, pair, pair_group, pair_label, pair_tasks, sums, own, (total, side, same))

    @property
    def alone(self) -> bool:
        """Whether each answer is the only one from its group to its task."""
        return self.own.max() + 1 == len(self.own)

    def counts(self, beliefs: Scores, own_beliefs: ByAnswer) -> list[ByAnswer]:
        """The group's answers to the other tasks of each class: all of them, those that are right
        or wrong as this one would be, and those with its label."""
        labels = self.pair_tasks @ beliefs
        right = self.pair_label[:, None] == np.arange(beliefs.shape[1])
        totals = (self.group_pairs @ labels)[self.pair_group]
        sides = np.where(right, labels, (self.group_pairs @ (labels * ~right))[self.pair_group])
        return [
            np.maximum(count.T.take(self.pair, 1) - own_beliefs * own, 0)
            for count, own in zip((totals, sides, labels), self.own_counts, strict=True)
        ]

    def elsewhere(self, values: Float[np.ndarray, " answers"]) -> Float[np.ndarray, " answers"]:
        """The sum over the group's answers to the other tasks."""
        own = values if self.alone else np.bincount(self.own, values).astype(np.float32)[self.own]
        whole = np.bincount(self.group, values).astype(np.float32).take(self.group)
        return np.maximum(whole - own, 0)
