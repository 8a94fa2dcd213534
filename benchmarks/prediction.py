"""`python -m benchmarks.prediction ['table=FILE key=value ...' ...]`: predict against crowd-kit.

Each argument is a table with its keys; with none, the synthetic crowds are used. Gold is shown for
a random share of the tasks that have it, and the answers are scored on the others. Each method runs
in a process of its own, on the same CSV file, and is timed after its imports.
"""

import argparse
import json
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.crowds import CROWDS


def dawid_skene() -> Any:
    from crowdkit.aggregation import DawidSkene

    def answer(path: str) -> pd.DataFrame:
        rows = pd.read_csv(path)
        gold = rows.dropna(subset="gold").groupby("task").gold.first().astype(int)
        given = rows.dropna(subset="label").astype({"label": int})[["task", "worker", "label"]]
        gold = gold[gold.index.isin(given.task)]
        chances = DawidSkene().fit(given, gold if len(gold) else None).probas_
        found = {"answer": chances.idxmax(axis=1), "probability": chances.max(axis=1)}
        return pd.DataFrame(found).rename_axis("task").reset_index()

    return answer


def predict() -> Any:
    from bandits_jax import predict

    return lambda path: predict(
        path, context=[x for x in pd.read_csv(path, nrows=0) if "context" in x]
    )


METHODS = {method.__name__: method for method in (predict, dawid_skene)}


def run_method(name: str, path: str) -> None:
    answer = METHODS[name]()
    wall, cpu = time.perf_counter(), time.process_time()
    found = answer(path)
    cost = {"seconds": time.perf_counter() - wall, "cpu_seconds": time.process_time() - cpu}
    # Unlike getrusage, this peak does not start from the parent's size.
    peak = Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
    found.to_csv(f"{path}.out", index=False)
    print(json.dumps(cost | {"peak_gb": int(peak) / 1e6, "stated": found.attrs.get("accuracy")}))


def numbered_table(table: pd.DataFrame | None, keys: dict[str, Any]) -> tuple[pd.DataFrame, Any]:
    """A long table with every name numbered, and its records."""
    from bandits_jax.tables.answers import read_records
    from bandits_jax.tables.keys import TableKeys

    records = read_records(TableKeys.parse(keys), table, every_task=True).records
    rows = pd.DataFrame(dict(zip(("task", "worker", "arm", "value"), records.cells, strict=True)))
    if records.kind == "labels":  # crowd-kit takes one label a row, so repeats get equal rows
        least = rows.groupby(["task", "worker"]).value.transform("min")
        rows = rows.loc[rows.index.repeat((rows.value / least).round())]
        rows = rows.rename(columns={"arm": "label"}).drop(columns="value")
        rows["gold"] = records.rewards.argmax(1)[rows.task]
    else:
        rows["reward"] = records.rewards[rows.task, rows.arm]
    if records.kind == "forecasts":
        rows = rows[rows.arm == 1].drop(columns="arm")
    for i, categories in enumerate(records.categories):
        column = pd.Series(records.context[rows.task, i], rows.index)
        rows[f"context{i}"] = "c" + column.astype(str) if categories else column
    return rows, records


def trials(
    rows: pd.DataFrame,
    records: Any,
    share: float,
    rng: np.random.Generator,
    pythons: dict[str, str],
) -> pd.DataFrame:
    """A row for each method and each answered task whose gold is hidden."""
    from bandits_jax.tables.records import best_arms

    known, best = (
        rng.permutation(np.intersect1d(np.flatnonzero(records.known), rows.task)),
        best_arms(records.rewards),
    )
    shown, hidden = np.split(known, [round(share * len(known))])
    advice = np.zeros(best.shape)
    np.add.at(
        advice,
        (records.cells.task, records.cells.arm),
        records.cells.value - records.unnamed_advice,
    )
    voted = best_arms(advice[hidden])
    found = [
        pd.DataFrame({"method": "vote", "right": (voted & best[hidden]).sum(1) / voted.sum(1)})
    ]
    truth = "gold" if records.kind == "labels" else "reward"
    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/table.csv"
        rows.assign(**{truth: rows[truth].where(rows.task.isin(shown))}).to_csv(path, index=False)
        for name in METHODS if records.kind == "labels" else ["predict"]:
            command = [pythons[name], "-m", "benchmarks.prediction", "--run", name, path]
            cost = json.loads(subprocess.check_output(command))
            answers = pd.read_csv(f"{path}.out", index_col="task").loc[hidden]
            right = best[hidden, answers.answer.astype(int)].astype(float)
            found.append(answers.assign(method=name, right=right, **cost))
    return pd.concat(found, ignore_index=True).astype({"stated": float})


def calibration_error(answers: pd.DataFrame) -> float:
    """The mean gap between probability and accuracy, in ten bins of probability."""
    gaps = (answers.probability - answers.right).groupby(
        (answers.probability * 10).clip(upper=9) // 1
    )
    return gaps.sum().abs().sum() / len(answers) if answers.probability.notna().all() else np.nan


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.prediction")
    parser.add_argument("tables", nargs="*")
    parser.add_argument("--gold", type=float, default=0.2, help="the share of the gold to show")
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--peer-python", default=sys.executable, help="one that has crowd-kit")
    parser.add_argument("--run", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.run:
        return run_method(*arguments.run)
    from omegaconf import OmegaConf

    from bandits_jax.results.files import markdown

    pythons, parts = {"predict": sys.executable, "dawid_skene": arguments.peer_python}, []
    for name in arguments.tables or CROWDS:
        for split in range(arguments.splits):
            rng = np.random.default_rng([arguments.seed, split])
            if arguments.tables:
                keys: Any = OmegaConf.to_container(OmegaConf.from_dotlist(shlex.split(name)))
                table, title = (
                    None,
                    Path(keys["table"]).stem + " with context" * ("context" in keys),
                )
            else:
                table, title = CROWDS[name](rng), name
                keys = {"context": [column for column in table if column == "topic"]}
            found = trials(*numbered_table(table, keys), arguments.gold, rng, pythons)
            parts.append(found.assign(table=title))
    answers = pd.concat(parts)
    groups = answers.groupby(["table", "method"], sort=False)
    summary = groups[["right", "stated", "seconds", "cpu_seconds", "peak_gb"]].mean()
    summary.insert(2, "calibration_error", groups.apply(calibration_error))
    summary = summary.rename(columns={"right": "accuracy", "stated": "cross_validated"})
    print(markdown(summary.round(3).reset_index().astype(object).fillna("")))
    methods = answers.groupby("method", sort=False)
    print("\nCalibration error of all answers together:")
    print(methods.apply(calibration_error).dropna().round(3).to_string())


if __name__ == "__main__":
    main()
