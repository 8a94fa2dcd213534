"""`python -m benchmarks [SUITE ...]`, from the repository's root, prints Markdown tables."""

import argparse
import os
from collections.abc import Callable
from pathlib import Path

from benchmarks import h100, interfaces, suites

SUITES: dict[str, Callable[..., None]] = {
    suite.__name__: suite
    for suite in (
        suites.shapes,
        suites.linucb,
        suites.options,
        suites.learners,
        suites.kernel_ucb,
        suites.sizes,
        suites.tradeoff,
        suites.replay,
        interfaces.commands,
        interfaces.long_job,
        interfaces.kernels,
        suites.limits,
    )
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument(
        "suites",
        nargs="*",
        help=f"any of {', '.join(SUITES)}, or all; default: shapes. "
        "`h100 DIR` saves the programs that an H100 would run",
    )
    parser.add_argument(
        "--yardstick",
        type=Path,
        help="a script to time too; it takes ARMS EXPERTS SEEDS DELTAS and prints runs_per_s=RATE",
    )
    parser.add_argument("--backend", default="auto", help="the form that h100 compiles")
    arguments = parser.parse_args()
    if arguments.suites[:1] == ["h100"]:
        if len(arguments.suites) != 2:
            parser.error("h100 takes one folder")
        h100.h100(Path(arguments.suites[1]), arguments.backend)
        parser.exit()
    chosen = SUITES if arguments.suites == ["all"] else arguments.suites or ["shapes"]
    if unknown := set(chosen) - set(SUITES):
        parser.error(f"unknown suite {unknown.pop()}")
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    for name in chosen:
        SUITES[name](*[arguments.yardstick] * (name == "shapes"))
