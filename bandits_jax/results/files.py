"""Reading and writing files so that none is ever left half written."""

import contextlib
import io
import logging
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

from bandits_jax.errors import StorageError
from bandits_jax.results.selection import as_selected

log = logging.getLogger(__name__)

FORMAT_VERSION = 1
RESULTS_FILE = "results.nc"
LOCK_FILE = ".bandits_jax.lock"
CHUNKS_FOLDER = "chunks"
CHUNK = re.compile(r"seeds-\d{10}-\d{10}\.nc")


class DamagedFileError(StorageError):
    """A results file that is cut short or is no results file at all."""


@contextlib.contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StorageError(
            f"cannot write {path}: {error.strerror}. What was saved before is intact; "
            "put this right and run the same command again."
        ) from error


def write_atomically(path: Path, content: bytes | memoryview) -> None:
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def write_results(path: Path, results: xr.Dataset) -> None:
    # Made in memory first, because HDF5 does not recover from a full disk.
    with results.to_netcdf(engine="h5netcdf") as content:
        write_atomically(path, content)


def read_results(path: Path) -> xr.Dataset:
    try:
        # Read first and parsed in memory, where HDF5 needs no file lock.
        results = xr.load_dataset(io.BytesIO(path.read_bytes()), engine="h5netcdf")
        version = int(results.attrs["format_version"])
        if version <= FORMAT_VERSION:
            return as_selected(results)  # a user may have saved a selection
    except (OSError, KeyError, ValueError, RuntimeError) as error:
        if isinstance(error, OSError) and error.errno:  # the system failed, and not the parser
            raise StorageError(
                f"cannot read {path}: {error.strerror}. It is left as it is; "
                "put this right and run the same command again."
            ) from error
        raise DamagedFileError(f"{path} is damaged or is no results file") from error
    raise StorageError(f"{path} has format version {version}: upgrade bandits_jax to read it")


def chunk_files(folder: Path) -> list[Path]:
    """The chunks of the job in `folder`, and none of the files that a user keeps beside them."""
    return sorted(x for x in (folder / CHUNKS_FOLDER).glob("*.nc") if CHUNK.fullmatch(x.name))


def read_job(folder: Path) -> dict[Path, xr.Dataset]:
    """The results and the sound chunks in `folder`, by file."""
    finished = folder / RESULTS_FILE
    parts = {finished: read_results(finished)} if os.path.lexists(finished) else {}
    for path in chunk_files(folder):
        try:
            parts[path] = read_results(path)
        except DamagedFileError:
            log.warning("%s is damaged: its seeds have to run again", path)
    return parts


def markdown(table: pd.DataFrame) -> str:
    rows = [list(table), ["---"] * table.shape[1], *table.astype(str).values.tolist()]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def as_text(table: pd.DataFrame, spec: str, formatters: Any = None) -> str:
    return table.to_string(
        index=False, float_format=lambda x: format(x, spec), formatters=formatters
    )
