"""Numbers, dates and truth values as the text that a CSV file would hold."""

import datetime
import unicodedata
from typing import Any

import pandas as pd

EXACT_IN_FLOATS = 2**53


def cell_text(cell: Any) -> str:
    if isinstance(cell, bytes):
        cell = cell.decode(errors="backslashreplace")
    if isinstance(cell, datetime.datetime):
        return str(cell).removesuffix(" 00:00:00")
    return unicodedata.normalize("NFC", str(cell).replace("\ufeff", "")).strip()


def column_text(column: pd.Series) -> pd.Series:
    """Indexed from 0, with an empty cell for a missing value."""
    column = column.reset_index(drop=True)
    given = column.dropna()
    if pd.api.types.is_float_dtype(given):
        given = given.astype(getattr(given.dtype, "numpy_dtype", given.dtype)).dropna()
        # One gap is enough for pandas to hold whole numbers as floats.
        whole = (given.abs() <= EXACT_IN_FLOATS) & (given.round() == given)
        given = given.astype("int64") if len(given) < len(column) and whole.all() else given
        text = list(map(str, given.to_numpy()))
    else:
        text = list(map(cell_text, given.tolist()))
    return pd.Series(text, given.index, dtype=str).reindex(column.index, fill_value="")


def with_index_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """A named index, as `pivot` leaves it, becomes the last columns."""
    named = [name for name in frame.index.names if name is not None and name not in frame]
    index = frame.index.to_frame(index=False)[named] if named else None
    return pd.concat([frame.reset_index(drop=True), index], axis=1) if named else frame
