"""Whether two sets of results come from the same computation, and so may be joined."""

import json
import re
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from bandits_jax.results.older import LATER_KEYS

VERSION = "behaviour_version"
WORLD = "(world)"
# Far above the rounding of a short run in float32, on any device.
PROBE_TOLERANCE: dict[str, Any] = {"rtol": 1e-3, "atol": 1e-4}
# Rounding sends the odd run down another path.
LEAST_SHARE_ALIKE = 0.75


class Fingerprint(NamedTuple):
    """What a user's learner or world computes."""

    traces: dict[str, str]
    """The digest of its traced program, by the software and device that traced it."""
    probe: list[float] | None = None
    """What it does in a fixed short run, which unlike its trace is the same everywhere."""

    def matches(self, other: "Fingerprint") -> bool:
        if any(other.traces.get(where, digest) != digest for where, digest in self.traces.items()):
            return False
        if self.probe is None or other.probe is None:
            return not set(self.traces.values()).isdisjoint(other.traces.values())
        alike = len(self.probe) == len(other.probe)
        return alike and np.allclose(self.probe, other.probe, **PROBE_TOLERANCE)


Fingerprints = dict[str, Fingerprint]


def key_of(name: str) -> str:
    """The key of the learner or world that has this name among the fingerprints."""
    return "world" if name == WORLD else f"learners.{name}"


def config_of(results: xr.Dataset) -> dict[str, Any]:
    """The settings that determine these results, with nested keys joined by dots."""
    config = json.loads(results.attrs["config"])
    if VERSION in config:
        return config
    # Saved before behaviour had versions, which makes it the first.
    parts = [key.removesuffix("_target_") for key in config if key.endswith("._target_")]
    sources = _source_digests(results)
    kept = {key: value for key, value in config.items() if key not in sources}
    kept = LATER_KEYS.get(config["experiment"], {}) | kept
    return kept | {part + VERSION: 1 for part in ["", *parts]}


def fingerprints_of(results: xr.Dataset) -> Fingerprints:
    """By the name of each learner that runs the user's own code, and `WORLD` for such a world."""
    recorded = json.loads(results.attrs.get("fingerprints", "{}"))
    found = {name: Fingerprint(**fields) for name, fields in recorded.items()}
    if "fingerprints" not in results.attrs:
        for key, digest in _source_digests(results).items():
            found.setdefault(key.split(".")[1], Fingerprint({})).traces[key] = digest
    return found


def written(*fingerprints: Fingerprints) -> str:
    """The attribute for results to which each of these contributed seeds."""
    joined: Fingerprints = {}
    for name, new in (pair for each in fingerprints for pair in each.items()):
        old = joined.get(name, new)
        joined[name] = Fingerprint(old.traces | new.traces, old.probe or new.probe)
    return json.dumps({name: fingerprint._asdict() for name, fingerprint in joined.items()})


def differing_keys(configs: list[dict[str, Any]]) -> list[str]:
    keys = dict.fromkeys(key for config in configs for key in config)
    return [key for key in keys if any(c.get(key) != configs[0].get(key) for c in configs)]


def differing_learners(first: Fingerprints, second: Fingerprints) -> list[str]:
    shared = first.keys() & second.keys()
    return [x for x in first | second if x not in shared or not first[x].matches(second[x])]


def differing_rows(first: xr.Dataset, second: xr.Dataset) -> list[str]:
    """The labels under which the same seeds came out differently."""
    names = first.attrs["metrics"].split()
    metric = next(name for name in names if name in first and name in second)
    ours, theirs = xr.broadcast(*xr.align(first[metric], second[metric]))
    alike = ours.copy(data=np.isclose(ours, theirs, rtol=1e-4, atol=1e-6))
    shares = alike.mean([dim for dim in alike.dims if dim != "learner"]).to_series()
    return shares.index[shares < LEAST_SHARE_ALIKE].tolist()


def differences(first: xr.Dataset, second: xr.Dataset) -> list[str]:
    """The settings and the learners' code that keep these results from being joined."""
    if keys := differing_keys([config_of(first), config_of(second)]):
        return keys
    edited = differing_learners(fingerprints_of(first), fingerprints_of(second))
    return [f"the code of {key_of(name)}" for name in edited]


def _source_digests(results: xr.Dataset) -> dict[str, str]:
    """Up to 0.2.0, the config held a digest of the text of a user's class."""
    config = json.loads(results.attrs["config"])
    return {
        key: value
        for key, value in ({} if VERSION in config else config).items()
        if key.endswith(".source") and re.fullmatch(r"[0-9a-f]{12}", str(value))
    }
