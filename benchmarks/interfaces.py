"""The same work through each interface: the command line, the library and the user's own `jit`."""

import functools
import os
import shutil
import subprocess
import sys
import tempfile
from typing import Any

import bandits_jax as bj
from bandits_jax.benchmark.timing import isolated, plan_for_many
from benchmarks.timing import best_seconds, show
from scripts.synthetic_table import synthetic_table

LONG_JOB_SECONDS = 90


def commands() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for name, size in (("small", (200, 30)), ("large", (3300, 720))):
            synthetic_table(*size, answers=8).to_csv(f"{folder}/{name}.csv", index=False)
        jobs: list[tuple[str, dict[str, Any]]] = [
            ("cdm", {}),
            ("cdm", {"arms": 7, "experts": 50}),
            ("tradeoff", {}),
            ("tradeoff", {"seeds": 2000}),
            ("replay", {"table": "small.csv"}),
            ("replay", {"table": "large.csv", "seeds": 20}),
        ]
        rows = [{"command": "cdm --help", "warm s": _command_seconds(folder, "cdm --help", 3)}]
        for command, keys in jobs:
            words = " ".join([command, *(f"{key}={value}" for key, value in keys.items())])
            shutil.rmtree(f"{folder}/cache", ignore_errors=True)  # two jobs can share a program
            cold, warm = (_command_seconds(folder, words, repeats) for repeats in (1, 2))
            library = isolated(_library_seconds, folder, command, keys)
            rows.append({"command": words, "cold s": cold, "warm s": warm, "library s": library})
    show("Whole commands", rows)


def long_job() -> None:
    with tempfile.TemporaryDirectory() as folder:
        before = isolated(_chunk_seeds_per_s)
        seeds = int(LONG_JOB_SECONDS * before)
        _command_seconds(folder, "cdm seeds=1000", 1)  # compiles the same chunk
        elapsed = _command_seconds(folder, f"cdm seeds={seeds}", 1)
        bare = (before + isolated(_chunk_seeds_per_s)) / 2
    share = {"share of the bare kernel's rate": seeds / elapsed / bare}
    show("A long job", [{"command": f"cdm seeds={seeds}", "seconds": elapsed} | share])


def kernels() -> None:
    rows = [
        {"arms": arms, "experts": experts, "seeds": seeds}
        | {
            name: isolated(_kernel_runs_per_s, arms, experts, seeds, tuned)
            for name, tuned in (("plain jit", False), ("setup and compiler_options", True))
        }
        for arms, experts, seeds in ((4, 4, 16), (32, 32, 1))
    ]
    show("Runs a second of simulate_cdm under your own jit, on one device", rows)


def _command_seconds(folder: str, words: str, repeats: int) -> float:
    environment = os.environ | {"JAX_COMPILATION_CACHE_DIR": f"{folder}/cache"}
    command = [sys.executable, "-m", "bandits_jax", *words.split()]

    def run() -> None:
        subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)

    return best_seconds(run, repeats)


def _library_seconds(folder: str, command: str, keys: dict[str, Any]) -> float:
    """A repeated call, which finds its program compiled."""
    os.chdir(folder)
    bj.setup()
    return best_seconds(functools.partial(getattr(bj, f"run_{command}"), **keys))


def _chunk_seeds_per_s() -> float:
    """The default job's compiled chunks, back to back, with nothing done about their results."""
    import jax

    from bandits_jax.experiments import make_job
    from bandits_jax.sweeps.chunks import compile_chunk

    bj.setup()
    plan = plan_for_many("cdm", None, {})
    start, seeds = compile_chunk(make_job("cdm", {}), plan)[0], range(plan.size)

    def run() -> None:
        for _ in range(10):
            jax.block_until_ready([start(seeds) for _ in range(10)])

    return 100 * len(seeds) / best_seconds(run, 1)


def _kernel_runs_per_s(arms: int, experts: int, seeds: int, tuned: bool) -> float:
    import jax

    if tuned:
        bj.setup()
    learners = {"wmv": bj.WMV(), "mab": bj.MetaMAB(), "exp4p": bj.Exp4P(), "cmab": bj.MetaCMAB()}
    simulate = jax.jit(
        jax.vmap(jax.vmap(bj.simulate_cdm, (None, None, None, 0)), (0, None, None, None)),
        compiler_options=bj.compiler_options() if tuned else None,
    )
    keys, deltas = jax.random.split(jax.random.key(0), seeds), jax.numpy.linspace(0, 1, 13)
    arguments = keys, bj.Scenario(arms, experts), learners, deltas
    return seeds * 13 / best_seconds(lambda: jax.block_until_ready(simulate(*arguments)), 10)
