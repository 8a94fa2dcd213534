"""From a table of answers to an answer for each task that has no gold."""

from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from bandits_jax.errors import InputError
from bandits_jax.prediction import PredictSettings
from bandits_jax.prediction.model import Model
from bandits_jax.prediction.placeholders import require_real_gold
from bandits_jax.prediction.validation import calibrated, cross_validate
from bandits_jax.tables.answers import Answers, read_records
from bandits_jax.tables.originals import original_arms, original_tasks
from bandits_jax.tables.records import Records, best_arms

MAX_CELLS = 50_000_000


def predict(table: str | PathLike[str] | pd.DataFrame, **settings: Any) -> pd.DataFrame:
    """[Answer](decisions.md) the tasks that have no gold, as `bandits-jax predict` does.

    Args:
        table: A file or a DataFrame, in any [layout](replay.md#tables).
        **settings: The command's other [keys](configuration.md).

    Returns:
        The columns `task`, `answer` and `probability`, the chance that the answer is right. Its
        `attrs` hold `gold_tasks`; the cross-validated `accuracy` on those, the `vote_accuracy`,
        the `gain` between them, and each one's standard error, as in `gain_sem`;
        `unchecked_tasks`, the number of answers that the gold does not reach; and
        `reading`, what was read and merged.

    Examples:
        >>> import pandas as pd
        >>> pets = ["cat", "dog"] * 10
        >>> table = pd.DataFrame({"ann": pets, "bob": pets[::-1], "gold": [*pets[:18], None, None]})
        >>> answers = bj.predict(table, workers=["ann", "bob"])
        >>> answers[["task", "answer"]].values.tolist()
        [[19, 'cat'], [20, 'dog']]
        >>> answers.attrs["accuracy"], answers.attrs["vote_accuracy"]
        (1.0, 0.5)
    """
    frame = table if isinstance(table, pd.DataFrame) else None
    source = table if frame is None else "DataFrame"
    keys = PredictSettings.parse(settings | {"table": source})
    return predictions(read_records(keys, frame, every_task=True), keys, frame)


def predictions(
    answers: Answers, settings: PredictSettings, frame: pd.DataFrame | None = None
) -> pd.DataFrame:
    records = answers.records if settings.order_by is None else _with_time(answers.records)
    _require_size(answers.layout.table.source, records)
    require_real_gold(answers)
    model, best = Model(records, settings.root_seed), best_arms(records.rewards)
    chances, trials = model.chances(best), cross_validate(model, best)
    unchecked = model.unchecked(best)
    probability = calibrated(chances.max(1), trials, best, unchecked)
    tasks = original_tasks(answers, frame)
    arms = pd.Series(original_arms(answers, settings, frame))
    found = tasks[["task"]].assign(answer=arms[chances.argmax(1)].array, probability=probability)
    found = pd.concat([found, tasks.iloc[:, 1:]], axis=1)[~records.known].reset_index(drop=True)

    scores = {"accuracy": trials.right, "vote_accuracy": trials.vote}
    scores["gain"] = trials.right - trials.vote
    found.attrs = {
        "gold_tasks": len(trials),
        "unchecked_tasks": int((unchecked[~records.known] > 0.5).sum()),
        **{name: float(x.mean()) for name, x in scores.items()},
        **{f"{name}_sem": float(x.sem()) for name, x in scores.items()},
        "reading": "\n".join(answers.notes),
    }
    return found


def _with_time(records: Records) -> Records:
    """Tasks are in time order, and their place in it becomes one more context."""
    time = (np.arange(tasks := len(records.rewards)) + 0.5) / tasks
    context = np.column_stack([records.context, time])
    return records._replace(context=context, categories=(*records.categories, 0))


def _require_size(source: str, records: Records) -> None:
    (tasks, arms), columns = records.rewards.shape, len(records.categories)
    answers = len(np.unique(records.cells.expert * tasks + records.cells.task))
    if (size := max(answers, 5 * tasks) * arms * (1 + columns)) > MAX_CELLS:
        raise InputError(
            f"{source} has {answers:,} answers to {tasks:,} tasks, {arms} arms and {columns} "
            f"columns of context, a size of {size:,}; the limit is {MAX_CELLS:,}"
        )
