"""Excel, Parquet and JSON Lines files, as tables of text."""

import contextlib
import io
import json
import warnings
import zipfile
from collections.abc import Iterator
from typing import Any

import pandas as pd

from bandits_jax.errors import InputError
from bandits_jax.tables.delimited import decode
from bandits_jax.tables.header import ROWS_SAMPLED, Row, Sought, below_header
from bandits_jax.tables.table import Table, header_key, table_from_frame
from bandits_jax.tables.typed import cell_text

MAX_FILE_BYTES = 500_000_000
MAX_FILE_CELLS = 100_000_000


def require_bytes(source: str, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(f"{source} is over the limit of {MAX_FILE_BYTES / 1e6:.0f} MB, unpacked")


def read_parquet(source: str, data: bytes) -> Table:
    from pyarrow import parquet

    with _parsing(source, "Parquet"):
        file = parquet.ParquetFile(io.BytesIO(data))
        _require_cells(source, file.metadata.num_rows, file.metadata.num_columns)
        # Arrow's own types keep long whole numbers exact beside missing ones.
        frame = file.read().to_pandas(types_mapper=pd.ArrowDtype)
    kinds = (pd.api.types.infer_dtype(x.dropna()[:1].tolist()) for _, x in frame.items())
    text = [place for place, kind in enumerate(kinds) if kind == "string"]
    return table_from_frame(frame, source, first=1)._replace(text_columns=text)


def read_json_lines(source: str, data: bytes) -> Table:
    """Numbers stay as they are written, where pandas would round long ids and guess at dates."""
    text, notes = decode(source, data)
    parse = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=_constant).decode
    records = {}
    for line, written in enumerate(io.StringIO(text, newline=None), 1):
        if written.strip():
            with contextlib.suppress(ValueError, RecursionError):
                records[line] = parse(written)
            if not isinstance(records.get(line), dict):
                raise InputError(
                    f'{source}, row {line}: is no object such as {{"task": 1, "worker": "a"}}, '
                    "which JSON Lines has on each line"
                )
    _require_cells(source, len(records), len({key for x in records.values() for key in x}))
    table = table_from_frame(pd.DataFrame(list(records.values()), dtype=object), source)
    lines = pd.Index(list(records))
    cells = table.cells.set_axis(lines[table.cells.index])
    return table._replace(
        cells=cells, notes=notes, empty_rows=lines.difference(cells.index).tolist()
    )


def read_excel(source: str, data: bytes, sheet: str | None, sought: Sought) -> Table:
    """The sheet that is named, or else the one that best has the columns sought."""
    with _parsing(source, "Excel"), warnings.catch_warnings(action="ignore"):
        with zipfile.ZipFile(io.BytesIO(data)) as packed:
            require_bytes(source, sum(part.file_size for part in packed.infolist()))
        with pd.ExcelFile(io.BytesIO(data), engine="openpyxl") as book:
            names = [str(name) for name in book.sheet_names]
            chosen = [x for x in names if sheet is None or header_key(x) == header_key(sheet)]
            if not chosen:
                raise InputError(f"{source} has no sheet {sheet!r}. Sheets: {', '.join(names)}")
            openings = {name: _sheet_rows(book, name, ROWS_SAMPLED) for name in chosen}
            best = _best_sheet(source, openings, sought)
            rows = _sheet_rows(book, best, None)
    return below_header(f"{source}#{best}" if len(names) > 1 else source, rows, sought)


def _best_sheet(source: str, openings: dict[str, dict[int, Row]], sought: Sought) -> str:
    ranks = {
        name: max(map(sought.named, rows.values()))
        for name, rows in openings.items()
        if any(sum(map(bool, row)) > 1 for row in rows.values())
    }
    if not ranks:
        raise InputError(f"{source} has no columns, or only one")
    best, *rivals = (name for name, rank in ranks.items() if rank == max(ranks.values()))
    if rivals:
        raise InputError(
            f"{source} has several sheets that may hold the table ({', '.join([best, *rivals])}): "
            f"name one, as in '{source}#{best}'"
        )
    return best


def _sheet_rows(book: pd.ExcelFile, sheet: str, most: int | None) -> dict[int, Row]:
    cells = book.parse(sheet, header=None, nrows=most, dtype=object, na_filter=False)
    # Without the filter, only a failed formula is missing.
    rows = cells.where(cells.notna(), "#N/A").to_numpy()
    return {line: tuple(map(cell_text, row)) for line, row in enumerate(rows, 1)}


def _constant(name: str) -> Any:
    return None if name == "NaN" else name


def _require_cells(source: str, rows: int, columns: int) -> None:
    if rows * columns > MAX_FILE_CELLS:
        raise InputError(f"{source} has {rows * columns:,} cells; the limit is {MAX_FILE_CELLS:,}")


@contextlib.contextmanager
def _parsing(source: str, kind: str) -> Iterator[None]:
    try:
        yield
    except InputError, ImportError, MemoryError:
        raise
    except Exception as error:  # the libraries have no one type for a damaged file
        raise InputError(f"{source} is damaged, or is no {kind} file: {error}") from error
