"""Timing one case in a process of its own, so that its compile time and peak memory are its own."""

import math
import multiprocessing
import resource
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any, NamedTuple

import jax
import xarray as xr

from bandits_jax.experiments import make_job
from bandits_jax.sweeps.plan import Plan, make_plan
from bandits_jax.sweeps.runner import run_job
from bandits_jax.sweeps.tuning import setup

SHAPES = [(4, 4), (32, 4), (4, 32), (32, 32)]
LEAST_SEEDS_CHECKED = 64


class Timing(NamedTuple):
    seeds_per_s: float
    compile_s: float
    peak_gb: float
    """A GPU's peak, or else that of the whole process."""
    plan: str
    chunk_seeds: int


def isolated(function: Callable[..., Any], *arguments: Any, **keys: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments, **keys).result()


def plan_for_many(experiment: str, learners: Any, keys: dict[str, Any]) -> Plan:
    """The chunks of a job with no end of seeds."""
    return make_plan(make_job(experiment, keys, learners), 10**9)


def time_job(
    experiment: str,
    learners: Any = None,
    seconds: float = 2.0,
    check: Callable[[xr.Dataset], None] | None = None,
    **keys: Any,
) -> Timing:
    """Time the job and runner that every interface uses, until the results are in host memory.

    Without `seeds`, as many run as take about `seconds`. `check` sees a small job's results first.
    Compilation is timed apart, with no cache.
    """
    setup(keys.get("memory_gb"))
    jax.config.update("jax_enable_compilation_cache", False)

    def run(**more: Any) -> xr.Dataset:
        return run_job(make_job(experiment, keys | more, learners))

    if seeds := keys.get("seeds"):
        plan, first = make_plan(make_job(experiment, keys, learners), seeds), run()
        times = [first.run_seconds]
    else:
        plan = plan_for_many(experiment, learners, keys)
        keys["chunk_seeds"], times = plan.chunk_seeds, []
        first = run(seeds=max(plan.size, LEAST_SEEDS_CHECKED if check else 1))
        if check:
            check(first)
        seeds = plan.size * math.ceil(seconds / run(seeds=2 * plan.size).run_seconds * 2)
    if not times or times[0] < 2 * seconds:
        times = [run(seeds=seeds).run_seconds for _ in range(2)]
    peak = (plan.devices[0].memory_stats() or {}).get("peak_bytes_in_use")
    resident = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak = peak or resident * (1 if sys.platform == "darwin" else 1024)
    return Timing(
        seeds / min(times), first.compile_seconds, peak / 1e9, plan.description, plan.chunk_seeds
    )
