"""`python -m benchmarks.worlds`: the later studies' learners against their reference figures."""

import functools
import math
import sys
from typing import Any

import bandits_jax as bj
from bandits_jax.benchmark.agreement import judge_world, world_case, world_rows
from benchmarks.timing import show

SEEDS, SECONDS = 256, 1.5


def measure(row: dict[str, Any]) -> dict[str, Any]:
    learners, keys = world_case(row)
    run = functools.partial(bj.run_cdm, learners, **keys, curve_points=1)
    first = run(seeds=SEEDS)
    seeds = SEEDS * math.ceil(SECONDS / first.run_seconds)
    seconds, verdict = run(seeds=seeds).run_seconds / seeds, judge_world(first, row)
    return {
        "world": row["options"].replace("world.", "").removeprefix("world="),
        "learner": f"{row['learner']} {row['learner_options']}".strip(),
        "reward": f"{verdict['ours']:.4f}",
        "reference": row["mean"],
        "agrees": verdict["used"] <= 1,
        "runs/s": 1 / seconds,
        "× the authors' code": row["authors_seconds_per_run"] / seconds,
    }


if __name__ == "__main__":
    bj.setup()
    rows = world_rows()
    rows = rows[rows.learner.isin(sys.argv[1:] or rows.learner)]
    show("Drifting, localized and correlated", [measure(row) for row in rows.to_dict("records")])
