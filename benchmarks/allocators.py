"""`python -m benchmarks.allocators [SUITE ...]`: regret, coverage, false alarms and speed."""

import argparse
import functools
import itertools
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

import bandits_jax as bj
from bandits_jax import catalog
from bandits_jax.benchmark.timing import isolated, time_job
from benchmarks.timing import best_seconds, show

Instances = dict[str, dict[str, Any]]
PAIR = POOLED, FORCING = ["pooled_balance", "forcing_balance"]
WEIGHTS, LENGTHS, BATCHES = [0, 0.6, 0.9, 0.99], (500, 5000), (1, 50)
TEST_BED: Instances = {
    "five arms": {},
    "Bernoulli": {"rewards": "bernoulli", "means": [0.10, 0.12, 0.15, 0.05]},
    "two arms": {"means": [0.7, 0.5], "stds": [0.5, 0.5]},
    "ten arms": {
        "means": np.linspace(0, 2, 10),
        "stds": [0.2, 3, 1, 0.5, 2, 1, 0.3, 2.5, 1, 1.5],
    },
}
EQUAL_ARMS: Instances = {
    "2 Gaussian": {"means": [0, 0], "stds": [1, 1]},
    "2 Gaussian, σ 3 and 1": {"means": [0, 0], "stds": [3, 1]},
    "10 Gaussian": {"means": [0] * 10, "stds": [1] * 10},
    "2 Bernoulli, 0.5": {"rewards": "bernoulli", "means": [0.5] * 2},
    "4 Bernoulli, 0.1": {"rewards": "bernoulli", "means": [0.1] * 4},
    "4 Bernoulli, 0.01": {"rewards": "bernoulli", "means": [0.01] * 4},
}


def random_instances(folder: Path, root_seed: int, count: int = 20) -> Instances:
    """Gaussian, Bernoulli, rare and skewed arms in turn; the last are synthetic tables."""
    rng, instances = np.random.default_rng(root_seed), dict[str, Any]()
    for index, kind in zip(
        range(count), itertools.cycle(("Gaussian", "Bernoulli", "rare", "skewed"))
    ):
        arms = int(rng.choice([2, 4, 10]))
        places, keys = rng.normal(size=arms) * rng.uniform(0.1, 1), dict[str, Any]()
        if kind == "Gaussian":
            unit, stds = 10.0 ** rng.integers(-3, 4), rng.lognormal(0, rng.uniform(0, 1.5), arms)
            keys = {"means": unit * (places + 100), "stds": unit * stds}
        elif kind == "skewed":
            draws = np.exp(places[:, None] / 2) * rng.lognormal(0, 0.8, (arms, 500))
            table = pd.DataFrame({"arm": np.repeat(range(arms), 500), "outcome": draws.ravel()})
            table.to_csv(keys.setdefault("outcomes", folder / f"{index}.csv"), index=False)
        else:
            odds = np.exp(places + (rng.uniform(-4, -2.5) if kind == "rare" else rng.normal()))
            keys = {"rewards": "bernoulli", "means": odds / (1 + odds)}
        instances[f"{index + 1}: {arms} {kind}"] = keys
    return instances


def studies(
    instances: Instances, batches: tuple[int, ...], **keys: Any
) -> Iterator[tuple[dict[str, Any], xr.Dataset]]:
    for (name, arms), steps, batch in itertools.product(instances.items(), LENGTHS, batches):
        own = arms | {"w": WEIGHTS, "steps": steps, "batch": batch, "curve_points": 1}
        yield {"instance": name, "n": steps, "batch": batch}, bj.run_tradeoff(PAIR, **own, **keys)


def regret(title: str, instances: Instances, **keys: Any) -> None:
    rows, ratios = [], []
    for row, results in studies(instances, (1,), **keys):
        means = results.regret.mean("seed")
        ratios.append((means.sel(learner=POOLED) / means.sel(learner=FORCING)).values)
        rows.append(row | {f"w={w:g}": float(x) for w, x in zip(WEIGHTS, ratios[-1], strict=True)})
    show(f"{title}: regret of {POOLED} over that of {FORCING}", rows)
    print(f"\nGeometric mean {np.exp(np.log(ratios).mean()):.3f}, at most {np.max(ratios):.2f}")


def coverage(title: str, instances: Instances, **keys: Any) -> None:
    """The worst arm and w. The plain interval is the mean ± 1.96 standard errors."""
    rows = []
    for row, results in studies(instances, BATCHES, **keys):
        low, high, truth = results.interval_low, results.interval_high, results.true_mean
        covered = ((low <= truth) & (truth <= high)).mean("seed").min(["w", "arm"])
        plain = 2 * 1.96 * results.estimated_std / (results.allocation * row["n"]) ** 0.5
        widths = ((high - low).median("seed") / plain.median("seed")).max(["w", "arm"])
        for name, values in (("covers, %", 100 * covered), ("width", widths)):
            row |= {f"{x} {name}": float(values.sel(learner=x)) for x in PAIR}
        rows.append(row)
    show(f"{title}: the least coverage, and the largest median width over the plain one", rows)


def false_alarms(**keys: Any) -> None:
    rows = [
        row | {x: 100 * float(results.power.sel(learner=x).mean("seed").max()) for x in PAIR}
        for row, results in studies(EQUAL_ARMS, BATCHES, **keys)
    ]
    show("Equal arms: the largest power over w, in percent", rows)


def speed(folder: Path) -> None:
    rows = []
    for name, arms in (
        TEST_BED | {"64 arms": catalog.read_conf("instance", "synthetic64")}
    ).items():
        keys = arms | {"w": 0.9, "steps": 10_000}
        rates = {x: isolated(time_job, "tradeoff", [x], **keys).seeds_per_s for x in PAIR}
        rows.append({"instance": name} | rates | {"cost": rates[FORCING] / rates[POOLED]})
    show("Runs of 10,000 steps a second", rows)

    rng, path = np.random.default_rng(0), folder / "study.csv"
    table = {"arm": rng.choice(list("abcde"), 100_000), "outcome": rng.normal(size=100_000)}
    pd.DataFrame(table).to_csv(path, index=False)
    words = ["allocate", f"outcomes={path}", "batch=20", f"out={folder / 'next'}"]
    calls: dict[str, Callable[[], Any]] = {
        "command": lambda: subprocess.check_output([sys.executable, "-m", "bandits_jax", *words]),
        "function": lambda: bj.allocate(path, batch=20),
    }
    show("Seconds to allocate, on 100,000 rows", [{k: best_seconds(x) for k, x in calls.items()}])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.allocators")
    parser.add_argument("suites", nargs="*", help="regret, coverage, false_alarms or speed")
    parser.add_argument("--on", default="test_bed", help="random, synthetic64, or a table's path")
    parser.add_argument("--seeds", type=int, default=2000)
    parser.add_argument("--root-seed", type=int, default=0)
    given = parser.parse_args()
    bj.setup()
    with tempfile.TemporaryDirectory() as scratch:
        run = {"seeds": given.seeds, "root_seed": given.root_seed}
        chosen = {
            "test_bed": TEST_BED,
            "random": random_instances(Path(scratch), given.root_seed),
            "synthetic64": {"synthetic64": catalog.read_conf("instance", "synthetic64")},
        }.get(given.on, {Path(given.on).name: {"outcomes": given.on}})
        suites = {
            "regret": functools.partial(regret, given.on, chosen, **run),
            "coverage": functools.partial(coverage, given.on, chosen, **run),
            "false_alarms": functools.partial(false_alarms, **run),
            "speed": functools.partial(speed, Path(scratch)),
        }
        if unknown := set(given.suites) - set(suites):
            parser.error(f"unknown suite {unknown.pop()}")
        for suite in given.suites or suites:
            suites[suite]()
