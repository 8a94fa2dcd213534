"""Timing one case in a process of its own, so that its compile time and peak memory are its own."""

import multiprocessing
import resource
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import pandas as pd

from bandits_jax.results.files import markdown

SECONDS = 2.0


def isolated(function: Callable[..., Any], *arguments: Any, **keys: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments, **keys).result()


def best_seconds(function: Callable[[], Any], repeats: int = 3) -> float:
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        function()
        times.append(time.perf_counter() - began)
    return min(times)


def time_job(command: str, seconds: float = SECONDS, **keys: Any) -> dict[str, float]:
    """Seeds per second through the command line's own job, runner and files, compilation apart.

    Without `seeds`, as many run as take about `seconds`. Compilation is timed with no cache.
    """
    import jax

    import bandits_jax as bj
    from bandits_jax.cli.commands import COMMANDS
    from bandits_jax.cli.report import JOBS
    from bandits_jax.sweeps.machine import make_plan
    from bandits_jax.sweeps.runner import run_job

    bj.setup()
    jax.config.update("jax_enable_compilation_cache", False)
    learners, parse = keys.pop("learners", None), COMMANDS[command].keys.parse

    def run(**more: Any) -> dict[str, Any]:
        with tempfile.TemporaryDirectory() as out:
            return run_job(JOBS[command](parse(keys | more), learners), out).attrs

    if "seeds" in keys:
        first, seeds = run(), keys["seeds"]
    else:
        many = 100_000
        plan = make_plan(JOBS[command](parse(keys), learners), many, None)
        chunk, keys["chunk_seeds"] = plan.chunk_seeds * len(plan.devices), plan.chunk_seeds
        first = run(seeds=chunk)
        seeds = chunk * max(1, round(seconds / run(seeds=chunk)["run_seconds"]))
    timed = first if first["run_seconds"] > 2 * seconds else None
    elapsed = (timed or min((run(seeds=seeds) for _ in range(2)), key=_run_seconds))["run_seconds"]
    memory = (jax.local_devices()[0].memory_stats() or {}).get("peak_bytes_in_use")
    return {
        "seeds_per_s": seeds / elapsed,
        "compile_s": first["compile_seconds"],
        "peak_gb": (memory or resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024) / 1e9,
    }


def _run_seconds(attributes: dict[str, Any]) -> float:
    return attributes["run_seconds"]


def show(title: str, rows: list[dict[str, Any]]) -> None:
    def written(cell: Any) -> str:
        if not isinstance(cell, float):
            return str(cell)
        return "" if cell != cell else f"{cell:,.0f}" if 100 <= cell < 1e5 else f"{cell:.3g}"

    print(f"\n### {title}\n\n{markdown(pd.DataFrame(rows).map(written))}", flush=True)
