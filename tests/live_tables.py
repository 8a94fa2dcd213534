"""Synthetic tables whose experts join over time, and a live learner driven through them."""

import numpy as np
import pandas as pd

import bandits_jax as bj

ARMS = ["cat", "dog", "fox"]


def growing_table(tasks=120, workers=9, answers=4, in_name_order=True, seed=0):
    """Three workers start, and the rest join one by one in the first two thirds."""
    rng, rows = np.random.default_rng(seed), []
    numbers = np.arange(workers) if in_name_order else rng.permutation(workers)
    accuracy = np.resize([0.5, 0.1, 0.7, 0.9, 0.35], workers)
    for task in range(tasks):
        joined, gold = min(workers, 3 + 3 * task * workers // (2 * tasks)), rng.integers(3)
        topic, length = rng.choice(["art", "law", "sport"]), rng.integers(40)
        for worker in rng.permutation(joined)[: answers - task % 2]:
            label = gold if rng.random() < accuracy[worker] else gold + rng.integers(1, 3)
            rows.append((task, f"w{numbers[worker]}", ARMS[label % 3], ARMS[gold], topic, length))
    return pd.DataFrame(rows, columns=["task", "worker", "label", "gold", "topic", "length"])


def sizes_of(table):
    """What replay knows before its first step."""
    panel = int(table.groupby("task").size().max())
    return {"capacity": table.worker.nunique(), "panel": panel, "steps": table.task.nunique()}


def examples_of(table, columns):
    return {name: table.drop_duplicates("task")[name] for name in columns}


def drive(live, table, context=(), delay=0, reload=None):
    """The learner at the end, and each task's expected reward. `reload` is called midway."""
    earned, waiting = [], []
    for task, rows in table.groupby("task"):
        if reload and task == table.task.nunique() // 2:
            live = reload(live)
        first = rows.iloc[0]
        answers = dict(zip(rows.worker, rows.label, strict=True))
        choice = live.decide(answers, {name: first[name] for name in context})
        earned.append(choice.probabilities[first.gold])
        waiting.append((choice.id, choice.arm == first.gold))
        if len(waiting) > delay:
            live.feedback(*waiting.pop(0))
    return live, np.array(earned)


def replayed(table, learners, seed=0, **keys):
    """Each task's expected reward, by learner."""
    keys |= {"order_by": "row", "first_seed": seed, "seeds": 1, "save_curves": True, "devices": 1}
    return bj.run_replay(table, learners, **keys).task_reward.squeeze("seed")
