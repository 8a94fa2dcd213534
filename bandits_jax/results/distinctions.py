"""What tells several jobs apart, so that none is ever shown under another's name."""

import itertools
import json
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import xarray as xr

from bandits_jax.results import identity
from bandits_jax.results.layout import layout_of
from bandits_jax.results.merge import seed_range

Settings = dict[str, Any]
Pair = tuple[int, int]
ABSENT = math.nan
"""The setting of a learner or world that a job lacks."""
DIGEST_LETTERS = 6
ONLY_ADD = ("save_curves", "linear_oracle")
"""These keep more, and change no learner's results."""


def distinctions(jobs: Sequence[xr.Dataset]) -> list[Settings]:
    """Each job's values of the same keys. A job joins any whose values cover its own."""
    found = _apart_from_axes(_by_paths(_differing_settings(jobs), jobs), jobs)
    confused = _confused(found)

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


def _confused(found: list[Settings], pairs: Iterable[Pair] | None = None) -> list[Pair]:
    pairs = itertools.combinations(range(len(found)), 2) if pairs is None else pairs
    return [(a, b) for a, b in pairs if covered(found[a], found[b]) or covered(found[b], found[a])]


def _differing_settings(jobs: Sequence[xr.Dataset]) -> list[Settings]:
    configs = [identity.config_of(job) for job in jobs]
    columns = {key: _values_of(key, configs) for key in identity.differing_keys(configs)}
    keys = [
        key
        for key, values in columns.items()
        if key not in ONLY_ADD and len({repr(x) for x in values if x is not ABSENT}) > 1
    ]
    return [{key: columns[key][place] for key in keys} for place in range(len(jobs))]


def _by_paths(found: list[Settings], jobs: Sequence[xr.Dataset]) -> list[Settings]:
    """Data goes by its first path, and by its digest too where paths do not tell jobs apart."""
    runs = [json.loads(job.attrs["run"]) for job in jobs]
    paths: dict[tuple[str, Any], Any] = {}
    for settings, run in zip(found, runs, strict=True):
        for key in settings.keys() & run.keys():
            paths.setdefault((key, settings[key]), run[key])

    def named(name: Callable[[Any, Any], Any]) -> list[Settings]:
        return [
            own | {key: name(path, x) for (key, x), path in paths.items() if x and own[key] == x}
            for own in found
        ]

    plain = named(lambda path, digest: path)
    if not paths or _confused(plain) == _confused(found):
        return plain
    return named(lambda path, digest: f"{path} {str(digest)[-DIGEST_LETTERS:]}")


def _apart_from_axes(found: list[Settings], jobs: Sequence[xr.Dataset]) -> list[Settings]:
    """An axis hides the setting of its name, which needs another if two jobs share a value."""
    for axis in {x for job in jobs for x in layout_of(job).cases} & set().union(*found):
        values = [set(job.indexes.get(axis, ())) for job in jobs]
        pairs = _confused([own | {axis: None} for own in found])
        if any(found[a][axis] != found[b][axis] and values[a] & values[b] for a, b in pairs):
            found = [{f"{k}_list" if k == axis else k: x for k, x in own.items()} for own in found]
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
    return [x for x in identity.differing_learners(ours, theirs) if x in ours and x in theirs]


def _code(job: xr.Dataset, name: str) -> Any:
    fingerprint = identity.fingerprints_of(job).get(name)
    return next(iter(fingerprint.traces.values()))[:DIGEST_LETTERS] if fingerprint else ABSENT


def _same_runs(first: xr.Dataset, second: xr.Dataset) -> bool:
    """Whether they differ only in which learners they hold."""
    axes = (first.indexes.keys() & second.indexes.keys()) - {"learner"}
    aligned = all(first.indexes[axis].equals(second.indexes[axis]) for axis in axes)
    return aligned and not identity.differing_rows(first, second)
