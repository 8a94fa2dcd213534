"""Joining results of the same settings over different seeds."""

import functools
import json
from collections.abc import Iterable
from typing import Any

import numpy as np
import xarray as xr

from bandits_jax.errors import InputError
from bandits_jax.results.identity import fingerprints_of, written
from bandits_jax.results.layout import layout_of
from bandits_jax.results.moments import COUNT, MEAN, SQUARES, Moments, moment_names, moments_of


def merge(parts: Iterable[xr.Dataset]) -> xr.Dataset:
    """A part whose seeds another holds too counts once; any other overlap is refused."""
    distinct = sorted(_without_repeats(parts), key=lambda part: int(part.seed[0]))
    seeds, counts = np.unique(np.concatenate([p.seed for p in distinct]), return_counts=True)
    if (counts > 1).any():
        shared = seeds[counts > 1]
        ranges = " and ".join(seed_range(p) for p in distinct if np.isin(p.seed, shared).any())
        raise InputError(
            f"results for seeds {ranges} overlap in part, so their curves cannot be merged: "
            "remove one, or choose first_seed and seeds so that ranges are equal or apart"
        )
    merged = distinct[0].copy() if len(distinct) == 1 else _joined(distinct)
    merged.attrs["run"] = json.dumps(
        json.loads(merged.attrs["run"]) | {"seeds": len(seeds), "first_seed": int(seeds[0])}
    )
    return merged


def seed_range(results: xr.Dataset) -> str:
    return f"{int(results.seed[0])} to {int(results.seed[-1])}"


def _without_repeats(parts: Iterable[xr.Dataset]) -> list[xr.Dataset]:
    kept: list[tuple[set[int], xr.Dataset]] = []
    for part in sorted(parts, key=lambda part: -part.sizes["seed"]):
        seeds = set(part.seed.values.tolist())
        if not any(seeds <= others for others, _ in kept):
            kept.append((seeds, part))
    return [part for _, part in kept]


def _joined(parts: list[xr.Dataset]) -> xr.Dataset:
    # What an earlier release did not save for its seeds cannot be given for the whole.
    shared = set.intersection(*(set(part.variables) for part in parts)) - {
        *layout_of(parts[0]).derived
    }
    rows = [x for x in parts[0].learner.values if all(x in part.learner for part in parts)]
    parts = [part.drop_vars(set(part.variables) - shared).sel(learner=rows) for part in parts]
    joined = xr.concat(
        parts, "seed", data_vars="minimal", coords="minimal", compat="override", join="exact"
    )
    if not joined.indexes["seed"].is_monotonic_increasing:
        joined = joined.sortby("seed")
    for name in moment_names(joined):
        total = functools.reduce(Moments.merged, (moments_of(part, name) for part in parts))
        joined[name + MEAN] = joined[name + MEAN].copy(data=total.mean)
        joined[name + SQUARES] = joined[name + SQUARES].copy(data=total.squares)
    joined[COUNT] = joined.sizes["seed"]
    return joined.assign_attrs(_provenance(parts))


def _provenance(parts: list[xr.Dataset]) -> dict[str, Any]:
    """The attributes that name everything that computed some of the seeds."""

    def listed(entries: Iterable[str]) -> str:
        return ", ".join(dict.fromkeys(x for entry in entries for x in entry.split(", ")))

    versions = [json.loads(part.attrs["versions"]) for part in parts]
    runs = [json.loads(part.attrs["run"]) for part in parts]
    packages = dict.fromkeys(name for each in versions for name in each)
    attrs = {
        "versions": json.dumps({x: listed(v[x] for v in versions if x in v) for x in packages}),
        "device": listed(part.attrs["device"] for part in parts),
    }
    if backends := listed(run["backend"] for run in runs if "backend" in run):
        attrs["run"] = json.dumps(runs[0] | {"backend": backends})
    if recorded := [fingerprints_of(part) for part in parts if "fingerprints" in part.attrs]:
        attrs["fingerprints"] = written(*recorded)
    return attrs
