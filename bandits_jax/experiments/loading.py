"""Loading saved results, each completed by its experiment."""

from os import PathLike

import xarray as xr

from bandits_jax import experiments
from bandits_jax.errors import InputError
from bandits_jax.results.identity import differences
from bandits_jax.results.loading import saved_jobs


def load_sweep(path: str | PathLike[str]) -> list[xr.Dataset]:
    """One dataset for each set of settings under `path`, with jobs split by seed merged.

    A job that was stopped or lacks a part gives the seeds that are saved, and the attribute
    `planned_seeds`.
    """
    return [experiments.named(x.attrs["experiment"]).completed(x) for x in saved_jobs(path)]


def load_results(path: str | PathLike[str]) -> xr.Dataset:
    """The results in a file or folder that holds one set of settings."""
    first, *others = found = load_sweep(path)
    if others:
        keys = ", ".join(dict.fromkeys(key for x in others for key in differences(first, x)))
        raise InputError(f"{path} holds {len(found)} jobs that differ in {keys}: use load_sweep")
    return first
