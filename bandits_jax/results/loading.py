"""Loading every seed that is saved under a folder, and saying which are not."""

import contextlib
import json
import logging
from os import PathLike
from pathlib import Path

import numpy as np
import xarray as xr
import yaml

from bandits_jax.errors import InputError
from bandits_jax.results import files
from bandits_jax.results.identity import differences
from bandits_jax.results.merge import merge

log = logging.getLogger(__name__)


def saved_jobs(path: str | PathLike[str]) -> list[xr.Dataset]:
    """One dataset for each set of settings under `path`, with jobs split by seed merged."""
    groups: list[list[tuple[Path, xr.Dataset]]] = []
    for folder, part in _saved_parts(Path(path)):
        alike = (group for group in groups if _belongs(part, group))
        if (group := next(alike, None)) is None:
            groups.append(group := [])
        group.append((folder, part))
    if not groups:
        raise InputError(f"no {files.RESULTS_FILE} and no saved seeds in {path}")
    return [_merged(group) for group in groups]


def _belongs(part: xr.Dataset, group: list[tuple[Path, xr.Dataset]]) -> bool:
    kinds = {other.attrs.get("fingerprints"): other for _, other in group}
    return not any(differences(other, part) for other in kinds.values())


def _saved_parts(path: Path) -> list[tuple[Path, xr.Dataset]]:
    if path.is_file():
        return [(path.parent, files.read_results(path))]
    marks = (files.RESULTS_FILE, files.LOCK_FILE, files.CHUNKS_FOLDER)
    parts = []
    for folder in sorted({found.parent for mark in marks for found in path.rglob(mark)}):
        saved = files.read_job(folder)
        if not saved and (folder / files.LOCK_FILE).exists():
            log.warning("%s is left out: its job has saved no seeds", folder)
        parts += [(folder, part) for part in saved.values()]
    return parts


def _merged(group: list[tuple[Path, xr.Dataset]]) -> xr.Dataset:
    merged = merge(part for _, part in group)
    # Each job's own seeds, those between the parts, and those of parts that were only launched.
    ranges = {(int(merged.seed[0]), int(merged.seed[-1]) + 1)}
    for folder, part in group:
        run = json.loads(part.attrs["run"])
        split = "first_seed" in json.loads(part.attrs["swept"])
        firsts = [run["first_seed"], *(_launched_first_seeds(folder.parent) if split else ())]
        ranges |= {(first, first + run["seeds"]) for first in firsts}
    starts, stops = np.array(sorted(ranges)).T
    covered = np.maximum.accumulate(np.append(0, stops))
    planned = int((covered[1:] - np.maximum(starts, covered[:-1])).clip(0).sum())
    if planned == merged.sizes["seed"]:
        return merged
    folders = ", ".join(dict.fromkeys(str(folder) for folder, _ in group))
    log.warning(
        "%s: only %d of %d seeds are saved, and used; run the same command again for the rest",
        folders,
        merged.sizes["seed"],
        planned,
    )
    return merged.assign_attrs(planned_seeds=planned)


def _launched_first_seeds(sweep: Path) -> list[int]:
    """The values of `first_seed` in Hydra's record of the multirun in `sweep`, if there is one."""
    from hydra.core.override_parser.overrides_parser import OverridesParser  # slow to load

    with contextlib.suppress(OSError, yaml.YAMLError, KeyError, TypeError):
        words = yaml.safe_load((sweep / "multirun.yaml").read_bytes())["hydra"]["overrides"]["task"]
        for override in OverridesParser.create().parse_overrides(words):
            if override.key_or_group == "first_seed" and override.is_sweep_override():
                return [int(value) for value in override.sweep_string_iterator()]
    return []
