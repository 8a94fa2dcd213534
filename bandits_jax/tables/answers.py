"""Label tables and value tables: who answered what, and what each arm would have paid."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bandits_jax.errors import InputError
from bandits_jax.tables.gold import read_gold
from bandits_jax.tables.keys import TableKeys
from bandits_jax.tables.panel import MAX_ARMS, Panel, pack
from bandits_jax.tables.reader import read_table
from bandits_jax.tables.spellings import (
    arm_keys,
    first_spellings,
    label_keys,
    natural_order,
    without_codes,
)
from bandits_jax.tables.table import Table, id_key, table_from_frame
from bandits_jax.tables.task_columns import FILE_ORDER, in_order, read_context
from bandits_jax.worlds.task_table import Tasks

Counts = dict[str, Any]
"""How many things were dropped or merged, by their description."""
LABELS_SHOWN = 5


class Reading(NamedTuple):
    advice: pd.DataFrame
    """The columns task, worker, arm and value."""
    rewards: pd.Series
    """By task and arm."""
    arms: dict[str, str]
    """Each arm's key, and the user's spelling of it."""
    counts: Counts
    notes: Sequence[str] = ()


def read_answers(settings: TableKeys, frame: pd.DataFrame | None = None) -> Panel:
    table = _open(settings) if frame is None else table_from_frame(frame)
    rows = pd.DataFrame(
        {"task": table.task_ids(settings.task), "worker": table.ids("worker", settings.worker)}
    )
    values = _holds_values(table, settings)
    cells, truth, arms, counts, remarks = (_values if values else _labels)(table, settings, rows)

    tasks = sorted(truth.index.get_level_values("task").unique(), key=natural_order)
    if settings.order_by is not None:
        tasks = in_order(table, settings, rows.task, tasks)
    experts = sorted(cells.worker.unique(), key=natural_order)
    places = [pd.Index(names) for names in (tasks, experts, list(arms))]
    task, expert, arm = (i.get_indexer(cells[name]) for i, name in zip(places, cells, strict=False))
    shape, fill = (len(tasks), len(experts), len(arms)), 1 / max(len(arms), 1) if values else 0
    layout = pack(table.source, task, expert, arm, cells.value.to_numpy(), shape, fill)
    rewards = np.zeros((len(tasks), len(arms)), np.float32)
    at = truth.index.to_frame()
    rewards[places[0].get_indexer(at.task), places[2].get_indexer(at.arm)] = truth

    layout["rewards"] = rewards
    categories: tuple[int, ...] = ()
    context_values = None
    if settings.context:
        layout["context"], categories, kinds, context_values = read_context(
            table, settings, rows.task, tasks
        )
        remarks = [*remarks, *kinds]

    counts["tasks played without any answer"] = len(tasks) - cells.task.nunique()
    counts["workers dropped with no answer to a played task"] = rows.worker.nunique() - len(experts)
    for kind, names in (("task", tasks), ("worker", experts)):
        twins = len(names) - len({name.casefold() for name in names})
        counts[f"{kind} ids kept apart that differ from another only in letter case"] = twins
    notes = [
        f"Read {len(rows):,} rows of {'values' if values else 'labels'}: playing {len(tasks):,} "
        f"tasks, {len(experts):,} workers and {len(arms)} arms.",
        *(f"  {count:,} {what}" for what, count in counts.items() if count),
        *(f"  {note}" for note in (*remarks, *table.notes)),
    ]
    return Panel(
        Tasks(**layout),
        tasks,
        experts,
        list(arms.values()),
        notes,
        categories,
        context_values,
    )


def _open(settings: TableKeys) -> Table:
    s = settings
    labels = [s.label] if s.gold_table else [s.label, s.gold]
    values = [s.arm, s.value, s.reward]
    # The other kind's default names are not wanted: "arm" or "value" may well be a label.
    if s.label != "label" and s.value == "value":
        values = []
    elif s.value != "value" and s.label == "label":
        labels = []
    wanted = [*s.task, s.worker, *labels, *values, *s.context]
    wanted += [] if s.order_by is None or s.order_by == FILE_ORDER else [s.order_by]
    table = read_table(str(s.table), wanted, s.header)
    if table.headers and all(isinstance(column, int) for column in wanted):
        places = [place for place in map(table.find, wanted) if place is not None]
        recurring = sum((table.cells[i] == table.headers[i]).any() for i in places)
        if recurring > 1 and table.headers != tuple(map(str, table.cells)):
            raise InputError(
                f"{table.source} starts with an answer, not a header: add header=false. "
                + table.columns_found
            )
    if not (s.header or s.gold_table):  # a gold table has no gold for a title, which drops it
        _refuse_title(table, [place for place in map(table.find, wanted) if place is not None])
    return table


def _refuse_title(table: Table, places: list[int]) -> None:
    """Opening rows that share no cell with another row, where all the rest do, are no answers."""
    if len(places) < 4 or any((table.cells[i] == table.cells[i].iloc[0]).sum() > 1 for i in places):
        return
    shares = table.cells[places].apply(lambda cells: cells.duplicated(keep=False)).any(axis=1)
    if shares.is_monotonic_increasing and shares.mean() > 0.5:
        table.fail(
            shares.index[0],
            f"{', '.join(table.cells.iloc[0])[:80]!r} looks like a title or a header, as no other "
            "row shares a cell with it: delete it or, if it is an answer, give the table a header",
        )


def _holds_values(table: Table, settings: TableKeys) -> bool:
    label, arm, value, reward = (
        table.find(getattr(settings, key)) is not None
        for key in ("label", "arm", "value", "reward")
    )
    if not label and not value:
        raise InputError(
            f"{table.source} has no column for label={settings.label}, "
            f"nor for value={settings.value}. {table.columns_found}"
        )
    # A table with the columns of both kinds is of the kind that the user pointed at.
    if (settings.label != "label") != (settings.value != "value"):
        return settings.value != "value"
    return value and (not label or (arm and reward and settings.gold_table is None))


def _gold(
    table: Table, settings: TableKeys, rows: pd.DataFrame
) -> tuple[Table, pd.DataFrame, Counts]:
    """The table that holds the gold, and its rows with the gold of an answered task."""
    counts = {}
    if settings.gold_table is not None:
        table, gold = read_gold(settings, table)
        known = gold.task.isin(rows.task)
        if not known.all():
            # Each file may have its own number format.
            lacking = {id_key(task): task for task in set(rows.task.unique()) - set(gold.task)}
            matched = gold.task[~known].map(id_key).map(lacking).dropna()
            counts["gold rows matched to a task in another spelling, as 1.0 is to 1"] = len(matched)
            gold.loc[matched.index, "task"], known[matched.index] = matched, True
        if not known.any():
            raise InputError(
                f"{table.source} has no gold for any task that was answered: its tasks include "
                f"{gold.task.iloc[-1][:40]!r}, and those answered {rows.task.iloc[-1][:40]!r}"
            )
        # A header in the user's own words is a first row that names no task and no arm.
        header = not (
            table.headers or known.iloc[0] or (gold.gold[known] == gold.gold.iloc[0]).any()
        )
        counts["gold rows dropped for tasks that are not in the table"] = (~known).sum() - header
        gold = gold[known]
    elif table.find(settings.gold) is None:
        raise InputError(
            f"{table.source} has no gold, and replay needs the right answers: name their column "
            f"with gold=COLUMN, or their file with gold_table=FILE. {table.columns_found}"
        )
    else:
        gold = rows.assign(gold=table.column("gold", settings.gold))
    gold = gold.assign(gold=table.without_errors(without_codes(gold.gold, settings.missing)))
    if (gold := gold[gold.gold != ""]).empty:
        raise InputError(f"{table.source} has no gold for any task that was answered")
    return table, gold, counts


def _labels(table: Table, settings: TableKeys, rows: pd.DataFrame) -> Reading:
    labels = without_codes(table.column("label", settings.label), settings.missing)
    source, gold, counts = _gold(table, settings, rows)
    played = rows[rows.task.isin(gold.task)]
    written = table.without_errors(labels[played.index])
    written = written[written != ""]
    gold_keys, keys = label_keys((source, gold.gold), (table, written))
    truth = source.agreed(gold.assign(gold=gold_keys), ["task"], "gold")
    for holder, key, column in ((source, "gold", truth), (table, "label", keys)):
        if (distinct := column.nunique()) > MAX_ARMS:
            raise InputError(
                f"{holder.source} has {distinct:,} distinct labels for {key}="
                f"{getattr(settings, key)}, where {MAX_ARMS} work: is that the wrong column? "
                + holder.columns_found
            )
    spelled = pd.concat([gold.gold, written])
    arms = first_spellings(spelled, pd.concat([gold_keys, keys]))
    never_gold = keys[~keys.isin(truth)].value_counts()
    examples = ", ".join(repr(arms[key][:40]) for key in never_gold.index[:LABELS_SHOWN])
    if 0 < len(keys) == never_gold.sum():
        raise InputError(
            f"{table.source} has no label that is ever gold, so a column is wrong or the two are "
            f"coded differently: labels include {examples}, and gold {gold.gold.iloc[0][:40]!r}"
        )

    answers = played.loc[keys.index].assign(arm=keys)
    votes = answers.groupby(["task", "worker", "arm"]).size()
    totals = votes.groupby(["task", "worker"]).transform("sum")
    counts |= {
        "tasks dropped without gold": rows.task.nunique() - len(truth),
        "rows dropped with those tasks": len(rows) - len(played),
        "rows dropped without an answer": len(played) - len(answers),
        f"answers counted wrong, as their label is never gold ({examples}); "
        "the key missing lists codes for no answer": never_gold.sum(),
        "repeated answers merged by averaging": answers.duplicated(["task", "worker"]).sum(),
        "spellings of a label merged with another": spelled.nunique() - len(arms),
    }
    rewards = pd.Series(1.0, pd.MultiIndex.from_arrays([truth.index, truth], names=["task", "arm"]))
    notes = () if source is table else source.notes
    return Reading((votes / totals).reset_index(name="value"), rewards, arms, counts, notes)


def _values(table: Table, settings: TableKeys, rows: pd.DataFrame) -> Reading:
    if settings.gold_table is not None:
        raise InputError("gold_table is for label tables; a value table has a reward column")
    written, (low, high) = table.names("arm", settings.arm), settings.scale
    rows = rows.assign(arm=arm_keys(written))
    arms = first_spellings(written, rows.arm)
    for key in ("value", "reward"):
        cells = without_codes(table.column(key, getattr(settings, key)), settings.missing)
        numbers = table.numbers(cells)
        table.refuse(
            cells, (numbers < low) | (numbers > high), f"is outside scale=[{low:g},{high:g}]"
        )
        rows[key] = (numbers - low) / (high - low)
    rewards = table.agreed(rows.dropna(subset="reward"), ["task", "arm"], "reward")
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
    return Reading(cells, rewards, arms, counts)
