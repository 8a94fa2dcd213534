"""The one way to open a table, in whichever format its name ends."""

import gzip
import re
import zlib
from collections.abc import Sequence, Set
from pathlib import Path

from bandits_jax.errors import InputError
from bandits_jax.tables import formats
from bandits_jax.tables.delimited import read_delimited
from bandits_jax.tables.header import Sought
from bandits_jax.tables.table import Column, Table

SHEET = re.compile(r"(.*?\.xls[xm])#(.+)", re.IGNORECASE)
UNREAD = (".xls", ".xlsb", ".ods", ".numbers", ".zip", ".bz2", ".xz", ".zst", ".feather", ".pkl")


def read_table(
    source: str, wanted: Sequence[Column], header: bool = True, ids: Set[str] = frozenset()
) -> Table:
    """Read the `wanted` columns' file. Given `ids` that its data holds, the header is optional."""
    file, sheet = match.groups() if (match := SHEET.fullmatch(source)) else (source, None)
    path, sought = Path(file).expanduser(), Sought.of(wanted, header, ids)
    data, ending = _content(file, path), Path(path.name.lower().removesuffix(".gz")).suffix
    if ending in (".xlsx", ".xlsm"):
        return formats.read_excel(file, data, sheet, sought)
    if ending in (".parquet", ".pq"):
        return formats.read_parquet(file, data)
    if ending in (".jsonl", ".ndjson", ".json"):
        return formats.read_json_lines(file, data)
    # Some programs export delimited text under the name .xls.
    if ending in UNREAD and b"\0\0" in data[:1024]:
        raise InputError(f"{file} cannot be read: save it as CSV, .xlsx, .parquet or .jsonl")
    return read_delimited(file, data, sought)


def _content(source: str, path: Path) -> bytes:
    try:
        formats.require_bytes(source, path.stat().st_size)
        if path.suffix.lower() != ".gz":
            return path.read_bytes()
        with gzip.open(path) as file:
            data = file.read(formats.MAX_FILE_BYTES + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{source} is cut short, or is no gzip file") from error
    except OSError as error:
        raise InputError(f"cannot read {source}: {error.strerror}") from error
    formats.require_bytes(source, len(data))
    return data
