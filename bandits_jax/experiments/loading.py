"""Loading saved results, each completed by its experiment."""

from os import PathLike

import xarray as xr

from bandits_jax import experiments
from bandits_jax.errors import InputError
from bandits_jax.results.identity import differences
from bandits_jax.results.loading import saved_jobs


def load_sweep(path: str | PathLike[str]) -> list[xr.Dataset]:
    """One dataset for each set of settings under a folder, with jobs split by seed merged.

    A job that was stopped or lacks a part gives the seeds that are saved, and the attribute
    `planned_seeds`.

    Args:
        path: The folder, or one file of results.

    Examples:
        >>> for steps in (20, 30):
        ...     _ = bj.run_tradeoff(["uniform"], steps=steps, seeds=2, out=f"sweep/{steps}")
        >>> sorted(int(results.step[-1]) for results in bj.load_sweep("sweep"))
        [20, 30]
    """
    return [experiments.named(x.attrs["experiment"]).completed(x) for x in saved_jobs(path)]


def load_results(path: str | PathLike[str]) -> xr.Dataset:
    """The results of one set of settings as one dataset, with jobs split by seed merged.

    A stopped job gives the seeds that it saved. For several sets of settings, use `load_sweep`.

    Args:
        path: A file or a folder.

    Examples:
        >>> _ = bj.run_tradeoff(["uniform"], steps=20, seeds=2, out="study")
        >>> bj.load_results("study").sizes["seed"]
        2
    """
    first, *others = found = load_sweep(path)
    if others:
        keys = ", ".join(dict.fromkeys(key for x in others for key in differences(first, x)))
        raise InputError(f"{path} holds {len(found)} jobs that differ in {keys}: use load_sweep")
    return first
