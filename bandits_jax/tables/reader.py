"""The one reader of delimited text: every cell as text, with the line that it came from."""

import collections
import csv
import io
import itertools
import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, NoReturn

import charset_normalizer
import numpy as np
import pandas as pd

from bandits_jax.errors import InputError

MAX_FILE_BYTES = 500e6
SEPARATORS = "\t;|, "
LINES_SAMPLED = 200
ENCODINGS = ["utf_8", "utf_16", "cp1252"]


class Table(NamedTuple):
    source: str
    cells: pd.DataFrame
    """Stripped text, indexed by line number."""
    headers: list[str] | None
    decimal_comma: bool
    """Whether the separator suggests decimal commas, so that a dot may mark thousands."""

    def find(self, column: int | str) -> int | None:
        if isinstance(column, int):
            return column if column < self.cells.shape[1] else None
        places = [i for i, name in enumerate(self.headers or []) if _same(name, column)]
        if len(places) > 1:
            raise InputError(f"{self.source} has {len(places)} columns named {column!r}")
        return places[0] if places else None

    def column(self, key: str, column: int | str) -> pd.Series:
        if (place := self.find(column)) is None:
            raise InputError(
                f"{self.source} has no column for {key}={column}. {self.columns_found}"
            )
        return self.cells[place].rename(key)

    @property
    def columns_found(self) -> str:
        if self.headers is None:
            return f"It has no header; choose columns by position, 0 to {self.cells.shape[1] - 1}"
        return f"Columns found: {', '.join(self.headers)}"

    def names(self, key: str, column: int | str) -> pd.Series:
        """A column in which every row must say something."""
        cells = self.column(key, column)
        self.refuse(cells, cells == "", "is empty")
        return cells

    def numbers(self, cells: pd.Series) -> pd.Series:
        """NaN for an empty cell; anything else must be a finite number."""
        text, commas = cells.str.replace("\N{MINUS SIGN}", "-"), cells.str.contains(",")
        if commas.any():
            thousands = text[commas].str.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}").all()
            if thousands or cells.str.contains(".", regex=False).any():
                self.refuse(cells, commas, "may hold a decimal comma or a thousands separator")
            text = text.str.replace(",", ".")
        elif self.decimal_comma:
            dots = text.str.contains(".", regex=False)
            if text[dots].str.fullmatch(r"[+-]?[1-9]\d{0,2}\.\d{3}").all() and not dots.all():
                self.refuse(cells, dots, "may hold a decimal point or a thousands separator")
        numbers = pd.to_numeric(text, errors="coerce").astype(float)
        self.refuse(cells, (cells != "") & ~np.isfinite(numbers), "is not a finite number")
        return numbers

    def refuse(self, cells: pd.Series, bad: pd.Series, fault: str) -> None:
        if bad.any():
            line = bad.idxmax()
            self.fail(line, f"{cells.name} {cells[line]!r} {fault}")

    def fail(self, line: object, message: str) -> NoReturn:
        raise InputError(f"{self.source}, row {line}: {message}")


def read_table(
    source: str | pd.DataFrame, header: bool = True, expected: Sequence[int | str] = ()
) -> Table:
    """Read a table, whose header is the first row that names the most `expected` columns."""
    if isinstance(source, pd.DataFrame):
        text = source.astype(object).where(source.notna(), "").map(str).to_numpy()
        cells = pd.DataFrame(text, dtype=str).apply(lambda column: column.str.strip())
        table = Table("the DataFrame", cells, [str(name).strip() for name in source], False)
        return table._replace(cells=cells[(cells != "").any(axis=1)])

    text = _decode(source)
    separator, width = _layout(source, text)
    rows = _rows(source, text, separator)
    opening = list(itertools.islice(rows, LINES_SAMPLED))
    names = [name for name in expected if isinstance(name, str)] if header else []

    def resemblance(row: list[str]) -> tuple[int, bool]:
        named = sum(any(_same(cell, name) for cell in row) for name in names)
        return named, len(row) >= width and sum(map(bool, row)) > 1

    first = max(range(len(opening)), key=lambda i: resemblance(opening[i][1]))
    headers = opening[first][1] if header else None
    width = max(width, len(headers or []))
    body = {}
    for line, row in itertools.chain(opening[first + header :], rows):
        # Without a separator between them, an empty cell cannot be told from a shifted one.
        if any(row[width:]) or (len(row) < width and separator == " "):
            raise InputError(
                f"{source}, row {line}: has {len(row)} cells where others have {width}"
            )
        if row != headers:  # joined files repeat their header
            body[line] = (row + [""] * width)[:width]
    if not body:
        raise InputError(f"{source} has no rows below its header")
    cells = pd.DataFrame(list(body.values()), index=list(body), dtype=str)
    return Table(source, cells, headers, decimal_comma=separator == ";")


def natural_order(name: str) -> tuple[list[tuple[int, str] | str], str]:
    """A sort key that puts w2 before w10."""
    parts = re.split(r"([0-9]+)", name.casefold())
    digits = [part.lstrip("0") for part in parts]
    return [(len(digits[i]), digits[i]) if i % 2 else part for i, part in enumerate(parts)], name


def canonical(labels: pd.Series) -> pd.Series:
    """One spelling for each label: letter case is ignored, and 1, 1.0 and 1,0 are the same."""

    def meaning(label: str) -> str:
        label = unicodedata.normalize("NFKC", label)
        if re.fullmatch(r"[+-]?[0-9]{1,15}([.,][0-9]+)?", label):
            return f"{float(label.replace(',', '.')) + 0:.15g}"
        return label.casefold()

    return labels.map({label: meaning(label) for label in labels.unique()}).astype(str)


def spellings(labels: pd.Series) -> dict[str, str]:
    """The user's first spelling of each canonical label, in natural order."""
    first = labels.groupby(canonical(labels)).first()
    return {name: first[name] for name in sorted(first.index, key=natural_order)}


def _same(name: str, other: str) -> bool:
    return name.casefold() == other.strip().casefold()


def _decode(source: str) -> str:
    path = Path(source).expanduser()
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{source} is over the limit of {MAX_FILE_BYTES / 1e6:.0f} MB")
        match = charset_normalizer.from_path(path, cp_isolation=ENCODINGS, threshold=1).best()
    except OSError as error:
        raise InputError(f"cannot read {source}: {error.strerror}") from error
    if match is None or "\0" in (text := str(match)):
        raise InputError(f"{source} is not text: save it as CSV in UTF-8")
    return unicodedata.normalize("NFC", text)


def _rows(source: str, text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    lines: Iterator[str] = io.StringIO(text, newline="")
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for row in reader:
            if any("\n" in cell and separator in cell for cell in row):
                raise csv.Error("a quote is not closed on its line")
            if any(row := [cell.strip() for cell in row]):
                yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{source}, row {line}: {error}") from error


def _layout(source: str, text: str) -> tuple[str, int]:
    """The first separator that splits most rows into several cells, and their usual number."""
    opening = "".join(itertools.islice(filter(str.strip, io.StringIO(text, None)), LINES_SAMPLED))
    for separator in SEPARATORS:
        rows = csv.reader(opening.splitlines(), delimiter=separator, skipinitialspace=True)
        widths = [len(row) for row in rows if any(row)]
        split = collections.Counter(width for width in reversed(widths) if width > 1)
        if 2 * split.total() > len(widths):
            return separator, split.most_common(1)[0][0]
    raise InputError(
        f"{source} has no columns: separate them by commas, semicolons, tabs or spaces"
    )
