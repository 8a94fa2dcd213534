"""A job's folder: one writer at a time, finished chunks, and the final results."""

import contextlib
import json
import logging
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock
import numpy as np
import xarray as xr

from bandits_jax.errors import StorageError
from bandits_jax.results import files
from bandits_jax.results.merge import merge, seed_range

log = logging.getLogger(__name__)


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.results = folder / files.RESULTS_FILE
        self.chunks = folder / "chunks"

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """The system releases the lock however its holder dies."""
        lock = filelock.FileLock(self.folder / ".lock", blocking=False)
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            lock.acquire()
        except filelock.Timeout:
            raise StorageError(
                f"another process is writing to {self.folder}: wait for it, or choose another out"
            ) from None
        except OSError as error:
            raise StorageError(f"cannot write to out={self.folder}: {error.strerror}") from error
        try:
            yield
        finally:
            lock.release()

    def load(self, config: dict[str, Any], wanted: range) -> tuple[xr.Dataset | None, int | None]:
        """All that is saved, and the chunk size if the job that saved it is unfinished."""
        saved, chunk_seeds = None, None
        if self.results.exists():
            saved = self._checked(files.read_results(self.results), config, wanted)
        for path in sorted(self.chunks.glob("*.nc")):
            try:
                part = self._checked(files.read_results(path), config, wanted)
            except files.DamagedFileError:
                log.warning("%s is damaged: its seeds will run again", path)
                path.unlink()
                continue
            # A job can die between writing its results and clearing its chunks.
            if saved is None or not np.isin(part.seed, saved.seed).all():
                saved = part if saved is None else merge([saved, part])
                chunk_seeds = json.loads(part.attrs["run"])["chunk_seeds"]
        return saved, chunk_seeds

    def save_chunks(self, part: xr.Dataset) -> None:
        name = f"seeds-{int(part.seed[0]):010d}-{int(part.seed[-1]):010d}.nc"
        files.write_results(self.chunks / name, part)

    def finish(self, results: xr.Dataset) -> None:
        files.write_results(self.results, results)
        shutil.rmtree(self.chunks, ignore_errors=True)
        for leftover in self.folder.glob(".*.partial"):
            leftover.unlink()

    def _checked(self, part: xr.Dataset, config: dict[str, Any], wanted: range) -> xr.Dataset:
        theirs, ours = files.config_of(part), json.loads(json.dumps(config))
        if keys := files.differing_keys([theirs, ours]):
            keys = ["experiment"] if "experiment" in keys else keys
            changes = [f"  {key}: {theirs.get(key)} there, {ours.get(key)} here" for key in keys]
            raise StorageError(
                f"{self.folder} holds results of other settings; choose another out.\n"
                + "\n".join(changes)
            )
        if int(part.seed[0]) < wanted.start or int(part.seed[-1]) >= wanted.stop:
            raise StorageError(
                f"{self.folder} holds seeds {seed_range(part)}, which first_seed={wanted.start} "
                f"seeds={len(wanted)} would drop; cover them, or choose another out"
            )
        return part
