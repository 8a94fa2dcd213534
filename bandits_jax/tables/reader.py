"""The one reader of delimited text: every cell as text, with the line that it came from."""

import csv
import io
import itertools
import re
import statistics
import unicodedata
from collections.abc import Iterator, Sequence, Set
from pathlib import Path

import chardet
import pandas as pd

from bandits_jax.errors import InputError
from bandits_jax.tables.table import Column, Table, header_key

MAX_FILE_BYTES = 500_000_000
SEPARATORS = "\t;|, "
ROWS_SAMPLED = 200
RULE = re.compile(r"(:?-+:?)?")
# With more code pages to choose from, a few accented names are taken for another script.
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]

Row = tuple[str, ...]


def read_table(
    source: str, wanted: Sequence[Column], header: bool = True, ids: Set[str] = frozenset()
) -> Table:
    """Read the `wanted` columns' file. Given `ids` that its data holds, the header is optional."""
    text, notes = _decode(source)
    lines = io.StringIO(text, newline="").readlines()
    names = {header_key(name) for name in wanted if isinstance(name, str) and header}
    needed = max([2, *(place + 1 for place in wanted if isinstance(place, int))])
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    separator = _separator(source, lines, names, needed, ids)
    rows = dict(_rows(source, lines, separator))
    del text, lines
    opening = list(itertools.islice(rows.values(), ROWS_SAMPLED))
    width = statistics.mode(map(len, reversed(rows.values())))

    named = [_named(row, names) for row in opening]
    first = named.index(max(named))
    if ids:
        # One name may be an answer, such as "gold"; a header stands above the data.
        header = named[first] > any(ids & set(row) for row in opening[: first + 1])
    if not (header and named[first]):
        # A title fills one cell, or too few to be the header.
        reach = needed - 1 if header else 1
        starts = (
            any(row[reach:]) and (not ids or len(row) >= width or ids & set(row)) for row in opening
        )
        first = next((i for i, start in enumerate(starts) if start), 0)
    headers = opening[first] if header else None
    width = len(headers) if headers else max(width, min(needed, max(map(len, rows.values()))))
    # A row longer than the header may not spill into the header's trailing empty cells.
    end = max(i for i, name in enumerate(headers, 1) if name) if headers else width

    body: dict[int, Row] = {}
    for line, row in itertools.islice(rows.items(), first + header, None):
        if len(row) != width:
            if row == ("```",):  # closes a table copied from Markdown
                continue
            # Between spaces, an empty cell cannot be told from a shifted one.
            if any(row[end:]) if len(row) > width else separator == " ":
                others = "the header has" if header else "others have"
                raise InputError(f"{source}, row {line}: has {len(row)} cells where {others} {end}")
            row = (row + ("",) * width)[:width]
        # Joined files repeat their header, and dashes under it are a rule or blank units.
        if row != headers and (body or not all(map(RULE.fullmatch, row))):
            body[line] = row
    if not body:
        raise InputError(f"{source} has no rows below its header")
    notes += [f"{source}: skipped {first} title rows"] if first else []
    cells = pd.DataFrame(list(body.values()), index=list(body), dtype=str)
    return Table(source, cells, headers, decimal_comma=separator == ";", notes=notes)


def _decode(source: str) -> tuple[str, list[str]]:
    """The text, and a note if its encoding was a guess."""
    path = Path(source).expanduser()
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{source} is over the limit of {MAX_FILE_BYTES / 1e6:.0f} MB")
        data = path.read_bytes()
        found = chardet.detect(data, max_bytes=MAX_FILE_BYTES, include_encodings=ENCODINGS)
        if (encoding := found["encoding"]) is None:
            raise InputError(f"{source} is not text, or holds control codes: save it as CSV")
        text = data.decode(encoding)
    except OSError as error:
        raise InputError(f"cannot read {source}: {error.strerror}") from error
    except UnicodeError as error:
        raise InputError(f"{source} is not text: save it as CSV in UTF-8") from error
    if (place := text.find("\0")) >= 0:
        line = len(text[: place + 1].encode().splitlines())
        raise InputError(f"{source}, row {line}: holds a NUL character, which is not text")
    sure = text.isascii() or encoding.lower().startswith("utf")
    notes = [] if sure else [f"{source}: not UTF-8, so read as {encoding}"]
    # Joined files have a byte-order mark at each seam.
    return unicodedata.normalize("NFC", text.replace("\ufeff", "")), notes


def _named(row: Row, names: Set[str]) -> int:
    return len(names & set(map(header_key, row)))


def _separator(source: str, lines: list[str], names: Set[str], needed: int, ids: Set[str]) -> str:
    """The separator that yields the wanted columns; each later test breaks the earlier's ties."""
    ranks, sample = {}, "".join(lines[:ROWS_SAMPLED])
    for separator in SEPARATORS:
        parsed = _rows(source, lines, separator, strict=False)
        rows = [row for _, row in itertools.islice(parsed, ROWS_SAMPLED)]
        widths = [len(row) for row in rows]
        if not rows or statistics.median_high(widths) < 2:
            continue
        regular = widths.count(statistics.mode(widths)) / len(widths)
        ranks[separator] = (
            sum(not ids.isdisjoint(row) for row in rows if len(row) > 1),
            max(_named(row, names) for row in rows),
            min(statistics.median_high(widths), needed - 1),  # rows may lack their last cell
            separator != " " or sample.count('" "') > len(rows),  # prose has spaces too
            max(widths) >= needed,
            separator == "\t" and regular == 1 and len(rows) > 1,  # text seldom has even tabs
            -sum(cell.count('"') for row in rows for cell in row),  # left by a wrong split
            regular,
        )
    if not ranks:
        raise InputError(
            f"{source} has no columns, or only one: save it in UTF-8, with commas, semicolons, tabs"
            " or spaces between them"
        )
    best, *rivals = (separator for separator, rank in ranks.items() if rank == max(ranks.values()))
    if not re.search(r"(?<!\d),|,(?!\d)", sample):
        rivals = [rival for rival in rivals if rival != ","]  # they are decimal commas
    if rivals and rivals != [" "]:
        raise InputError(
            f"{source} may be separated by {best!r} or by {rivals[0]!r}: "
            "give it a header, and choose its columns by name"
        )
    return best


def _rows(
    source: str, lines: list[str], separator: str, strict: bool = True
) -> Iterator[tuple[int, Row]]:
    """Each row that is not empty, with the line on which it starts."""
    fed: Iterator[str] = iter(lines)
    if separator == " ":
        fed = ((line if '"' in line else line.replace("\t", " ")).strip() for line in lines)
    # The extra line makes a quote that is left open at the very end span lines too.
    reader = csv.reader(itertools.chain(fed, ["\n"]), delimiter=separator, skipinitialspace=True)
    done = 0
    for row in reader:
        if strict and reader.line_num > done + 1:
            # Only a well-formed quote may span lines: a stray one would swallow rows.
            spanned = lines[done : reader.line_num]
            try:
                row = next(csv.reader(spanned, reader.dialect, strict=True))
            except csv.Error as error:
                raise InputError(f"{source}, row {done + 1}: a quote is not closed") from error
        if any(cells := tuple(map(str.strip, row))):
            yield done + 1, cells
        done = reader.line_num
