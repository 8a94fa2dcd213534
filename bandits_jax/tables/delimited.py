"""Delimited text: its encoding, its separator, and every cell with the line that it came from."""

import csv
import io
import itertools
import re
import statistics
import unicodedata
from collections.abc import Iterator

import chardet

from bandits_jax.errors import InputError
from bandits_jax.tables.header import ROWS_SAMPLED, Row, Sought, below_header
from bandits_jax.tables.table import Table

SEPARATORS = "\t;|, "
# With more code pages to choose from, a few accented names are taken for another script.
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]


def read_delimited(source: str, data: bytes, sought: Sought) -> Table:
    text, notes = decode(source, data)
    lines = io.StringIO(text, newline="").readlines()
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    separator = _separator(source, lines, sought)
    rows = dict(_rows(source, lines, separator))
    del text, lines
    # Between spaces, an empty cell cannot be told from a shifted one.
    table = below_header(source, rows, sought, may_be_short=separator != " ")
    return table._replace(decimal_comma=separator == ";", notes=[*notes, *table.notes])


def decode(source: str, data: bytes) -> tuple[str, list[str]]:
    """The text, and a note if its encoding was a guess."""
    try:
        found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=ENCODINGS)
        if (encoding := found["encoding"]) is None:
            raise InputError(f"{source} is not text, or holds control codes: save it as CSV")
        text = data.decode(encoding)
    except UnicodeError as error:
        raise InputError(f"{source} is not text: save it as CSV in UTF-8") from error
    if (place := text.find("\0")) >= 0:
        line = len(text[: place + 1].encode().splitlines())
        raise InputError(f"{source}, row {line}: holds a NUL character, which is not text")
    sure = text.isascii() or encoding.lower().startswith("utf")
    notes = [] if sure else [f"{source}: not UTF-8, so read as {encoding}"]
    # Joined files have a byte-order mark at each seam.
    return unicodedata.normalize("NFC", text.replace("\ufeff", "")), notes


def _separator(source: str, lines: list[str], sought: Sought) -> str:
    """The separator that yields the wanted columns; each later test breaks the earlier's ties."""
    ranks, sample = {}, "".join(lines[:ROWS_SAMPLED])
    ids, needed = sought.ids, sought.width
    for separator in SEPARATORS:
        parsed = _rows(source, lines, separator, strict=False)
        rows = list(itertools.islice((row for _, row in parsed if any(row)), ROWS_SAMPLED))
        widths = [len(row) for row in rows]
        if not rows or statistics.median_high(widths) < 2:
            continue
        regular = widths.count(statistics.mode(widths)) / len(widths)
        ranks[separator] = (
            sum(not ids.isdisjoint(row) for row in rows if len(row) > 1),
            max(map(sought.named, rows)),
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
    """Each row that is no blank line, with the line on which it starts."""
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
        if any(cells := tuple(map(str.strip, row))) or len(cells) > 1:
            yield done + 1, cells
        done = reader.line_num
