"""Make synthetic tables: `python scripts/synthetic_table.py answers.csv [models.csv]`."""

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


def synthetic_models(images=300, checked=120, seed=0):
    """A column for each model. Three are near copies, and one of the others is best at night."""
    rng = np.random.default_rng(seed)
    truth, night = rng.integers(3, size=images), rng.random(images) < 0.4

    def erring(answers, rate):
        return (
            np.where(rng.random(images) < rate, answers + rng.integers(1, 3, images), answers) % 3
        )

    family = erring(truth, np.where(night, 0.55, 0.25))
    models = {f"net_{size}": erring(family, 0.08) for size in ("small", "base", "large")}
    models["net_infrared"] = erring(truth, np.where(night, 0.1, 0.5))
    models["net_rival"] = erring(truth, 0.25)
    return pd.DataFrame(
        {
            "image": [f"img{index + 1:03}" for index in range(images)],
            "light": np.where(night, "night", "day"),
            "truth": np.where(np.arange(images) < checked, LABELS[truth], ""),
        }
        | {name: LABELS[answers] for name, answers in models.items()}
    )


if __name__ == "__main__":
    for path, make in zip(sys.argv[1:], (synthetic_table, synthetic_models), strict=False):
        make().to_csv(path, index=False)
