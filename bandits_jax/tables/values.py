"""Value tables and forecasts: the advice on each arm, and what each arm would have paid."""

import pandas as pd

from bandits_jax.errors import InputError
from bandits_jax.tables.keys import TableKeys
from bandits_jax.tables.layout import Layout, has_column
from bandits_jax.tables.records import Reading
from bandits_jax.tables.spellings import arm_keys, arm_names, without_codes
from bandits_jax.tables.table import Table

WORDS = {"no": "0", "yes": "1"}
ARM_HINT = ". Without arms it is read as forecasts of an event: if it has some, add arm=COLUMN"


def read_values(layout: Layout, keys: TableKeys, every_task: bool) -> Reading:
    table = layout.table
    written = table.names("arm", keys.arm)
    rows = layout.rows.assign(arm=arm_keys(written), value=_scaled(table, layout.answers, keys))
    arms = arm_names(written, rows.arm, every_task)
    rows["reward"] = _scaled(table, _reward_cells(table, keys, written, every_task), keys)
    rewards = table.agreed(rows.dropna(subset="reward"), ["task", "arm"], "reward")
    rewards = rewards[rewards.groupby("task").transform("size") == len(arms)]
    if rewards.empty and not every_task:
        raise InputError(f"{table.source} has no task with a reward for all its {len(arms)} arms")
    cells, counts = _averaged(rows, rewards, every_task, "a reward for every arm")
    unrated = (~cells.duplicated(["task", "worker"])).sum() * len(arms) - len(cells)
    counts |= {
        "arms left out of an answer, given neutral advice": unrated,
        "spellings of an arm merged with another": written.nunique() - len(arms),
    }
    return Reading(cells, rewards, arms, counts)


def read_forecasts(layout: Layout, keys: TableKeys, every_task: bool) -> Reading:
    """Two arms, no and yes, which are named as the outcomes are written."""
    table, written = layout.table, _reward_cells(layout.table, keys, layout.answers, every_task)
    outcomes = table.numbers(written.str.lower().map(WORDS).fillna(written).rename("reward"))
    # Forecasts in per cent usually have outcomes of 0 and 1.
    no, yes = (0, 1) if outcomes.dropna().isin((0, 1)).all() else keys.scale
    fault = f"is no outcome: write 0 and 1, TRUE and FALSE, or no and yes{ARM_HINT}"
    table.refuse(written, outcomes.notna() & ~outcomes.isin((no, yes)), fault)
    rows = layout.rows.assign(
        arm="1", value=_scaled(table, layout.answers, keys), reward=(outcomes - no) / (yes - no)
    )
    known = rows.dropna(subset="reward")
    rewards = table.agreed(known, ["task"], "reward", ARM_HINT)
    if rewards.empty and not every_task:
        raise InputError(f"{table.source} has no task with an outcome in reward={keys.reward}")
    spelled = arm_names(written[known.index], known.reward.astype(int).astype(str), True)
    cells, counts = _averaged(rows, rewards, every_task, "an outcome")
    return Reading(
        pd.concat([cells.assign(arm="0", value=1 - cells.value), cells]),
        pd.concat({"0": 1 - rewards, "1": rewards}, names=["arm"]).swaplevel(),
        {"0": "0", "1": "1"} | spelled,
        counts,
    )


def _reward_cells(table: Table, keys: TableKeys, like: pd.Series, optional: bool) -> pd.Series:
    if keys.gold_table is not None:
        raise InputError(
            "gold_table is for label tables; values and forecasts have a reward column"
        )
    # A column of gold shows that there are outcomes, under the wrong key.
    if optional and not any(has_column(table, keys, name) for name in ("reward", "gold")):
        return pd.Series("", like.index, dtype=str, name="reward")
    return without_codes(table.column("reward", keys.reward), keys.missing)


def _scaled(table: Table, cells: pd.Series, keys: TableKeys) -> pd.Series:
    numbers, (low, high) = table.numbers(cells), keys.scale
    table.refuse(cells, (numbers < low) | (numbers > high), f"is outside scale=[{low:g},{high:g}]")
    return (numbers - low) / (high - low)


def _averaged(
    rows: pd.DataFrame, rewards: pd.Series, every_task: bool, needed: str
) -> tuple[pd.DataFrame, dict[str, int]]:
    played = rows if every_task else rows[rows.task.isin(rewards.index.get_level_values("task"))]
    answers = played.dropna(subset="value")
    cells = answers.groupby(["task", "worker", "arm"]).value.mean().reset_index()
    return cells, {
        f"tasks dropped without {needed}": rows.task.nunique() - played.task.nunique(),
        "rows dropped with those tasks": len(rows) - len(played),
        "rows dropped without a value": len(played) - len(answers),
        "repeated values merged by averaging": len(answers) - len(cells),
    }
