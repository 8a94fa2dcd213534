"""Refusing to add seeds to results that some other computation made."""

import dataclasses
import json
from collections.abc import Callable
from pathlib import Path

import xarray as xr

from bandits_jax.errors import StorageError
from bandits_jax.results import identity
from bandits_jax.sweeps.job import Job

SEEDS_RUN_AGAIN = 8


def require_same_settings(folder: Path, job: Job, saved: xr.Dataset) -> None:
    theirs, ours = identity.config_of(saved), json.loads(json.dumps(job.config))
    if not (keys := identity.differing_keys([theirs, ours])):
        return
    keys = ["experiment"] if "experiment" in keys else keys
    changes = [f"  {key}: {theirs.get(key)} there, {ours.get(key)} here" for key in keys]
    origin = "other settings"
    if all(key.endswith(identity.VERSION) for key in keys):
        release = json.loads(saved.attrs["versions"])["bandits_jax"]
        origin = f"bandits_jax {release}, whose {job.experiment} behaved otherwise"
    heading = f"{folder} holds results of {origin}; choose another out."
    raise StorageError("\n".join([heading, *changes]))


def confirmed(
    folder: Path, job: Job, parts: list[xr.Dataset], run: Callable[[Job], xr.Dataset]
) -> list[xr.Dataset]:
    """`parts`, with fingerprints, unless the user's code no longer computes the same."""
    ours, edited = job.fingerprints(probed=True), []
    # Version 0.2.0 saved no fingerprints, so some of its seeds have to be run again.
    unmarked = [part for part in parts if "fingerprints" not in part.attrs]
    if unmarked and (suspects := [*(ours | identity.fingerprints_of(unmarked[0]))]):
        edited = _with_other_results(suspects, job, unmarked[0], run)
    parts = [
        part.assign_attrs({"fingerprints": identity.written(ours)} | part.attrs) for part in parts
    ]
    for part in parts:
        edited += identity.differing_learners(identity.fingerprints_of(part), ours)
    if edited:
        names = ", ".join(map(identity.key_of, dict.fromkeys(edited)))
        raise StorageError(
            f"{folder} holds results of other code: {names} computed something else when they "
            "were saved. Undo the edit, or choose another out."
        )
    return parts


def _with_other_results(
    names: list[str], job: Job, saved: xr.Dataset, run: Callable[[Job], xr.Dataset]
) -> list[str]:
    seeds = {"first_seed": int(saved.seed[0]), "seeds": min(SEEDS_RUN_AGAIN, saved.sizes["seed"])}
    again = run(dataclasses.replace(job, settings=job.settings.model_copy(update=seeds)))
    changed = {label.split("[")[0] for label in identity.differing_rows(saved, again)}
    return [name for name in names if name.split("[")[0] in changed]
