"""`python -m benchmarks.live` times a live learner: its step, its growth and its file."""

import functools
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

import bandits_jax as bj
from benchmarks.timing import best_seconds, show

_seconds = functools.partial(best_seconds, repeats=1)
ARMS, DECISIONS = ["a", "b", "c", "d"], 5000
CASES: dict[str, dict[str, Any]] = {
    "32 experts, labels": {},
    "32 experts, values": {"values": True},
    "32 experts, labels, a context of 2 columns": {"context": True},
    "10 of 700 experts, labels": {"experts": 700, "panel": 10},
}


def live() -> None:
    rows = [{"case": name} | _figures(**options) for name, options in CASES.items()]
    show(f"A live pooled_cmab with {len(ARMS)} arms, over {DECISIONS:,} decisions", rows)


def _figures(
    experts: int = 32, panel: int = 32, values: bool = False, context: bool = False
) -> dict[str, float]:
    rng, names = np.random.default_rng(0), [f"w{i}" for i in range(experts)]
    columns: dict[str, Any] = {"topic": list("uvwxyz"), "length": range(100)} if context else {}
    learner = bj.Live(ARMS, experts=names, context=columns)

    def task() -> tuple[dict[str, Any], dict[str, Any]]:
        said = rng.random((panel, len(ARMS))) if values else rng.choice(ARMS, panel)
        who = rng.choice(names, panel, replace=False).tolist()
        where = {name: column[rng.integers(len(column))] for name, column in columns.items()}
        return dict(zip(who, said.tolist(), strict=True)), where

    def play(tasks: list[Any]) -> Any:
        for answers, where in tasks:
            choice = learner.decide(answers, where)
            learner.feedback(choice.id, choice.arm == "a")
        return learner.decide(*tasks[0])  # which waits for the last update

    first, *rest = (task() for _ in range(DECISIONS))
    figures = {"first decision, s": _seconds(lambda: play([first]))}
    began = time.process_time()
    figures["decision and feedback, ms"] = _seconds(lambda: play(rest)) / len(rest) * 1e3
    figures["CPU ms"] = (time.process_time() - began) / len(rest) * 1e3
    with tempfile.TemporaryDirectory() as folder:
        learner.save(path := Path(folder) / "learner.live")
        figures["save, ms"] = _seconds(lambda: learner.save(path)) * 1e3
        figures["load, s"] = _seconds(lambda: bj.Live.load(path))
        figures["file, MB"] = path.stat().st_size / 1e6
    crowd = dict.fromkeys([*first[0], *(f"new{i}" for i in range(panel))], "a")
    figures["growing, s"] = _seconds(lambda: play([(crowd, first[1])]))
    return figures


if __name__ == "__main__":
    live()
