"""Finding the header among rows of text, and the table below it."""

import fnmatch
import itertools
import re
import statistics
from collections.abc import Sequence, Set
from typing import NamedTuple

import pandas as pd

from bandits_jax.errors import InputError
from bandits_jax.tables.table import Column, Table, header_key

ROWS_SAMPLED = 200
RULE = re.compile(r"(:?-+:?)?")

Row = tuple[str, ...]


class NoRowsError(InputError):
    """A table that has a header and nothing else."""


class Sought(NamedTuple):
    """What a command expects of a file, by which its separator, sheet and header are known."""

    header: bool
    names: Set[str]
    patterns: Sequence[str]
    width: int
    """The least number of columns."""
    ids: Set[str]

    @classmethod
    def of(cls, wanted: Sequence[Column], header: bool, ids: Set[str]) -> "Sought":
        names = {header_key(name) for name in wanted if isinstance(name, str) and header}
        patterns = [name for name in names if is_pattern(name) and name.strip("*?")]
        width = max([2, *(place + 1 for place in wanted if isinstance(place, int))])
        return cls(header, names, patterns, width, ids)

    def named(self, row: Row) -> int:
        """How well the row does as the header. A pattern may match a title's one cell too."""
        keys = set(map(header_key, row))
        return len(self.names & keys) + sum(
            sum(matches(key, pattern) for key in keys) > 1 for pattern in self.patterns
        )


def is_pattern(name: str) -> bool:
    return "*" in name or "?" in name


def matches(name: str, pattern: str) -> bool:
    """Only `*` and `?` are special, since headers often hold brackets."""
    return fnmatch.fnmatchcase(header_key(name), header_key(pattern).replace("[", "[[]"))


def below_header(
    source: str, rows: dict[int, Row], sought: Sought, may_be_short: bool = True
) -> Table:
    """The table in `rows`, which are by line. Given `sought.ids`, the header is optional."""
    header, ids, needed = sought.header, sought.ids, sought.width
    empty = [line for line, row in rows.items() if not any(row)]
    rows = {line: row for line, row in rows.items() if any(row)} if empty else rows
    opening = list(itertools.islice(rows.values(), ROWS_SAMPLED))
    width = statistics.mode(map(len, reversed(rows.values())))

    named = [sought.named(row) for row in opening]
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
            if any(row[end:]) if len(row) > width else not may_be_short:
                others = "the header has" if header else "others have"
                raise InputError(f"{source}, row {line}: has {len(row)} cells where {others} {end}")
            row = (row + ("",) * width)[:width]
        # Joined files repeat their header, and dashes under it are a rule or blank units.
        if row != headers and (body or not all(map(RULE.fullmatch, row))):
            body[line] = row
    if not body:
        raise NoRowsError(f"{source} has no rows below its header")
    notes = [f"{source}: skipped {first} title rows"] if first else []
    cells = pd.DataFrame(list(body.values()), index=list(body), dtype=str)
    top = next(itertools.islice(rows, first, None))
    return Table(source, cells, headers, notes=notes, empty_rows=[x for x in empty if x > top])
