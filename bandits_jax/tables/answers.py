"""From a table of any layout and kind to numbers, with the user's names for them."""

import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bandits_jax.tables.keys import TableKeys
from bandits_jax.tables.labels import read_labels
from bandits_jax.tables.layout import Layout, find_layout, open_table
from bandits_jax.tables.panel import Panel, pack, require_arms
from bandits_jax.tables.records import Cells, Records
from bandits_jax.tables.spellings import natural_order
from bandits_jax.tables.table import table_from_frame
from bandits_jax.tables.task_columns import in_order, read_context
from bandits_jax.tables.values import read_forecasts, read_values
from bandits_jax.worlds.task_table import Tasks

READERS = {"labels": read_labels, "values": read_values, "forecasts": read_forecasts}


class Answers(NamedTuple):
    records: Records
    tasks: list[str]
    experts: list[str]
    arms: list[str]
    notes: list[str]
    """What was read, dropped and merged."""
    layout: Layout
    context_values: dict[str, list[Any]]


def read_answers(settings: TableKeys, frame: pd.DataFrame | None = None) -> Panel:
    """The tasks that have gold, laid out for the kernels."""
    return panel_of(read_records(settings, frame, every_task=False), settings)


def panel_of(answers: Answers, settings: TableKeys) -> Panel:
    records, tasks, experts, arms, notes, layout, values = answers
    shape = len(tasks), len(experts), len(arms)
    arrays = pack(layout.table.source, *records.cells, shape, records.unnamed_advice)
    arrays |= {"rewards": records.rewards, "context": records.context if settings.context else None}
    return Panel(Tasks(**arrays), tasks, experts, arms, notes, records.categories, values)


def read_records(settings: TableKeys, frame: pd.DataFrame | None, every_task: bool) -> Answers:
    """With `every_task`, those without gold are kept too, and none need have any."""
    layout = find_layout(
        open_table(settings) if frame is None else table_from_frame(frame), settings
    )
    table, rows = layout.table, layout.rows
    cells, truth, arms, counts, remarks = READERS[layout.kind](layout, settings, every_task)

    at = truth.index.to_frame()
    tasks = sorted((rows if every_task else at).task.unique().tolist(), key=natural_order)
    if settings.order_by is not None:
        tasks = in_order(table, settings, rows.task, tasks)
    experts = sorted(cells.worker.unique().tolist(), key=natural_order)
    require_arms(table.source, len(experts), len(arms))
    places = [pd.Index(names) for names in (tasks, experts, list(arms))]
    task, expert, arm = (i.get_indexer(cells[name]) for i, name in zip(places, cells, strict=False))
    order = np.lexsort((arm, expert, task))
    rewards = np.full((len(tasks), len(arms)), np.nan, np.float32)
    rewards[places[0].get_indexer(at.task)] = 0
    rewards[places[0].get_indexer(at.task), places[2].get_indexer(at.arm)] = truth
    columns = read_context(table, settings, rows.task, tasks)
    context = np.array([x.shares for x in columns], np.float32).reshape(len(columns), len(tasks)).T
    categories, kinds = tuple(x.categories for x in columns), [x.note for x in columns]

    played = "kept" if every_task else "played"
    counts[f"tasks {played} without any answer"] = len(tasks) - cells.task.nunique()
    workers = len(layout.places) if settings.workers else rows.worker.nunique()
    counts[f"workers dropped with no answer to a {played} task"] = workers - len(experts)
    for kind, names in (("task", tasks), ("worker", experts)):
        twins = len(names) - len({name.casefold() for name in names})
        counts[f"{kind} ids kept apart that differ from another only in letter case"] = twins
    unit = "cells" if settings.workers else "rows"
    numbered = [] if layout.task_columns else ["no column names the task, so each row is one"]
    notes = [
        f"Read {len(rows):,} {unit} of {layout.kind}: {'' if every_task else 'playing '}"
        f"{len(tasks):,} tasks, {len(experts):,} workers and {len(arms)} arms.",
        *(f"  {n:,} {re.sub('^rows', unit, what)}" for what, n in counts.items() if n),
        *(f"  {note}" for note in (*remarks, *kinds, *numbered, *table.notes)),
    ]
    sorted_cells = Cells(task[order], expert[order], arm[order], cells.value.to_numpy(float)[order])
    records = Records(layout.kind, sorted_cells, rewards, context, categories)
    values = {str(name): x.values for name, x in zip(settings.context, columns, strict=True)}
    return Answers(records, tasks, experts, list(arms.values()), notes, layout, values)
