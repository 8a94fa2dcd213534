"""The saved file: a ZIP archive of a JSON header and plain bytes."""

import contextlib
import io
import json
import os
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import pydantic

from bandits_jax.errors import StorageError
from bandits_jax.live.history import TOLD, Era, History
from bandits_jax.results.files import write_atomically

FORMAT, FORMAT_VERSION = "bandits_jax live learner", 1
HEADER, STATE = "header.json", "state"
LOGS = ("records", "ends", "rewards")
ARCHIVE_ERRORS = (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error)
CONTENT_ERRORS = (ValueError, LookupError, TypeError, AttributeError)


class Column(pydantic.BaseModel):
    """One of the context's: its categories, or else its example numbers and their ranks."""

    categories: list[str] | None = None
    values: list[float] = []
    shares: list[float] = []


class Header(pydantic.BaseModel):
    learner: dict[str, Any]
    label: str
    seed: int
    root_seed: int
    arms: list[str | bool | int | float]
    scale: tuple[float, float]
    forecasts: bool = False
    experts: list[str]
    context: dict[str, Column]
    eras: list[Era] = pydantic.Field(min_length=1)
    program: str
    """What made the state. Any other program learns its own from the history."""


class Saved(NamedTuple):
    header: Header
    history: History
    state: bytes


def write(path: Path, saved: Saved, overwrite: bool) -> None:
    logs = saved.history.as_bytes()
    if not overwrite and os.path.lexists(path):
        _require_earlier(path, logs)
    header = {"format": FORMAT, "format_version": FORMAT_VERSION} | saved.header.model_dump()
    members = {HEADER: json.dumps(header).encode(), **logs, STATE: saved.state}
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    write_atomically(path.resolve(), content.getvalue())


def read(path: Path) -> Saved:
    with _opened(path) as (archive, fields):
        header = Header(**fields)
        records, ends, rewards = map(archive.read, LOGS)
        history = History(len(header.arms), header.eras, records, ends, rewards)
        if sum(history.ends[-1:]) != len(records) or len(rewards) % TOLD.size:
            raise ValueError("its parts disagree")
        return Saved(header, history, archive.read(STATE))


@contextlib.contextmanager
def readable(path: Path) -> Iterator[None]:
    """Whatever goes wrong in making sense of the file is a fault of the file."""
    try:
        yield
    except (*ARCHIVE_ERRORS, *CONTENT_ERRORS) as error:
        raise StorageError(f"{path} is damaged, or is no file that Live.save wrote") from error


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[tuple[zipfile.ZipFile, dict[str, Any]]]:
    try:
        file = path.open("rb")
    except OSError as error:
        raise StorageError(f"cannot read {path}: {error.strerror}") from error
    with file, readable(path), zipfile.ZipFile(file) as archive:
        fields = json.loads(archive.read(HEADER))
        if fields["format"] != FORMAT:
            raise ValueError(fields["format"])
        if (version := fields["format_version"]) > FORMAT_VERSION:
            raise StorageError(
                f"{path} has format version {version}: upgrade bandits_jax to read it"
            )
        yield archive, fields


def _require_earlier(path: Path, logs: dict[str, bytes]) -> None:
    """Refuse to replace anything but an earlier part of the same history."""
    way_out = "It is left as it is: save under another name, or pass overwrite=True"
    try:
        with _opened(path) as (archive, _):
            members = [archive.getinfo(name) for name in LOGS]
    except StorageError as error:
        raise StorageError(f"{error}. {way_out}") from error
    if any(zlib.crc32(memoryview(logs[x.filename])[: x.file_size]) != x.CRC for x in members):
        raise StorageError(
            f"{path} holds decisions or rewards that this learner does not have, which saving "
            f"would lose: use Live.load to go on from there. {way_out}"
        )
