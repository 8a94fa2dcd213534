"""A job's folder: its finished chunks and its final results."""

import contextlib
import json
import re
from collections.abc import Callable
from pathlib import Path

import numpy as np
import xarray as xr

from bandits_jax.errors import StorageError
from bandits_jax.results import files
from bandits_jax.results.merge import merge, seed_range
from bandits_jax.sweeps.job import Job
from bandits_jax.sweeps.lock import sole_writer
from bandits_jax.sweeps.resuming import confirmed, require_same_settings

LEFTOVER = re.compile(rf"\.({re.escape(files.RESULTS_FILE)}|{files.CHUNK.pattern})\.\d+\.partial")


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.results = folder / files.RESULTS_FILE
        self.chunks = folder / files.CHUNKS_FOLDER
        self._owns_chunks_folder = False

    def locked(self) -> contextlib.AbstractContextManager[None]:
        return sole_writer(self.folder)

    def load(
        self, job: Job, wanted: range, run: Callable[[Job], xr.Dataset]
    ) -> tuple[xr.Dataset | None, int | None]:
        """All that is saved, and the chunk size if the job that saved it is unfinished.

        `run` runs a job without saving it.
        """
        if self.chunks.is_file():
            raise StorageError(f"{self.chunks} is not a folder: move it, or choose another out")
        parts = files.read_job(self.folder)
        self._owns_chunks_folder = not self.chunks.exists() or bool(files.chunk_files(self.folder))
        if not parts:
            return None, None
        for part in parts.values():
            require_same_settings(self.folder, job, part)
            self._require_covered(part, wanted)
        # A job can die between writing its results and clearing its chunks.
        finished = parts[self.results].seed if self.results in parts else []
        later = [part for part in parts.values() if not np.isin(part.seed, finished).all()]
        saved = merge(confirmed(self.folder, job, list(parts.values()), run))
        return saved, json.loads(later[-1].attrs["run"])["chunk_seeds"] if later else None

    def save_chunks(self, part: xr.Dataset) -> None:
        name = f"seeds-{int(part.seed[0]):010d}-{int(part.seed[-1]):010d}.nc"
        files.write_results(self.chunks / name, part)

    def finish(self, results: xr.Dataset) -> None:
        files.write_results(self.results, results)
        hidden = [*self.folder.glob(".*"), *self.chunks.glob(".*")]
        leftovers = [path for path in hidden if LEFTOVER.fullmatch(path.name)]
        with contextlib.suppress(OSError):  # what stays behind does no harm
            for path in files.chunk_files(self.folder) + leftovers:
                path.unlink()
            if self._owns_chunks_folder:
                self.chunks.rmdir()

    def _require_covered(self, part: xr.Dataset, wanted: range) -> None:
        if int(part.seed.min()) < wanted.start or int(part.seed.max()) >= wanted.stop:
            raise StorageError(
                f"{self.folder} holds seeds {seed_range(part)}, which first_seed={wanted.start} "
                f"seeds={len(wanted)} would drop; cover them, or choose another out"
            )
