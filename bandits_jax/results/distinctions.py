"""What tells several jobs apart, so that none is ever shown under another's name."""

import itertools
import json
import math
from collections.abc import Iterable, Sequence
from typing import Any

import xarray as xr

from bandits_jax.results import identity
from bandits_jax.results.merge import seed_range

Settings = dict[str, Any]
Pair = tuple[int, int]
ABSENT = math.nan
"""The setting of a learner or world that a job lacks."""
DIGEST_LETTERS = 6


def distinctions(jobs: Sequence[xr.Dataset]) -> list[Settings]:
    """Each job's values of the same keys. One that another's cover can be joined to that job."""
    found = _differing_settings(jobs)

    confused = _confused(found, itertools.combinations(range(len(jobs)), 2))

    def label(key: str, values: Iterable[Any]) -> list[Pair]:
        for settings, value in zip(found, values, strict=True):
            settings[key] = value
        return _confused(found, confused)

    for name in dict.fromkeys(x for a, b in confused for x in _edited(jobs[a], jobs[b])):
        confused = label(f"{identity.key_of(name)}.code", (_code(job, name) for job in jobs))
    if any(seed_range(jobs[a]) != seed_range(jobs[b]) for a, b in confused):
        confused = label("seed_range", map(seed_range, jobs))
    if not all(_same_runs(jobs[a], jobs[b]) for a, b in confused):
        label("part", (f"{place + 1} of {len(jobs)}" for place in range(len(jobs))))
    return found


def covered(settings: Settings, by: Settings) -> bool:
    return all(value is ABSENT or value == by[key] for key, value in settings.items())


def _confused(found: list[Settings], pairs: Iterable[Pair]) -> list[Pair]:
    return [(a, b) for a, b in pairs if covered(found[a], found[b]) or covered(found[b], found[a])]


def _differing_settings(jobs: Sequence[xr.Dataset]) -> list[Settings]:
    configs = [identity.config_of(job) for job in jobs]
    runs = [json.loads(job.attrs["run"]) for job in jobs]
    found: list[Settings] = [{} for _ in jobs]
    for key in identity.differing_keys(configs):
        values = _values_of(key, configs)
        if len({repr(x) for x in values if x is not ABSENT}) == 1:
            continue
        # Data goes by its path, and by its digest too if one path stands for several.
        paths = [run.get(key, x) for run, x in zip(runs, values, strict=True)]
        named = {(repr(path), repr(x)) for path, x in zip(paths, values, strict=True)}
        reused = len(dict(named)) < len(named)
        for settings, path, x in zip(found, paths, values, strict=True):
            settings[key] = f"{path} {str(x)[-DIGEST_LETTERS:]}" if reused and path != x else path
    return found


def _values_of(key: str, configs: list[Settings]) -> list[Any]:
    """Another kind of learner or world brings keys of its own, which say nothing more."""
    having = next(config for config in configs if key in config)
    classes = [x for x in having if x.endswith("._target_") and x.startswith("learners.")]
    owners = [x for x in classes if key.startswith(x.removesuffix("_target_"))]
    owner = min(owners, key=len, default="world" if "world" in having else "experiment")
    kinds = {config.get(owner) for config in configs if key in config}
    return [x.get(key, None if x.get(owner) in kinds else ABSENT) for x in configs]


def _edited(first: xr.Dataset, second: xr.Dataset) -> list[str]:
    ours, theirs = identity.fingerprints_of(first), identity.fingerprints_of(second)
    return [name for name in ours if name in theirs and not ours[name].matches(theirs[name])]


def _code(job: xr.Dataset, name: str) -> Any:
    fingerprint = identity.fingerprints_of(job).get(name)
    return next(iter(fingerprint.traces.values()))[:DIGEST_LETTERS] if fingerprint else ABSENT


def _same_runs(first: xr.Dataset, second: xr.Dataset) -> bool:
    """Whether they differ only in which learners they hold."""
    axes = (first.indexes.keys() & second.indexes.keys()) - {"learner"}
    aligned = all(first.indexes[axis].equals(second.indexes[axis]) for axis in axes)
    return aligned and not identity.differing_rows(first, second)
