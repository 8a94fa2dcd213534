"""Reading and writing files so that none is ever left half written."""

import json
import os
import re
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

from bandits_jax.errors import StorageError

FORMAT_VERSION = 1
RESULTS_FILE = "results.nc"


class DamagedFileError(StorageError):
    """A results file that is cut short or is no results file at all."""


def write_atomically(path: Path, content: bytes | memoryview) -> None:
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise StorageError(
            f"cannot write {path}: {error.strerror}. What was saved before is intact; "
            "put this right and run the same command again."
        ) from error


def write_results(path: Path, results: xr.Dataset) -> None:
    # Made in memory first, because HDF5 does not recover from a full disk.
    write_atomically(path, results.to_netcdf(engine="h5netcdf"))


def read_results(path: Path) -> xr.Dataset:
    try:
        results = xr.load_dataset(path, engine="h5netcdf")
        version = results.attrs["format_version"]
    except (OSError, KeyError, ValueError) as error:
        raise DamagedFileError(f"{path} is damaged or is no results file ({error})") from error
    if version > FORMAT_VERSION:
        raise StorageError(f"{path} has format version {version}: upgrade bandits_jax to read it")
    return results


def write_csv(path: Path, table: pd.DataFrame, encoding: str = "utf-8") -> None:
    """Text that a spreadsheet would run as a formula gets the apostrophe that keeps it text."""

    def as_text(cell: Any) -> Any:
        formula = isinstance(cell, str) and re.match(r"[=+\-@\t\r](?!\d+(\.\d+)?$)", cell)
        return f"'{cell}" if formula else cell

    text = table.map(as_text).rename(columns=as_text).to_csv(index=False, float_format="%.8g")
    write_atomically(path, text.encode(encoding))


def markdown(table: pd.DataFrame) -> str:
    rows = [list(table), ["---"] * table.shape[1], *table.astype(str).values.tolist()]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def config_of(results: xr.Dataset) -> dict[str, Any]:
    """The settings that determine these results, with nested keys joined by dots."""
    return json.loads(results.attrs["config"])


def differing_keys(configs: list[dict[str, Any]]) -> list[str]:
    keys = dict.fromkeys(key for config in configs for key in config)
    return [key for key in keys if any(c.get(key) != configs[0].get(key) for c in configs)]
