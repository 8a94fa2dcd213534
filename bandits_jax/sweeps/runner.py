"""The loop that every experiment shares: plan, compile once, run chunks, save, resume."""

import contextlib
import json
import logging
import platform
import sys
import time
from collections.abc import Callable
from importlib import metadata
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from tqdm import tqdm

from bandits_jax.results.files import FORMAT_VERSION
from bandits_jax.results.identity import written
from bandits_jax.results.merge import merge
from bandits_jax.results.moments import COUNT, MEAN, SQUARES
from bandits_jax.sweeps.chunks import Finished, add_chunk
from bandits_jax.sweeps.interrupts import Interrupts, interruptible
from bandits_jax.sweeps.job import Job
from bandits_jax.sweeps.plan import Plan, make_plan
from bandits_jax.sweeps.store import Store
from bandits_jax.sweeps.stream import ChunkStream

log = logging.getLogger(__name__)
Out = str | PathLike[str] | None

# Saves grow rarer as a job goes on, so that a night's work leaves few files.
SAVE_SHARE_OF_ELAPSED = 0.05
LONGEST_UNSAVED_SECONDS = 600


def run_job(
    job: Job, out: Out = None, progress: bool = False, swept: dict[str, Any] | None = None
) -> xr.Dataset:
    """Run the seeds that `out` does not hold yet, and return the results of all of them."""
    settings = job.settings
    wanted = range(settings.first_seed, settings.first_seed + settings.seeds)
    plan = make_plan(job, len(wanted))  # refuses before touching `out`
    store = None if out is None else Store(Path(out))
    with store.locked() if store else contextlib.nullcontext(), interruptible() as interrupts:
        done, recorded = store.load(job, wanted, run_job) if store else (None, None)
        gaps, fingerprints = _gaps(wanted, done), job.fingerprints(probed=bool(store))
        if done is not None:
            log.info("%s already holds %d of %d seeds", out, done.sizes["seed"], len(wanted))
            if not gaps and recorded is None:
                return job.completed(done)
            plan = make_plan(job, max(1, sum(map(len, gaps))), recorded)

        def keep(unsaved: Finished, plan: Plan, seconds: dict[str, float], last: bool) -> None:
            nonlocal done
            part = _as_dataset(job, plan, unsaved, swept or {})
            part.attrs["fingerprints"] = written(fingerprints)
            if store and (seconds["run_seconds"] > 1 or not last):
                store.save_chunks(part)
            done = merge([part] if done is None else [done, part]).assign_attrs(seconds)

        if gaps:
            _run_gaps(job, plan, gaps, keep, interrupts, progress)
        assert done is not None
        done = job.completed(done)
        if store:
            store.finish(done)
        return done


def _run_gaps(
    job: Job,
    plan: Plan,
    gaps: list[range],
    keep: Callable[[Finished, Plan, dict[str, float], bool], None],
    interrupts: Interrupts,
    progress: bool,
) -> None:
    stream = ChunkStream(job, plan, gaps)
    began = saved = time.perf_counter()
    unsaved, remaining = Finished(), sum(map(len, gaps))
    pause = 0.2 if sys.stderr.isatty() else 30
    with tqdm(total=remaining, unit="seed", disable=not progress, mininterval=pause) as bar:

        @interrupts.held()
        def flush() -> None:
            nonlocal unsaved, saved
            finished, unsaved = unsaved, Finished()
            seconds = {"compile_seconds": stream.compile_seconds}
            seconds["run_seconds"] = time.perf_counter() - began
            keep(finished, stream.plan, seconds, not remaining)
            saved = time.perf_counter()

        try:
            for chunk in stream:
                if chunk is not None:
                    unsaved = add_chunk(job, unsaved, *chunk)
                    remaining -= len(chunk[0])
                    bar.update(len(chunk[0]))
                now, least = time.perf_counter(), job.settings.save_every
                patience = min(SAVE_SHARE_OF_ELAPSED * (now - began), LONGEST_UNSAVED_SECONDS)
                if unsaved.finals and (interrupts.warned or now - saved >= max(least, patience)):
                    flush()
                interrupts.check()
        finally:
            if unsaved.finals:
                flush()


def _gaps(wanted: range, done: xr.Dataset | None) -> list[range]:
    edges = np.concatenate([[wanted.start - 1], [] if done is None else done.seed, [wanted.stop]])
    return [range(int(edges[i]) + 1, int(edges[i + 1])) for i in np.flatnonzero(np.diff(edges) > 1)]


def _as_dataset(job: Job, plan: Plan, unsaved: Finished, swept: dict[str, Any]) -> xr.Dataset:
    def restored(name: str, values: np.ndarray) -> np.ndarray:
        return values.astype(float) + job.offsets[name] if name in job.offsets else values

    finals = {name: np.concatenate([x[name] for x in unsaved.finals]) for name in unsaved.finals[0]}
    seeds, dims = finals.pop("seed"), job.finals | job.curves
    variables: dict[str, Any] = {
        name: (("seed", *dims[name]), restored(name, values)) for name, values in finals.items()
    }
    for name, moments in (unsaved.curves or {}).items():
        variables[name + MEAN] = dims[name], restored(name, moments.mean.astype(float))
        variables[name + SQUARES] = dims[name], moments.squares.astype(float)
    run = job.settings.model_dump(include={*job.settings.RUN_KEYS, *job.data_identity})
    versions = {name: metadata.version(name) for name in ("bandits_jax", "jax", "jaxlib", "numpy")}
    results = job.fixed.assign_coords(seed=seeds).assign(variables | {COUNT: len(seeds)})
    references = [label for label in results.learner.values if label not in job.lineup.order]
    return results.sel(learner=job.lineup.order + references).assign_attrs(
        format_version=FORMAT_VERSION,
        experiment=job.experiment,
        metrics=" ".join(job.metrics),
        layout=json.dumps(job.layout._asdict()),
        config=json.dumps(job.config),
        run=json.dumps(run | {"chunk_seeds": plan.chunk_seeds}),
        swept=json.dumps(swept),
        versions=json.dumps(versions | {"python": platform.python_version()}),
        device=plan.description,
    )
