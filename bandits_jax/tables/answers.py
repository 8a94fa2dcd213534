"""Label tables and value tables: who answered what, and what each arm would have paid."""

from typing import Any

import numpy as np
import pandas as pd

from bandits_jax.errors import InputError
from bandits_jax.kernels.replay import Tasks
from bandits_jax.settings import ReplaySettings
from bandits_jax.tables.panel import Panel, pack
from bandits_jax.tables.reader import Table, canonical, natural_order, read_table, spellings

Counts = dict[str, Any]
"""How many things were dropped or merged, by their description."""


def read_answers(settings: ReplaySettings, frame: pd.DataFrame | None = None) -> Panel:
    s = settings
    columns = [*s.task, s.worker, s.label, s.gold, s.arm, s.value, s.reward]
    table = read_table(str(s.table) if frame is None else frame, s.header, columns)
    rows = pd.DataFrame(
        {"task": _task_ids(table, s.task), "worker": table.names("worker", s.worker)}
    )
    has_labels, has_values = (table.find(column) is not None for column in (s.label, s.value))
    if not has_labels and not has_values:
        raise InputError(
            f"{table.source} has no column for label={s.label}, nor for value={s.value}. "
            + table.columns_found
        )
    values = has_values and (not has_labels or table.find(s.reward) is not None)
    cells, truth, arms, counts = (_values if values else _labels)(table, s, rows)

    tasks = sorted(truth.index.get_level_values("task").unique(), key=natural_order)
    experts = sorted(cells.worker.unique(), key=natural_order)
    places = [pd.Index(names) for names in (tasks, experts, list(arms))]
    task, expert, arm = (i.get_indexer(cells[name]) for i, name in zip(places, cells, strict=False))
    shape, fill = (len(tasks), len(experts), len(arms)), 1 / max(len(arms), 1) if values else 0
    layout = pack(table.source, task, expert, arm, cells.value.to_numpy(), shape, fill)
    rewards = np.zeros((len(tasks), len(arms)), np.float32)
    at = truth.index.to_frame()
    rewards[places[0].get_indexer(at.task), places[2].get_indexer(at.arm)] = truth

    counts["tasks played without any answer"] = len(tasks) - cells.task.nunique()
    counts["workers dropped with no answer to a played task"] = rows.worker.nunique() - len(experts)
    for kind, names in (("task", tasks), ("worker", experts)):
        twins = len(names) - len({name.casefold() for name in names})
        counts[f"{kind} ids kept apart that differ from another only in letter case"] = twins
    notes = [
        f"Read {len(rows):,} rows of {'values' if values else 'labels'}: playing {len(tasks):,} "
        f"tasks, {len(experts):,} workers and {len(arms)} arms.",
        *(f"  {count:,} {what}" for what, count in counts.items() if count),
    ]
    return Panel(Tasks(rewards=rewards, **layout), tasks, experts, list(arms.values()), notes)  # type: ignore[arg-type]


def _labels(
    table: Table, settings: ReplaySettings, rows: pd.DataFrame
) -> tuple[pd.DataFrame, pd.Series, dict[str, str], Counts]:
    written, counts = _present(table.column("label", settings.label), settings), {}
    if settings.gold_table is not None:
        source = read_table(settings.gold_table, header=False)
        answer = source.column("gold", len(settings.task))
        gold = pd.DataFrame({"task": _task_ids(source, range(len(settings.task))), "gold": answer})
        # A header needs no setting of its own: it is a first row that names no task and no arm.
        known = gold.task.isin(rows.task)
        has_header = not known.iloc[0] and answer.iloc[0] not in set(answer[known])
        counts["gold rows dropped for tasks that are not in the table"] = (
            ~known
        ).sum() - has_header
        gold = gold[known]
    elif table.find(settings.gold) is None:
        raise InputError(
            f"{table.source} has no gold, and replay needs the right answers: name their column "
            f"with gold=COLUMN, or their file with gold_table=FILE. {table.columns_found}"
        )
    else:
        source, gold = table, rows.assign(gold=table.column("gold", settings.gold))
    gold = gold.assign(gold=_present(gold.gold, settings)).query("gold != ''")
    if gold.empty:
        raise InputError(f"{source.source} has no gold for any task that was answered")
    arms = spellings(gold.gold)
    truth = _agreed(source, gold.assign(gold=canonical(gold.gold)), ["task"], "gold")

    rows = rows.assign(arm=canonical(written))
    played = rows[rows.task.isin(truth.index)]
    answers = played[played.arm.isin(list(arms))]
    votes = answers.groupby(["task", "worker", "arm"]).size()
    totals = votes.groupby(["task", "worker"]).transform("sum")
    spelled = written[answers.index]
    counts |= {
        "tasks dropped without gold": rows.task.nunique() - len(truth),
        "rows dropped with those tasks": len(rows) - len(played),
        "rows dropped without an answer": (played.arm == "").sum(),
        "rows dropped whose label is no arm": (played.arm != "").sum() - len(answers),
        "repeated answers merged by averaging": answers.duplicated(["task", "worker"]).sum(),
        "spellings of a label merged with another": spelled.nunique() - answers.arm.nunique(),
    }
    rewards = pd.Series(1.0, pd.MultiIndex.from_arrays([truth.index, truth], names=["task", "arm"]))
    return (votes / totals).reset_index(name="value"), rewards, arms, counts


def _values(
    table: Table, settings: ReplaySettings, rows: pd.DataFrame
) -> tuple[pd.DataFrame, pd.Series, dict[str, str], Counts]:
    if settings.gold_table is not None:
        raise InputError("gold_table is for label tables; a value table has a reward column")
    written, (low, high) = table.names("arm", settings.arm), settings.scale
    rows, arms = rows.assign(arm=canonical(written)), spellings(written)
    for key in ("value", "reward"):
        cells = _present(table.column(key, getattr(settings, key)), settings)
        numbers = table.numbers(cells)
        table.refuse(
            cells, (numbers < low) | (numbers > high), f"is outside scale=[{low:g},{high:g}]"
        )
        rows[key] = (numbers - low) / (high - low)
    rewards = _agreed(table, rows.dropna(subset="reward"), ["task", "arm"], "reward")
    rewards = rewards[rewards.groupby("task").transform("size") == len(arms)]
    if rewards.empty:
        raise InputError(f"{table.source} has no task with a reward for all its {len(arms)} arms")
    played = rows[rows.task.isin(rewards.index.get_level_values("task"))]
    answers = played.dropna(subset="value")
    cells = answers.groupby(["task", "worker", "arm"]).value.mean().reset_index()
    unrated = (~cells.duplicated(["task", "worker"])).sum() * len(arms) - len(cells)
    counts = {
        "tasks dropped without a reward for every arm": rows.task.nunique() - played.task.nunique(),
        "rows dropped with those tasks": len(rows) - len(played),
        "rows dropped without a value": len(played) - len(answers),
        "repeated values merged by averaging": len(answers) - len(cells),
        "arms left out of an answer, given neutral advice": unrated,
        "spellings of an arm merged with another": written.nunique() - len(arms),
    }
    return cells, rewards, arms, counts


def _task_ids(table: Table, columns: Any) -> pd.Series:
    parts = [table.names("task", column) for column in columns]
    if len(parts) == 1:
        return parts[0]
    # Escaped, so that (a/b, c) and (a, b/c) stay apart.
    first, *rest = (part.str.replace(r"([/\\])", r"\\\1", regex=True) for part in parts)
    return first.str.cat(rest, sep="/")


def _present(cells: pd.Series, settings: ReplaySettings) -> pd.Series:
    """The cells, with the codes for a missing entry emptied."""
    codes = canonical(pd.Series([str(code) for code in settings.missing], dtype=str))
    return cells.mask(canonical(cells).isin(codes), "")


def _agreed(table: Table, rows: pd.DataFrame, keys: list[str], column: str) -> pd.Series:
    """The one value of `column` for each combination of `keys`."""
    distinct = rows.drop_duplicates([*keys, column])
    if (conflicts := distinct.duplicated(keys)).any():
        line = conflicts.idxmax()
        named = ", ".join(f"{key} {distinct[key][line]!r}" for key in keys)
        earlier = (distinct[keys] == distinct.loc[line, keys]).all(axis=1).idxmax()
        table.fail(line, f"{named} has conflicting {column}; row {earlier} says otherwise")
    return distinct.set_index(keys)[column]
