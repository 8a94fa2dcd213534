"""The `predict` command: its file and its printout."""

from pathlib import Path

from bandits_jax.errors import InputError, StorageError
from bandits_jax.prediction import PredictSettings
from bandits_jax.prediction.predict import predictions
from bandits_jax.results.digits import with_error
from bandits_jax.results.ownership import claim, write_csv

RESULT_FILE = "predictions.csv"
ROWS = {"predict": "accuracy", "vote": "vote_accuracy", "gain": "gain"}


def report(settings: PredictSettings, folder: Path) -> str:
    if settings.table is None:
        raise InputError("table is missing: give table=FILE, the experts' answers")
    path = folder / RESULT_FILE
    # An earlier run's answers may well come back as gold.
    for source in filter(None, (settings.table, settings.gold_table)):
        if Path(source).expanduser().resolve() == path.resolve():
            raise StorageError(f"{path} is an input, and would be replaced: choose another out")
    claim(folder, [RESULT_FILE])
    found = predictions(settings)
    # The byte-order mark makes spreadsheets read accents, but some programs stumble over it.
    plain = found.to_csv().isascii()
    write_csv(path, found, "utf-8" if plain else "utf-8-sig")

    facts = found.attrs
    lines = [facts["reading"], ""]
    if gold := facts["gold_tasks"]:
        lines.append(f"Cross-validated accuracy on the {gold:,} tasks with gold (± standard error)")
        for row, name in ROWS.items():
            lines.append(f"  {row:<10}{with_error(facts[name], facts[f'{name}_sem'], ' ± ')}")
    else:
        lines.append(
            "No task has gold, so the answers rest on agreement alone, and neither they nor their "
            "probabilities can be checked. If the table has right answers, name them with "
            "gold=COLUMN or gold_table=FILE, or with reward=COLUMN for values and forecasts."
        )
    if found.empty:
        lines.append("Every task has gold. If a code such as NA means none, add missing='[NA]'.")
    return "\n".join([*lines, f"Answered {len(found):,} tasks. Saved in {path}"])
