"""Gold that may be no class at all, but a code for a task that has none."""

import numpy as np

from bandits_jax.errors import InputError
from bandits_jax.prediction.groups import per_task
from bandits_jax.tables.answers import Answers

USUAL_CODES = {
    *("na", "n/a", "n.a", "<na>", "nan", "null", "none", "nil", "missing", "unknown", "unlabeled"),
    *("unlabelled", "tbd", "todo", "pending", "\\n", "?", "??", "???", "-", "--", "\u2013"),
    *("\u2014", "", "-99", "-999", "-9999"),
}
FEW_TASKS, SMALL_SHARE = 3, 0.1
"""A class that nobody names passes if it has fewer gold tasks, or a smaller share of them."""


def require_real_gold(answers: Answers) -> None:
    """Refuse gold that no expert gives, if common, and a usual code that they do not bear out."""
    records = answers.records
    if records.kind != "labels":
        return
    gold, given = records.rewards == 1, per_task(records.cells, records.rewards.shape)
    for arm in np.flatnonzero(gold.any(0)):
        tasks, name, named = gold[:, arm], answers.arms[arm], given[:, arm]
        if name.casefold().rstrip(".") in USUAL_CODES or (name == "-1" and not named.any()):
            here, elsewhere = (named[x].sum() / max(given[x].sum(), 1) for x in (tasks, ~tasks))
            doubtful = here <= 1.5 * elsewhere
        else:
            doubtful = not named.any() and tasks.sum() >= max(FEW_TASKS, SMALL_SHARE * gold.sum())
        if doubtful:
            fault = "experts hardly favour it there" if named.any() else "no expert ever answers it"
            raise InputError(
                f"{answers.layout.table.source} has the gold {name[:40]!r} for {tasks.sum():,} "
                f"tasks, such as {answers.tasks[tasks.argmax()][:40]!r}, but {fault}. If it means "
                f"no gold, add missing='[\"{name[:40]}\"]'; if it is a class, give it a plain "
                "name that the experts' answers share"
            )
