"""A table of text cells: finding its columns, reading its numbers, and naming its faulty rows."""

import re
import unicodedata
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, NamedTuple, NoReturn

import numpy as np
import pandas as pd

from bandits_jax.errors import InputError
from bandits_jax.tables.typed import cell_text, column_text, with_index_columns

Column = int | str
"""A position from 0, or a header."""
HEADERS_SHOWN = 40
TRUTH_VALUES = {"true": "1", "false": "0"}
SPREADSHEET_ERRORS = ("#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!")
PLAIN_MARKS = str.maketrans("\N{MINUS SIGN},", "-.")
THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")
"""A number whose one mark may stand for decimals or for thousands."""
GROUPED = r"[-+\N{MINUS SIGN}]?[1-9][0-9]{0,2}(?:[%s][0-9]{3})+"
"""A whole number with one of the given marks between its thousands."""
GROUPED_ID = re.compile(GROUPED % r".,\s")
EXPONENT_ID = re.compile(r"[0-9]([.,][0-9]+)?E\+[0-9]{2}")
CLOSING_ZERO = re.compile(r"(?<![^/])([0-9]+)[.,]00?(?![^/])")
"""In an id, or in one part of a joined id."""


class Table(NamedTuple):
    source: str
    cells: pd.DataFrame
    """Stripped text, indexed by line number."""
    headers: tuple[str, ...] | None
    decimal_comma: bool = False
    """Whether the separator suggests decimal commas, so that a dot may mark thousands."""
    notes: Sequence[str] = ()
    """What the reader skipped or assumed."""
    empty_rows: Sequence[int] = ()
    """The lines below the header whose cells are all empty."""
    lines: pd.Index | None = None
    """Where a row holds several answers, the line of each. A `column` then has a cell for each."""
    text_columns: Sequence[int] = ()
    """Those that the file itself declares to be text, whatever they look like."""

    def find(self, column: Column) -> int | None:
        if isinstance(column, int) and column < self.cells.shape[1]:
            return column
        # A number beyond the last column may still be a header, such as a year.
        wanted = header_key(str(column))
        places = [i for i, name in enumerate(self.headers or []) if header_key(name) == wanted]
        if len(places) > 1:
            raise InputError(f"{self.source} has {len(places)} columns named {column!r}")
        return places[0] if places else None

    def column(self, key: str, column: Column) -> pd.Series:
        if (place := self.find(column)) is None:
            raise InputError(
                f"{self.source} has no column for {key}={column}. {self.columns_found}"
            )
        return self.for_each_answer(self.cells[place].rename(key))

    def for_each_answer(self, cells: pd.Series) -> pd.Series:
        return cells if self.lines is None else cells[self.lines].reset_index(drop=True)

    def line(self, place: Any) -> Any:
        """The line of the cell that has this place in a `column`."""
        return place if self.lines is None else self.lines[place]

    @property
    def columns_found(self) -> str:
        if self.headers is None:
            return f"It has no header; choose columns by position, 0 to {self.cells.shape[1] - 1}"
        more = ", ..." * (len(self.headers) > HEADERS_SHOWN)
        return f"Columns found: {', '.join(self.headers[:HEADERS_SHOWN])}{more}"

    def names(self, key: str, column: Column) -> pd.Series:
        """A column in which every row must say something."""
        cells = self.column(key, column)
        self.refuse(cells, cells == "", "is empty")
        return cells

    def without_errors(self, cells: pd.Series) -> pd.Series:
        """The cells, unless one holds what a spreadsheet leaves where a formula failed."""
        fault = "is a spreadsheet's error: mend it, or list it in the key missing"
        self.refuse(cells, cells.isin(SPREADSHEET_ERRORS), fault)
        return cells

    def ids(self, key: str, column: Column) -> pd.Series:
        """Exact names, unless a number format or a keyboard may have split or joined them."""
        cells = self.column(key, column)
        distinct = set(cells.to_numpy())
        odd = sorted(name for name in distinct if not (name.isascii() and name.isalnum()))

        def refuse(name: str, fault: str) -> None:
            self.refuse(cells, cells == name, fault)

        if "" in distinct:
            refuse("", "is empty")
        grouped = list(filter(GROUPED_ID.fullmatch, odd))
        if grouped and (rest := distinct.difference(grouped)) and all(map(str.isdecimal, rest)):
            refuse(grouped[0], "may hold a thousands separator: save the ids without one")
        whole: dict[str, str] = {}
        first: dict[str, str] = {}
        for name in odd:
            if EXPONENT_ID.fullmatch(name):
                number = Decimal(name.replace(",", "."))
                if int(number.as_tuple().exponent) > 0 or number != int(number):
                    refuse(name, "may have been rounded by a spreadsheet: save the ids as text")
                whole[name] = str(int(number))
            if (plain := whole.get(name) or id_key(name)) != name:
                other = plain if plain in distinct else first.setdefault(plain, name)
                if other != name:
                    refuse(name, f"is ambiguous beside {other!r}: write them alike, or rename one")
        return cells.map(whole).fillna(cells) if whole else cells

    def task_ids(self, columns: Sequence[Column]) -> pd.Series:
        parts = [self.ids("task", column) for column in columns]
        if len(parts) == 1:
            return parts[0]
        # Escaped, so that (a/b, c) and (a, b/c) stay apart.
        first, *rest = (part.str.replace(r"([/\\])", r"\\\1", regex=True) for part in parts)
        return first.str.cat(rest, sep="/")

    def numbers(self, cells: pd.Series) -> pd.Series:
        """NaN for an empty cell; anything else must be a finite number, or true or false."""
        numbers = pd.to_numeric(cells, errors="coerce").astype(float)
        unread = cells[~np.isfinite(numbers) & (cells != "")]
        if len(unread) and (plain := _plain_numbers(cells, unread)) is not cells:
            cells, numbers = plain, pd.to_numeric(plain, errors="coerce").astype(float)
            unread = cells[~np.isfinite(numbers) & (cells != "")]
        commas = unread[unread.str.contains(",", regex=False)]
        if self.decimal_comma or len(commas):
            dots = cells[cells.str.contains(".", regex=False)]
            if len(commas) and (len(dots) or _may_be_thousands(commas)):
                self.refuse(
                    commas, commas != "", "may hold a decimal comma or a thousands separator"
                )
            if len(dots) < (cells != "").sum() and _may_be_thousands(dots):
                self.refuse(dots, dots != "", "may hold a decimal point or a thousands separator")
        text = unread.str.lower().replace(TRUTH_VALUES).str.translate(PLAIN_MARKS)
        numbers[unread.index] = pd.to_numeric(text, errors="coerce").astype(float)
        self.refuse(unread, ~np.isfinite(numbers[unread.index]), "is not a finite number")
        return numbers

    def agreed(self, rows: pd.DataFrame, keys: list[str], column: str, hint: str = "") -> pd.Series:
        """The one value of `column` for each combination of `keys`."""
        distinct = rows.drop_duplicates([*keys, column])
        if (conflicts := distinct.duplicated(keys)).any():
            line = conflicts.idxmax()
            named = ", ".join(f"{key} {distinct[key][line]!r}" for key in keys)
            earlier = (distinct[keys] == distinct.loc[line, keys]).all(axis=1).idxmax()
            other = f"row {self.line(earlier)} says otherwise{hint}"
            self.fail(line, f"{named} has conflicting {column}; {other}")
        return distinct.set_index(keys)[column]

    def refuse(self, cells: pd.Series, bad: pd.Series, fault: str) -> None:
        if bad.any():
            line = bad.idxmax()
            self.fail(line, f"{cells.name} {cells[line][:80]!r} {fault}")

    def fail(self, line: object, message: str) -> NoReturn:
        raise InputError(f"{self.source}, row {self.line(line)}: {message}")


def table_from_frame(frame: pd.DataFrame, source: str = "the DataFrame", first: int = 0) -> Table:
    """Typed columns as the text that a CSV file would hold; rows are numbered from `first`."""
    if frame.empty:
        raise InputError(f"{source} is empty")
    frame = with_index_columns(frame)
    cells = pd.DataFrame({i: column_text(frame.iloc[:, i]) for i in range(frame.shape[1])})
    cells.index += first
    filled = (cells != "").any(axis=1)
    if not filled.any():
        raise InputError(f"{source} is empty")
    headers = tuple(map(cell_text, frame))
    return Table(source, cells[filled], headers, empty_rows=cells.index[~filled].tolist())


def header_key(name: str) -> str:
    """Letter case, spacing and the way an accent is stored do not tell headers apart."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def plain_width(text: str) -> str:
    """Full-width characters, no-break spaces and the like as ordinary ones."""
    if unicodedata.is_normalized("NFKC", text):
        return text
    # Superscripts and the like are left alone, or 10² would be 102.
    plain = (
        c if unicodedata.category(c) == "No" else unicodedata.normalize("NFKC", c) for c in text
    )
    return unicodedata.normalize("NFC", "".join(plain))


def id_key(name: str) -> str:
    """What the spellings of an id share: `1`, `1.0` and a full-width 1, but not `01`."""
    name = plain_width(name)
    return CLOSING_ZERO.sub(r"\1", name) if ".0" in name or ",0" in name else name


def _plain_numbers(cells: pd.Series, unread: pd.Series) -> pd.Series:
    """The cells in plain digits, without the marks that the column shows to be for thousands."""
    text = "\n".join(unread.to_numpy())
    if plain_width(text) != text:
        cells, text = cells.map(plain_width), plain_width(text)
    # A space is never a decimal mark, and nor is a mark that has another after it.
    for mark, proof in ((" ", " "), (",", r",[0-9]{3}[.,]"), (".", r"\.[0-9]{3}[.,]")):
        if re.search(proof, text):
            marked = cells[cells.str.contains(mark, regex=False)]
            if all(
                map(re.compile(GROUPED % mark + f"((?![{mark}])[.,][0-9]+)?").fullmatch, marked)
            ):
                return cells.str.replace(mark, "", regex=False)
    return cells


def _may_be_thousands(cells: pd.Series) -> bool:
    return all(THOUSANDS.fullmatch(cell.replace("\N{MINUS SIGN}", "-")) for cell in cells)
