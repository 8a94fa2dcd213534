"""Synthetic crowds of the kinds that public tables show, for judging `predict`."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import special

Rng = np.random.Generator


def _asked(rng: Rng, tasks: int, workers: int, answers: int) -> tuple[np.ndarray, np.ndarray]:
    """A task and a worker for each answer; a few workers give most answers."""
    keen = np.log(rng.pareto(1.2, workers) + 0.2) + rng.gumbel(size=(tasks, workers))
    return np.arange(tasks).repeat(answers), np.argsort(-keen, 1)[:, :answers].ravel()


def _table(
    task: np.ndarray, worker: np.ndarray, label: np.ndarray, gold: np.ndarray
) -> pd.DataFrame:
    return pd.DataFrame({"task": task, "worker": worker, "label": label, "gold": gold[task]})


def confusing(
    rng: Rng, tasks: int, workers: int, answers: int, arms: int, skew: float = 0, own: float = 1
) -> pd.DataFrame:
    """Dawid and Skene's own model. `own` is how much each worker's confusions are their own."""
    gold = rng.choice(arms, tasks, p=special.softmax(-skew * np.linspace(0, 1, arms)))
    skill = rng.normal(0.6 + np.log(arms) * 0.7, 0.9, (workers, 1, 1)) * np.eye(arms)
    logits = skill + own * rng.normal(size=(workers, arms, arms))
    logits += 0.5 * rng.normal(size=(arms, arms))
    task, worker = _asked(rng, tasks, workers, answers)
    label = (logits[worker, gold[task]] + rng.gumbel(size=(len(task), arms))).argmax(1)
    return _table(task, worker, label, gold)


def hard_tasks(
    rng: Rng, tasks: int, workers: int, answers: int, arms: int, lure: float = 1
) -> pd.DataFrame:
    """Tasks differ in ease and lure everyone to the same wrong labels; a fifth of workers spam."""
    gold, (task, worker) = rng.integers(arms, size=tasks), _asked(rng, tasks, workers, answers)
    signal = rng.lognormal(0.3, 0.6, (tasks, 1)) * np.eye(arms)[gold] * np.log(arms + 1)
    signal += lure * rng.normal(size=(tasks, arms))
    skill = rng.lognormal(0, 0.5, workers) * (rng.random(workers) > 0.2)
    bias = rng.normal(size=(workers, arms)) * np.where(skill, 0.4, 1.5)[:, None]
    logits = skill[worker, None] * signal[task] + bias[worker]
    return _table(task, worker, (logits + rng.gumbel(size=logits.shape)).argmax(1), gold)


def ratings(rng: Rng, tasks: int, workers: int, answers: int, arms: int) -> pd.DataFrame:
    """Grades on a scale, from lenient and harsh raters who see it unlike the gold's authors."""
    quality, (task, worker) = rng.normal(size=tasks), _asked(rng, tasks, workers, answers)
    cuts, seen = np.linspace(-1.2, 1.2, arms - 1), quality + rng.normal(0.3, 0.3, tasks)
    noise = rng.lognormal(-0.5, 0.6, workers)[worker] * rng.normal(size=len(task))
    label = np.digitize(seen[task] + rng.normal(0, 0.5, workers)[worker] + noise, cuts)
    return _table(task, worker, label, np.digitize(quality, cuts))


def models(rng: Rng, tasks: int, workers: int, arms: int, topics: int = 1) -> pd.DataFrame:
    """Classifiers, of which half are one family that errs alike; skills differ by topic."""
    gold, topic = rng.integers(arms, size=tasks), rng.integers(topics, size=tasks)
    task, worker = np.indices((tasks, workers)).reshape(2, -1)
    family = np.maximum(np.arange(workers) - workers // 2, 0)
    skill = rng.lognormal(0, 0.3, workers) * rng.lognormal(0, 0.6 * (topics > 1), (topics, workers))
    ease = rng.lognormal(0, 0.4, tasks) * (0.7 + 0.6 * np.log(arms))
    logits = (skill[topic[task], worker] * ease[task])[:, None] * np.eye(arms)[gold[task]]
    logits += rng.normal(size=(tasks, workers, arms))[task, family[worker]]
    logits += 0.4 * rng.normal(size=logits.shape) + 0.5 * rng.normal(size=(tasks, arms))[task]
    logits += 0.4 * rng.normal(size=(workers, arms))[worker]
    table = _table(task, worker, logits.argmax(1), gold)
    return table.assign(topic=[f"t{x}" for x in topic[task]]) if topics > 1 else table


def forecasts(rng: Rng, tasks: int, workers: int, answers: int) -> pd.DataFrame:
    """Timid, noisy and biased chances of an event, around a view that is itself a little off."""
    odds, (task, worker) = rng.normal(-0.5, 2, tasks), _asked(rng, tasks, workers, answers)
    view = (odds + rng.normal(0, 0.7, tasks))[task] * rng.normal(0.6, 0.35, workers)[worker]
    view += rng.normal(0.2, 0.5, workers)[worker]
    view += rng.lognormal(0, 0.6, workers)[worker] * rng.normal(size=len(task))
    happened = (rng.random(tasks) < special.expit(odds)).astype(int)
    columns = {"task": task, "worker": worker, "value": special.expit(view).round(2)}
    return pd.DataFrame(columns | {"reward": happened[task]})


def rare_event(rng: Rng, tasks: int, rate: float = 0.08, lead: float = 1.2) -> pd.DataFrame:
    """Five calibrated forecasters: one of skill `lead`, and four weak ones who err alike."""
    happened, skill = (rng.random(tasks) < rate).astype(int), np.array([lead, *[0.4] * 4])
    noise = rng.normal(size=(tasks, 5))
    noise[:, 1:] = 0.8 * rng.normal(size=(tasks, 1)) + 0.6 * noise[:, 1:]
    odds = 2 * skill * ((2 * happened[:, None] - 1) * skill + noise) + special.logit(rate)
    task, worker = np.indices(odds.shape).reshape(2, -1)
    columns = {"task": task, "worker": worker, "value": special.expit(odds).ravel().round(3)}
    return pd.DataFrame(columns | {"reward": happened[task]})


def drifting(rng: Rng, tasks: int, before: float = 0.98, after: float = 0.33) -> pd.DataFrame:
    """One worker's accuracy changes halfway through the tasks, while four others stay at 0.65."""
    gold, (task, worker) = rng.integers(3, size=tasks), np.indices((tasks, 5)).reshape(2, -1)
    accuracy = np.where(worker, 0.65, np.where(task < tasks / 2, before, after))
    error = (rng.random(len(task)) > accuracy) * rng.integers(1, 3, len(task))
    return _table(task, worker, (gold[task] + error) % 3, gold)


def values(rng: Rng, tasks: int, workers: int, answers: int, arms: int) -> pd.DataFrame:
    """Noisy and biased estimates of every arm's reward."""
    reward, (task, worker) = rng.random((tasks, arms)), _asked(rng, tasks, workers, answers)
    view = (reward + rng.normal(0, 0.1, reward.shape) - 0.5)[task]
    view = view * rng.normal(0.8, 0.4, (workers, 1))[worker]
    view += rng.normal(0.5, 0.1, (workers, arms))[worker]
    view += rng.lognormal(-1.5, 0.6, (workers, 1))[worker] * rng.normal(size=view.shape)
    row, arm = np.indices(view.shape).reshape(2, -1)
    columns = {"task": task[row], "worker": worker[row], "arm": arm}
    shown = {"value": view.clip(0, 1).ravel().round(2), "reward": reward[task].ravel().round(1)}
    return pd.DataFrame(columns | shown)


def _crowd(
    make: Callable[..., pd.DataFrame], *sizes: int, **more: float
) -> Callable[[Rng], pd.DataFrame]:
    return lambda rng: make(rng, *sizes, **more)


CROWDS = {
    "confusing, binary": _crowd(confusing, 1000, 40, 5, 2, own=0.7),
    "confusing, binary, small": _crowd(confusing, 120, 30, 9, 2),
    "confusing, rare class": _crowd(confusing, 2000, 100, 3, 2, skew=2.2, own=0.5),
    "confusing, 4 classes, dense": _crowd(confusing, 1500, 5, 5, 4, own=1.5),
    "confusing, 6 classes, skewed": _crowd(confusing, 1000, 30, 4, 6, skew=3),
    "confusing, very sparse": _crowd(confusing, 2000, 800, 2, 3, own=0.3),
    "confusing, 40 classes": _crowd(confusing, 600, 20, 4, 40, own=0.5),
    "hard tasks, binary": _crowd(hard_tasks, 1000, 80, 10, 2),
    "hard tasks, binary, small": _crowd(hard_tasks, 120, 39, 39, 2),
    "hard tasks, 8 classes": _crowd(hard_tasks, 1000, 60, 4, 8),
    "ratings": _crowd(ratings, 1000, 100, 6, 5),
    "models, binary": _crowd(models, 1500, 9, 2),
    "models, 10 classes": _crowd(models, 1000, 7, 10),
    "models, by topic": _crowd(models, 1500, 6, 5, topics=6),
    "forecasts": _crowd(forecasts, 600, 60, 8),
    "values": _crowd(values, 400, 30, 5, 5),
}
