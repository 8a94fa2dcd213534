"""A table that holds the right answers apart from the workers' answers."""

import pandas as pd

from bandits_jax.errors import InputError
from bandits_jax.tables.keys import TableKeys
from bandits_jax.tables.reader import read_table
from bandits_jax.tables.table import Table


def read_gold(settings: TableKeys, answers: Table) -> tuple[Table, pd.DataFrame]:
    """The table, and its `task` and `gold`: the columns of those names, or else in that order."""
    places = [answers.find(column) or 0 for column in settings.task]
    # A position counts in the answers, so it is their header there that names the column here.
    names = [answers.headers[i] if answers.headers else "task" for i in places]
    gold_name = settings.gold if isinstance(settings.gold, str) else "gold"
    ids = {cell for place in places for cell in answers.cells[place].unique()}
    table = read_table(str(settings.gold_table), [*filter(None, names), gold_name], ids=ids)

    task = [table.find(name) if name and names.count(name) == 1 else None for name in names]
    gold = table.find(gold_name)
    spare = [i for i in table.cells if i not in (*task, gold) and (table.cells[i] != "").any()]
    if headers := table.headers:  # a column without a name is most often a row number
        spare = [i for i in spare if headers[i]] or spare
    if len(spare) < task.count(None) + (gold is None):
        raise InputError(
            f"{table.source} needs a filled column for the task and one for its gold. "
            + table.columns_found
        )
    columns = [spare.pop(0) if place is None else place for place in task]
    if settings.gold in spare:
        gold = int(settings.gold)
    elif gold is None and len(spare) > 1:
        raise InputError(
            f"{table.source} has {len(spare)} columns that may hold the gold: "
            f"name one with gold=COLUMN. {table.columns_found}"
        )
    gold = spare[0] if gold is None else gold
    if None in task:
        known = {i: len(ids.intersection(table.cells[i])) for i in table.cells if i != gold}
        if any(known[i] >= max(known[j] for j in columns) for i in spare if i != gold):
            raise InputError(
                f"{table.source} may name its tasks in several columns: "
                f"give the right one the header {names[0]!r}. {table.columns_found}"
            )
    cells = table.column("gold", gold)
    return table, pd.DataFrame({"task": table.task_ids(columns), "gold": cells})
