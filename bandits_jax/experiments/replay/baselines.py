"""What following one expert, or always giving one answer, would have earned."""

from typing import Any

import numpy as np

from bandits_jax.tables.records import best_arms
from bandits_jax.worlds.task_table import Tasks

BASELINES = ("best_constant_arm", "best_expert")


def hindsight(tasks: Tasks, experts: int) -> tuple[dict[str, Any], Any]:
    """The experts' and arms' records, and what each of the `BASELINES` earns on each task."""
    rewards, shape = np.asarray(tasks.rewards), tasks.advice.shape[:2]
    best = best_arms(np.asarray(tasks.advice))
    followed = np.einsum("tra,ta->tr", best, rewards) / best.sum(2)
    present = np.ones(shape, bool) if tasks.present is None else np.asarray(tasks.present)
    ids = np.broadcast_to(np.arange(shape[1]) if tasks.ids is None else tasks.ids, shape)[present]
    task, followed = np.nonzero(present)[0], followed[present]
    answers, guessed = np.bincount(ids, minlength=experts), rewards.mean(1, float)
    overall = guessed.mean() + np.bincount(ids, followed - guessed[task], experts) / len(guessed)

    by_expert, own = guessed.copy(), ids == overall.argmax()
    by_expert[task[own]] = followed[own]
    arm_reward = rewards.mean(0, float)
    facts = {
        "answers": ("expert", answers),
        "expert_reward": ("expert", np.bincount(ids, followed, experts) / answers),
        "expert_overall_reward": ("expert", overall),
        "arm_reward": ("arm", arm_reward),
    }
    return facts, np.stack([rewards[:, arm_reward.argmax()], by_expert], dtype=rewards.dtype)
