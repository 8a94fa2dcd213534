"""Writing reports into folders that may hold the user's own files, and replacing only ours."""

import contextlib
import csv
import hashlib
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from bandits_jax.errors import StorageError
from bandits_jax.results.files import write_atomically, writing

RECORD = ".bandits_jax.sha256"
"""In each folder, the digest and name of every report written there."""
FLOAT_FORMAT = "%.8g"
# Version 0.2.0 kept no record, so its reports are known by their content and their time.
UNRECORDED = re.compile(
    rb"(\x89PNG|%PDF).*Matplotlib|learner,reward,gain,low_over_orders,|scope,claim,test,mean,"
    rb"|\xef\xbb\xbfexpert,answers,expert_reward|w,learner,error / largest std,|### P(aper|oster)",
    re.DOTALL,
)
WRITING_SECONDS = 600


def claim(folder: Path, names: Iterable[str], earlier_runs: Sequence[Path] = ()) -> None:
    """Refuse unless each name is free, or holds what was written there.

    In a folder without a record, a report is taken as the work of version 0.2.0 if it dates from
    the time of `earlier_runs`, or of a summary of ours beside it.
    """
    with writing(folder):
        taken = [folder / name for name in names if os.path.lexists(folder / name)]
        contents = {x: x.read_bytes() for x in taken if x.is_file() and not x.is_symlink()}
        if (folder / RECORD).exists():
            known = (folder / RECORD).read_bytes()
            ours = [path for path, content in contents.items() if _entry(path, content) in known]
        else:
            ours = _unrecorded(folder, contents, earlier_runs)
        if foreign := [str(path) for path in taken if path not in ours]:
            raise StorageError(
                f"{', '.join(foreign)} would be replaced, but bandits_jax did not write what is "
                "there: move it, or use another folder"
            )
        if ours and not (folder / RECORD).exists():
            _record(folder, b"".join(_entry(path, contents[path]) for path in ours))


def write_report(path: Path, content: bytes | memoryview) -> None:
    """Write `path`, unless it holds something that was not written here."""
    claim(path.parent, [path.name])
    with writing(path):
        # Recorded first, so that however a job ends, it leaves no file that it would later refuse.
        _record(path.parent, _entry(path, content))
    write_atomically(path, content)


def write_csv(path: Path, table: pd.DataFrame, for_spreadsheets: bool = False) -> None:
    """Text that a spreadsheet would run as a formula gets the apostrophe that keeps it text."""

    def as_text(cell: Any) -> Any:
        formula = isinstance(cell, str) and re.match(r"[=+\-@\t\r](?!\d+(\.\d+)?$)", cell)
        return f"'{cell}" if formula else cell

    text = table.map(as_text).rename(columns=as_text).to_csv(index=False, float_format=_written)
    # A byte-order mark makes spreadsheets read accents, but some programs stumble over it.
    marked = for_spreadsheets and not text.isascii()
    write_report(path, text.encode("utf-8-sig" if marked else "utf-8"))


def _written(number: float) -> str:
    """Eight digits, or five decimals where those are more, as they are after a large offset."""
    return FLOAT_FORMAT % number if abs(number) < 1000 else f"{round(number, 5):.15g}"


def _entry(path: Path, content: bytes | memoryview) -> bytes:
    return f"{hashlib.sha256(content).hexdigest()}  {path.name}\n".encode()


def _record(folder: Path, entries: bytes) -> None:
    # Only ever appended to, so that two writers cannot lose each other's entries.
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / RECORD).open("ab") as file:
        file.write(entries)
        file.flush()
        os.fsync(file.fileno())


def _unrecorded(folder: Path, contents: dict[Path, bytes], runs: Sequence[Path]) -> list[Path]:
    summaries = [path for path in [folder / "summary.csv"] if _is_our_summary(path)]
    if not (times := [path.stat().st_mtime for path in (*runs, *summaries)]):
        return []
    return [
        path
        for path, content in contents.items()
        if (path in summaries or UNRECORDED.match(content))
        and min(times) - WRITING_SECONDS <= path.stat().st_mtime <= max(times) + WRITING_SECONDS
    ]


def _is_our_summary(path: Path) -> bool:
    """Whether it has our columns and our number format, which a user's own export has not."""
    with contextlib.suppress(OSError, ValueError, csv.Error), path.open(encoding="utf-8") as file:
        rows = csv.DictReader(file)
        if {"learner", "metric", "mean", "std", "sem", "seeds"} <= set(rows.fieldnames or ()):
            cells = list(rows)
            whole = all(None not in row and (row["seeds"] or "").isdigit() for row in cells)
            means = [row["mean"] for row in cells if row["mean"]]
            return whole and bool(means) and all(FLOAT_FORMAT % float(x) == x for x in means)
    return False
