"""The `predict` command: its file and its printout."""

import json
import os
from pathlib import Path
from typing import Any

from bandits_jax.command import Request
from bandits_jax.errors import InputError, StorageError
from bandits_jax.prediction import PredictSettings
from bandits_jax.prediction.predict import predictions
from bandits_jax.results.digits import with_error
from bandits_jax.results.ownership import claim, write_csv, write_report
from bandits_jax.tables.answers import read_records

RESULT_FILE = "predictions.csv"
SOURCE_FILE = ".predictions.json"
"""The table, the columns and the tasks that the predictions beside it are for."""
ROWS = {"predict": "accuracy", "vote": "vote_accuracy", "gain": "gain"}


def report(settings: PredictSettings, request: Request) -> str:
    if settings.table is None:
        raise InputError("table is missing: give table=FILE, the experts' answers")
    folder, path = request.folder, request.folder / RESULT_FILE
    # An earlier run's answers may well come back as gold.
    for source in filter(None, (settings.table, settings.gold_table)):
        if Path(source).expanduser().resolve() == path.resolve():
            raise StorageError(f"{path} is an input, and would be replaced: choose another out")
    claim(folder, [RESULT_FILE, SOURCE_FILE])
    answers = read_records(settings, None, every_task=True)
    # Relative, so that the table and the folder may move together.
    table = os.path.relpath(Path(settings.table).expanduser().resolve(), folder.resolve())
    origin = {"table": table, "label": settings.label, "value": settings.value}
    if path.exists():
        _require_same_table(folder, origin, answers.tasks)
    found = predictions(answers, settings)
    record = json.dumps({"keys": origin, "tasks": answers.tasks})
    write_report(folder / SOURCE_FILE, record.encode())
    write_csv(path, found, for_spreadsheets=True)

    facts = found.attrs
    lines = [facts["reading"], ""]
    if gold := facts["gold_tasks"]:
        lines.append(f"Cross-validated accuracy on the {gold:,} tasks with gold (± standard error)")
        for row, name in ROWS.items():
            lines.append(f"  {row:<10}{with_error(facts[name], facts[f'{name}_sem'], ' ± ')}")
        if unchecked := facts["unchecked_tasks"]:
            lines.append(
                f"That does not hold for {unchecked:,} tasks from times or contexts with little "
                "gold, where the experts behave otherwise. Their answers rest on agreement."
            )
    else:
        lines.append(
            "No task has gold, so the answers rest on agreement alone, and neither they nor their "
            "probabilities can be checked. If the table has right answers, name them with "
            "gold=COLUMN or gold_table=FILE, or with reward=COLUMN for values and forecasts."
        )
    if found.empty:
        lines.append("Every task has gold. If a code such as NA means none, add missing='[NA]'.")
    return "\n".join([*lines, f"Answered {len(found):,} tasks. Saved in {path}"])


def _require_same_table(folder: Path, origin: dict[str, Any], tasks: list[str]) -> None:
    """Only the same table, which may have grown, replaces its earlier predictions."""
    fault = "another table"
    if (folder / SOURCE_FILE).exists():
        earlier = json.loads((folder / SOURCE_FILE).read_bytes())
        if other := [f"{key}={x}" for key, x in earlier["keys"].items() if origin[key] != x]:
            fault = " ".join(other)
        elif gone := set(earlier["tasks"]) - set(tasks):
            fault = f"a table with {len(gone):,} tasks that are gone, such as {min(gone)[:40]!r}"
        else:
            return
    raise StorageError(
        f"{folder / RESULT_FILE} holds the answers for {fault}, and would be replaced: "
        "choose another out, or move that file"
    )
