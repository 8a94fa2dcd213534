"""Label tables: who gave which answer, and which was right."""

import pandas as pd

from bandits_jax.errors import InputError
from bandits_jax.settings import MAX_ARMS
from bandits_jax.tables.gold import read_gold
from bandits_jax.tables.keys import TableKeys
from bandits_jax.tables.layout import Layout, has_column
from bandits_jax.tables.records import Counts, Reading
from bandits_jax.tables.spellings import arm_names, label_keys, without_codes
from bandits_jax.tables.table import Table, id_key

LABELS_SHOWN = 5


def read_labels(layout: Layout, settings: TableKeys, every_task: bool) -> Reading:
    table, rows, labels = layout.table, layout.rows, layout.answers
    source, gold, counts = _gold(table, settings, rows, every_task)
    counts |= _unused_gold(layout, settings)
    played = rows if every_task else rows[rows.task.isin(gold.task)]
    written = table.without_errors(labels[played.index])
    written = written[written != ""]
    gold_keys, keys = label_keys((source, gold.gold), (table, written))
    truth = source.agreed(gold.assign(gold=gold_keys), ["task"], "gold")
    answers_key = "workers" if settings.workers else "label"
    for holder, key, column in ((source, "gold", truth), (table, answers_key, keys)):
        if (distinct := column.nunique()) > MAX_ARMS:
            raise InputError(
                f"{holder.source} has {distinct:,} distinct labels for {key}="
                f"{getattr(settings, key)}, where {MAX_ARMS} work: is that the wrong column? "
                + holder.columns_found
            )
    spelled = pd.concat([gold.gold, written])
    arms = arm_names(spelled, pd.concat([gold_keys, keys]), every_task)
    never_gold = keys[~keys.isin(truth) & (not truth.empty)].value_counts()
    examples = ", ".join(repr(arms[key][:40]) for key in never_gold.index[:LABELS_SHOWN])
    if 0 < len(keys) == never_gold.sum():
        raise InputError(
            f"{table.source} has no label that is ever gold, so a column is wrong or the two are "
            f"coded differently: labels include {examples}, and gold {gold.gold.iloc[0][:40]!r}"
        )

    answers = played.loc[keys.index].assign(arm=keys)
    votes = answers.groupby(["task", "worker", "arm"]).size()
    totals = votes.groupby(["task", "worker"]).transform("sum")
    fate = "kept, though their" if every_task else "counted wrong, as their"
    counts |= {
        "tasks dropped without gold": rows.task.nunique() - played.task.nunique(),
        "rows dropped with those tasks": len(rows) - len(played),
        "rows dropped without an answer": len(played) - len(answers),
        f"answers {fate} label is never gold ({examples}); "
        "the key missing lists codes for no answer": never_gold.sum(),
        "repeated answers merged by averaging": answers.duplicated(["task", "worker"]).sum(),
        "spellings of a label merged with another": spelled.nunique() - len(arms),
    }
    rewards = pd.Series(1.0, pd.MultiIndex.from_arrays([truth.index, truth], names=["task", "arm"]))
    notes = () if source is table else source.notes
    return Reading((votes / totals).reset_index(name="value"), rewards, arms, counts, notes)


def _unused_gold(layout: Layout, settings: TableKeys) -> Counts:
    """`gold_table` takes the place of any gold beside the answers, which may be held out."""
    place = layout.table.find(settings.gold) if isinstance(settings.gold, str) else None
    if settings.gold_table is None or place is None or place in layout.places:
        return {}
    own = layout.rows.assign(gold=layout.table.column("gold", place))
    given = own.task[without_codes(own.gold, settings.missing) != ""]
    return {"tasks whose gold in the table is ignored, as gold_table is given": given.nunique()}


def _gold(
    table: Table, settings: TableKeys, rows: pd.DataFrame, every_task: bool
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
    elif every_task and not has_column(table, settings, "gold"):
        gold = rows.assign(gold="")
    elif table.find(settings.gold) is None:
        raise InputError(
            f"{table.source} has no gold (gold={settings.gold}): name the right answers' column "
            f"with gold=COLUMN, or their file with gold_table=FILE. {table.columns_found}"
        )
    else:
        gold = rows.assign(gold=table.column("gold", settings.gold))
    gold = gold.assign(gold=table.without_errors(without_codes(gold.gold, settings.missing)))
    if (gold := gold[gold.gold != ""]).empty and not every_task:
        raise InputError(f"{table.source} has no gold for any task that was answered")
    return table, gold, counts
