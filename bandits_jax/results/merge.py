"""Joining results of the same settings over different seeds, and loading folders of them."""

import functools
import json
from collections.abc import Iterable
from os import PathLike
from pathlib import Path

import numpy as np
import xarray as xr

from bandits_jax.errors import InputError
from bandits_jax.results.files import RESULTS_FILE, config_of, differing_keys, read_results
from bandits_jax.results.moments import COUNT, MEAN, SQUARES, Moments, moment_names, moments_of
from bandits_jax.results.statistics import with_crossover


def merge(parts: Iterable[xr.Dataset]) -> xr.Dataset:
    """The same seeds given twice count once; any other overlap is refused."""
    distinct = list({part.seed.values.tobytes(): part for part in parts}.values())
    distinct.sort(key=lambda part: int(part.seed[0]))
    distinct = [part.sel(learner=distinct[0].learner.values) for part in distinct]
    seeds, counts = np.unique(np.concatenate([p.seed for p in distinct]), return_counts=True)
    if (counts > 1).any():
        shared = seeds[counts > 1]
        ranges = " and ".join(seed_range(p) for p in distinct if np.isin(p.seed, shared).any())
        raise InputError(
            f"results for seeds {ranges} overlap in part, so their curves cannot be merged: "
            "remove one, or choose first_seed and seeds so that ranges are equal or apart"
        )
    merged = xr.concat(
        distinct, "seed", data_vars="minimal", coords="minimal", compat="override", join="exact"
    )
    if not merged.indexes["seed"].is_monotonic_increasing:
        merged = merged.sortby("seed")
    for name in moment_names(merged):
        total = functools.reduce(Moments.merged, (moments_of(part, name) for part in distinct))
        merged[name + MEAN] = merged[name + MEAN].copy(data=total.mean)
        merged[name + SQUARES] = merged[name + SQUARES].copy(data=total.squares)
    merged[COUNT] = len(seeds)
    merged.attrs["run"] = json.dumps(
        json.loads(merged.attrs["run"]) | {"seeds": len(seeds), "first_seed": int(seeds[0])}
    )
    return with_crossover(merged) if merged.attrs["experiment"] == "cdm" else merged


def seed_range(results: xr.Dataset) -> str:
    return f"{int(results.seed[0])} to {int(results.seed[-1])}"


def load_sweep(path: str | PathLike[str]) -> list[xr.Dataset]:
    """One dataset for each set of settings under `path`, with jobs split by seed merged."""
    path = Path(path)
    files = [path] if path.is_file() else sorted(path.rglob(RESULTS_FILE))
    if not files:
        unfinished = any(path.rglob("chunks/*.nc"))
        advice = ": its job is unfinished, so run the same command again" if unfinished else ""
        raise InputError(f"no {RESULTS_FILE} in {path}{advice}")
    groups: list[list[xr.Dataset]] = []
    configs = []
    for results in map(read_results, files):
        if (config := config_of(results)) not in configs:
            configs.append(config)
            groups.append([])
        groups[configs.index(config)].append(results)
    return [merge(parts) for parts in groups]


def load_results(path: str | PathLike[str]) -> xr.Dataset:
    """The results in a file or folder that holds one set of settings."""
    found = load_sweep(path)
    if len(found) > 1:
        keys = ", ".join(differing_keys([config_of(results) for results in found]))
        raise InputError(f"{path} holds {len(found)} jobs that differ in {keys}: use load_sweep")
    return found[0]
