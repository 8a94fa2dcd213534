"""Make a synthetic table of crowd labels: `python scripts/synthetic_table.py answers.csv`."""

import sys

import numpy as np
import pandas as pd

LABELS = np.array(["cat", "dog", "fox"])


def synthetic_table(tasks=150, workers=12, answers=5, seed=0):
    """Most workers are right more often than chance, some guess, and a few mislead on purpose."""
    rng = np.random.default_rng(seed)
    accuracy = np.resize([0.9, 0.75, 1 / 3, 0.65, 0.05, 0.55], workers)
    gold = rng.integers(3, size=tasks).repeat(answers)
    worker = np.concatenate([rng.choice(workers, answers, replace=False) for _ in range(tasks)])
    wrong = (gold + rng.integers(1, 3, size=len(gold))) % 3
    label = np.where(rng.random(len(gold)) < accuracy[worker], gold, wrong)
    return pd.DataFrame(
        {
            "task": np.arange(tasks).repeat(answers) + 1,
            "worker": [f"w{index + 1}" for index in worker],
            "label": LABELS[label],
            "gold": LABELS[gold],
        }
    )


if __name__ == "__main__":
    synthetic_table().to_csv(sys.argv[1], index=False)
