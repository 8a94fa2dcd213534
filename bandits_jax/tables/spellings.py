"""Which spellings name the same label or arm, and the order in which names are listed."""

import re
from collections.abc import Iterable, Sequence
from decimal import Decimal

import pandas as pd

from bandits_jax.tables.table import THOUSANDS, TRUTH_VALUES, Table, plain_width

NUMBER = re.compile(r"[+-]?[0-9]+([.,][0-9]+)?(e[+-][0-9]{1,2})?")
DIGITS = re.compile(r"([0-9]+)")


def natural_order(name: str) -> tuple[list[tuple[int, str] | str], str]:
    """A sort key that puts w2 before w10."""
    parts = DIGITS.split(name.casefold())
    digits = [part.lstrip("0") for part in parts]
    return [(len(digits[i]), digits[i]) if i % 2 else part for i, part in enumerate(parts)], name


def without_codes(cells: pd.Series, codes: Sequence[object]) -> pd.Series:
    """The cells, with the codes for a missing entry emptied."""
    if not codes:
        return cells
    missing = {_meaning(str(code)) for code in codes}
    return cells.mask(cells.isin([x for x in cells.unique() if _meaning(x) in missing]), "")


def arm_keys(arms: pd.Series) -> pd.Series:
    """One key for each arm. Arms are names, so 1.1 and 1.10 stay apart."""
    meanings = _meanings(arms.unique())
    shared = {meanings[name] for name, _ in _lookalikes(meanings)}
    keys = {name: _digits(name) if key in shared else key for name, key in meanings.items()}
    return arms.map(keys).astype(str)


def renumbered(names: pd.Series, others: Iterable[str]) -> pd.Series:
    """For each name, any of the `others` that is the same number, as 1 is for 01."""
    return names.map(_meaning).map({_meaning(other): other for other in others})


def label_keys(*columns: tuple[Table, pd.Series]) -> list[pd.Series]:
    """One key for each label, across columns. A guess would mark answers right or wrong."""
    distinct = [(table, cells.drop_duplicates()) for table, cells in columns]
    meanings = _meanings([name for _, cells in distinct for name in cells])
    spelled = {key: name for name, key in meanings.items() if not THOUSANDS.fullmatch(name)}
    for table, cells in distinct:
        # Each column may have its own number format, but only one.
        doubts = dict(_lookalikes({name: meanings[name] for name in cells}))
        for name in filter(THOUSANDS.fullmatch, cells):
            readings = [re.sub("[.,]", "", name), name.replace(",", ".") if "," in name else ""]
            for key in spelled.keys() & map(_meaning, readings):
                doubts[name] = spelled[key]
        if doubts:
            name, other = next(iter(doubts.items()))
            fault = f"is ambiguous beside {other!r}: write them alike, or rename one"
            table.refuse(cells, cells == name, fault)
    return [cells.map(meanings).astype(str) for _, cells in columns]


def first_spellings(names: pd.Series, keys: pd.Series) -> dict[str, str]:
    """The user's first spelling of each key, in natural order."""
    first = ~keys.duplicated().to_numpy() & (keys != "").to_numpy()
    spelling = dict(zip(keys[first], names[first], strict=True))
    # A stray no-break space or full-width letter does not name an arm that is also written plainly.
    if stray := {key: plain for key, x in spelling.items() if (plain := plain_width(x)) != x}:
        written = set(names.unique())
        spelling |= {key: plain for key, plain in stray.items() if plain in written}
    order = sorted(spelling, key=lambda key: (natural_order(_value(key)), key))
    return {key: spelling[key] for key in order}


def arm_names(names: pd.Series, keys: pd.Series, commonest: bool) -> dict[str, str]:
    """Each key's first spelling or, for answers that are written back, its commonest."""
    if commonest:
        counts = pd.DataFrame({"name": names.array, "key": keys.array}).value_counts().sort_index()
        ranked = counts.sort_values(ascending=False, kind="stable").reset_index()
        names, keys = ranked["name"], ranked["key"]
    return first_spellings(names, keys)


def _folded(name: str) -> str:
    return plain_width(name).casefold().replace("\N{MINUS SIGN}", "-")


def _meaning(name: str) -> str:
    """A number's value, or else the text in one letter case."""
    text = _folded(name)
    return text if "," in text and THOUSANDS.fullmatch(text) else _value(text)


def _value(text: str) -> str:
    if not NUMBER.fullmatch(text):
        return text
    value = f"{Decimal(text.replace(',', '.')):zf}"
    return value.rstrip("0").rstrip(".") if "." in value else value


def _meanings(names: Iterable[str]) -> dict[str, str]:
    """`True` joins `1`, and `yes.` joins `yes`, where the table has both."""
    meanings = {name: _meaning(name) for name in names}
    used = set(meanings.values()) - {""}
    twins = {key: TRUTH_VALUES.get(key, key.removesuffix(".")) for key in used}
    return {name: twins[key] if twins.get(key) in used else key for name, key in meanings.items()}


def _digits(name: str) -> str:
    """A number as written, but for an idle sign, its decimal mark and a closing `.0`."""
    return re.sub(r"^\+|^-(?=[0.]+$)|\.0{1,2}$", "", _folded(name).replace(",", "."))


def _lookalikes(meanings: dict[str, str]) -> Iterable[tuple[str, str]]:
    """Pairs of equal numbers that may be different names, such as 1.10 and 1.1, or 01 and 1."""
    first: dict[str, str] = {}
    for name, key in meanings.items():
        if NUMBER.fullmatch(_folded(name)):
            other = first.setdefault(key, name)
            if _digits(name) != _digits(other):
                yield name, other
