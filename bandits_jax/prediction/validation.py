"""How often the answers are right, measured on gold that the model is not shown."""

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float
from scipy import optimize, special

from bandits_jax.prediction.model import Model
from bandits_jax.tables.records import best_arms

FOLDS = 5
USUAL_SHIFT = 0.3


def cross_validate(model: Model, best: Bool[np.ndarray, "tasks arms"]) -> pd.DataFrame:
    """By gold task: whether the model is `right`, its stated `chance`, and the `vote`'s score.

    The whole model is fitted anew without each fold's gold.
    """
    known = np.flatnonzero(best.any(1))
    fold = np.random.default_rng(model.seed).permutation(len(known)) % FOLDS
    right, chance = np.zeros((2, len(known)))
    for held in (fold == index for index in np.unique(fold)):
        shown = best.copy()
        shown[known[held]] = False
        chances = model.chances(shown)[known[held]]
        right[held], chance[held] = best[known[held], chances.argmax(1)], chances.max(1)
    voted = best_arms(model.vote[known])
    vote = (voted & best[known]).sum(1) / voted.sum(1)
    return pd.DataFrame({"right": right, "chance": chance, "vote": vote})


def calibrated(
    chances: Float[np.ndarray, " tasks"],
    trials: pd.DataFrame,
    best: Bool[np.ndarray, "tasks arms"],
    unchecked: Float[np.ndarray, " tasks"],
) -> Float[np.ndarray, " tasks"]:
    """Shift the log odds of doing better than a guess, by as much as the trials support."""
    arms, tied = best.shape[1], best.sum() / len(trials) if len(trials) else 1

    def shifted(chances: np.ndarray, shift: float | np.ndarray) -> np.ndarray:
        chances = 1 - (1 - chances.clip(max=1)) ** tied  # any of several best arms is right
        lead = ((arms * chances - 1) / (arms - 1)).clip(1e-12, 1 - 1e-6)
        return (1 + (arms - 1) * special.expit(special.logit(lead) + shift)) / arms

    def loss(shift: float) -> float:
        stated = shifted(trials.chance.to_numpy(), shift)
        seen = np.where(trials.right, stated, 1 - stated)
        return (shift / USUAL_SHIFT) ** 2 / 2 - np.log(seen).sum()

    return shifted(chances, (1 - unchecked) * optimize.minimize_scalar(loss, bounds=(-5, 5)).x)
