"""The benchmark's tables. One run is one seed at one Δ, with set-up and all its learners."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from bandits_jax import catalog
from bandits_jax.benchmark.agreement import world_rows
from bandits_jax.benchmark.timing import SHAPES, isolated, time_job
from bandits_jax.catalog import PAPER_LEARNERS
from benchmarks import baselines
from benchmarks.timing import best_seconds, show
from scripts.synthetic_table import synthetic_table

# The seeds that a plain `vmap` of whole runs handles best at each shape, on a CPU and on a GPU.
YARDSTICK_SEEDS = dict(zip(SHAPES, [(16, 1024), (8, 1024), (4, 128), (2, 128)], strict=True))
OPTIONS: list[dict[str, Any]] = [
    {"configuration": "polarized"},
    {"expert_model": "oracle"},
    {"advice": "probability"},
    {"confidence": "hindsight"},
    {"confidence": "hindsight", "confidence_noise": 1},
    {"confidence": "self_reported"},
    {"keep_top": 0.5},
    {"linear_oracle": True},
    {"formulation": "disjoint"},
]


def cdm(arms: int = 4, experts: int = 4, **keys: Any) -> dict[str, Any]:
    timed = isolated(
        time_job, "cdm", arms=arms, experts=experts, **{"learners": PAPER_LEARNERS} | keys
    )
    runs = timed.seeds_per_s * np.size(keys.get("deltas", range(13)))
    return {"runs/s": runs, "compile s": timed.compile_s, "peak GB": timed.peak_gb}


def shapes(yardstick: Path | None = None) -> None:
    rows = []
    on_gpu = isolated(_backend) != "cpu"
    for (arms, experts), seeds in YARDSTICK_SEEDS.items():
        numpy = isolated(baselines.numpy_runs_per_s, arms, experts)
        for count, keys in ((13, {}), (1, {"deltas": 0.25})):
            row = {"arms": arms, "experts": experts, "Δ values": count} | cdm(arms, experts, **keys)
            row |= {"NumPy runs/s": numpy, "× NumPy": row["runs/s"] / numpy}
            if yardstick:
                batch = seeds[on_gpu] * 13 // count
                plain = baselines.script_runs_per_s(yardstick, arms, experts, batch, count)
                row |= {"plain JAX runs/s": plain, "× plain JAX": row["runs/s"] / plain}
            rows.append(row)
    show("The paper's four learners", rows)


def linucb() -> None:
    rows = []
    for arms, experts in SHAPES:
        ours = 1000 * cdm(arms, experts, learners=["meta_cmab"])["runs/s"]
        peer = isolated(baselines.peer_linucb_steps_per_s, arms, experts)
        rates = {"steps/s": ours, "contextualbandits steps/s": peer, "ratio": ours / peer}
        rows.append({"arms": arms, "experts": experts} | rates)
    show("LinUCB alone", rows)


def options() -> None:
    cases = {" ".join(f"{k}={v}".lower() for k, v in x.items()): x for x in OPTIONS}
    _costs("Options, as multiples of the default's cost", {"default": {}} | cases)


def learners() -> None:
    # Those of the later studies are timed in their own worlds, by `benchmarks.worlds`.
    later = set(world_rows().learner) - {"wmv"}
    names = ["meta_cmab", *(x for x in catalog.learner_configs("cdm") if x not in later)]
    _costs(
        "Each learner alone, as multiples of meta_cmab's cost",
        {x: {"learners": [x]} for x in names},
    )


def kernel_ucb() -> None:
    rows = []
    for arms, experts in SHAPES:
        row = cdm(arms, experts, expert_model="kernel_ucb", deltas=0.25)
        numpy = isolated(baselines.numpy_runs_per_s, arms, experts, True)
        rates = {"NumPy runs/s": numpy, "× NumPy": row["runs/s"] / numpy}
        rows.append({"arms": arms, "experts": experts} | row | rates)
    row = cdm(32, 32, expert_model="kernel_ucb", deltas=0.25, seeds=1)
    show("kernel_ucb experts, one Δ", [*rows, {"arms": 32, "experts": "32, one seed"} | row])


def sizes() -> None:
    cases: list[dict[str, Any]] = [
        {"arms": 7, "experts": 50},
        {"arms": 100, "experts": 3},
        {"experts": 200},
        {"seeds": 1},
        {"seeds": 1, "deltas": 0.25},
        {"seeds": 1000},
        {"seeds": 10_000},
        {"seeds": 16, "steps": 10_000},
        {"seeds": 16, "steps": 100_000},
        {"arms": 32, "experts": 32, "seeds": 200},
        {"arms": 32, "experts": 32, "seeds": 2000},
    ]
    rows = [{"keys": " ".join(f"{k}={v}" for k, v in x.items())} | cdm(**x) for x in cases]
    show("Other sizes", rows)


def tradeoff() -> None:
    scipy = isolated(baselines.scipy_forcing_balance_steps_per_s)
    synthetic = catalog.read_conf("instance", "synthetic64") | {"w": 0.95}
    cases: dict[str, dict[str, Any]] = {
        x: {"learners": [x]} for x in catalog.learner_configs("tradeoff")
    }
    force = cases["forcing_balance"]
    cases |= {
        "forcing_balance, Bernoulli": force
        | {"rewards": "bernoulli", "means": [0.1, 0.3, 0.5, 0.6, 0.7]},
        "forcing_balance, 1,000,000 steps": force | {"steps": 1_000_000},
        "forcing_balance, 64 synthetic arms": force | synthetic,
        "the default set at three w, counted once": {"w": [0.3, 0.6, 0.9]},
    }
    rows = []
    for name, keys in cases.items():
        timed = isolated(time_job, "tradeoff", **keys)
        rate = timed.seeds_per_s * keys.get("steps", 10_000)
        rows.append(
            {
                "learner": name,
                "steps/s": rate,
                "compile s": timed.compile_s,
                "peak GB": timed.peak_gb,
            }
        )
    show(
        "Trade-off, five arms unless stated",
        [*rows, {"learner": "SciPy solve at each step", "steps/s": scipy}],
    )


def replay() -> None:
    rows = []
    for tasks, workers, seeds, names in (
        (3300, 720, 100, PAPER_LEARNERS),
        (3300, 720, 100, ["meta_cmab"]),
        (3300, 720, 100, ["pooled_cmab"]),
        (33_000, 720, 10, PAPER_LEARNERS),
        (10_000, 5000, 1, PAPER_LEARNERS),
        (10_000, 5000, 100, ["pooled_cmab"]),
    ):
        with tempfile.TemporaryDirectory() as folder:
            synthetic_table(tasks, workers, answers=8).to_csv(
                path := f"{folder}/t.csv", index=False
            )
            timed = isolated(time_job, "replay", table=path, seeds=seeds, learners=names)
        case = {"tasks": tasks, "workers": workers, "orders": seeds, "learners": ", ".join(names)}
        costs = {"compile s": timed.compile_s, "peak GB": timed.peak_gb}
        rows.append(case | {"seconds": seeds / timed.seeds_per_s} | costs)
    show("Replay of synthetic tables, 3 arms and 8 answers to a task", rows)


def limits() -> None:
    show("This machine's limits, through JAX", [isolated(_limits)])


def _costs(title: str, cases: dict[str, dict[str, Any]]) -> None:
    rates = {
        f"{arms} arms, {experts} experts": [
            cdm(arms, experts, seconds=1.0, **x)["runs/s"] for x in cases.values()
        ]
        for arms, experts in ((4, 4), (32, 32))
    }
    rows = [
        {"case": name}
        | {size: f"{x[0] / x[i]:.2f} ({x[i]:,.0f} runs/s)" for size, x in rates.items()}
        for i, name in enumerate(cases)
    ]
    show(title, rows)


def _backend() -> str:
    import jax

    return jax.default_backend()


def _limits() -> dict[str, float]:
    import jax
    import jax.numpy as jnp

    square, long = jnp.ones((3072, 3072)), jnp.ones(200_000_000)
    product, total = jax.jit(lambda x: jnp.matmul(x, x, precision="highest")), jax.jit(jnp.sum)
    return {
        "float32 GFLOP/s": 2
        * 3072**3
        / best_seconds(lambda: product(square).block_until_ready())
        / 1e9,
        "memory GB/s": long.nbytes / best_seconds(lambda: total(long).block_until_ready()) / 1e9,
    }
