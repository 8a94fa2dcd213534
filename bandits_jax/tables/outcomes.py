"""A table of `arm,outcome` rows: a pilot to resample, or a study so far."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from jaxtyping import Float

from bandits_jax.errors import InputError, require
from bandits_jax.tables.header import NoRowsError
from bandits_jax.tables.reader import read_table
from bandits_jax.tables.spellings import arm_keys, first_spellings, renumbered
from bandits_jax.tables.table import Column, Table, table_from_frame

log = logging.getLogger(__name__)
Outcomes = dict[str, Float[np.ndarray, " outcomes"]]
"""Each arm's outcomes, sorted so that the order of the table's rows does not matter."""

SUMMARY_ROW = r"(grand |sub)?(totals?|sum|mean|average|overall|all):?"
ROWS_TO_SHOW_TWO_VALUES = 20
OTHER_CONTROLS = ("placebo", "baseline")


class Groups(NamedTuple):
    outcomes: Outcomes
    table_order: list[str] | None
    """The arms as they first appear, if they were sorted because nothing set their order."""


def read_outcomes(path: str, arm: Column = "arm", outcome: Column = "outcome") -> Groups:
    """A pilot, in which every arm has a variance."""
    table = read_table(path, [arm, outcome])
    arms, outcomes = _columns(table, arm, outcome)
    counts = outcomes.groupby(arm_keys(arms)).transform("count")
    # This also catches a row of totals, or a mistyped name.
    table.refuse(arms, counts < 2, "has under two outcomes, so no variance")
    return _sorted(_by_arm(table.source, arms, outcomes), arms)


def read_study(
    source: str | pd.DataFrame | None, arm: Column, outcome: Column, named: Sequence[str]
) -> Groups:
    """A study so far, with the `named` arms too. If those are all its arms, they set the order."""
    given = pd.Series(list(named), dtype=str).str.strip()
    distinct = (given != "").all() and arm_keys(given).is_unique
    require(distinct, "arms", list(named), "distinct names")
    table = _table_so_far(source, arm, outcome) if named else _table(source, arm, outcome)
    if table is None:
        return Groups({name: np.empty(0) for name in given}, None)
    arms, outcomes = _columns(table, arm, outcome)
    everyone = pd.concat([given, arms], ignore_index=True)
    keys = arm_keys(everyone)
    _refuse_renumbered(table, given, arms, keys)
    lone = arms[~keys.duplicated(keep=False).to_numpy()[len(given) :]]
    fault = "looks like a summary of the other rows: remove it, or name it in arms"
    table.refuse(lone, lone.str.fullmatch(SUMMARY_ROW, case=False), fault)
    if len(lone) and len(arms) > 2 * keys.nunique():
        log.warning("%s: only one row names %s; is it mistyped?", table.source, ", ".join(lone))
    padded = pd.Series(np.append(np.full(len(given), np.nan), outcomes))
    groups = _by_arm(table.source, everyone, padded)
    if len(groups) > len(given):
        return _sorted(groups, pd.concat([arms, given]))
    pairs = list(groups.items())
    return Groups(dict(pairs[place] for place in arm_places(given, list(groups))), None)


def two_values(groups: Outcomes) -> tuple[float, float] | None:
    """The lower and higher outcome, if outcomes can take only two values."""
    outcomes = np.concatenate(list(groups.values()))
    values = np.unique(outcomes)
    if np.isin(values, (0, 1)).all():
        return 0.0, 1.0
    # A few rows may hold two values by chance.
    sure = len(values) == 2 and len(outcomes) >= ROWS_TO_SHOW_TWO_VALUES
    return (float(values[0]), float(values[1])) if sure else None


def control_place(control: str | None, arms: list[str]) -> int | None:
    """By default, that of the arm named control, or of the only one with another usual name."""
    place, *others = arm_places([(control or "control").strip(), *OTHER_CONTROLS], arms)
    require(place >= 0 or control is None, "control", control, f"one of {', '.join(arms)}")
    found = [place] if place >= 0 else [other for other in others if other >= 0]
    return found[0] if len(found) == 1 else None


def _refuse_renumbered(table: Table, given: pd.Series, arms: pd.Series, keys: pd.Series) -> None:
    """A spreadsheet saves the arm 01 as 1, which would then be another arm."""
    of_given, of_rows = keys.iloc[: len(given)], keys.iloc[len(given) :]
    unnamed = arms[~of_rows.isin(of_given).to_numpy()].drop_duplicates()
    twins = renumbered(unnamed, given[~of_given.isin(of_rows)])
    if twins.notna().any():
        fault = f"may be {twins.dropna().iloc[0]!r} in arms: write them alike, or name both in arms"
        table.refuse(unnamed, twins.notna(), fault)


def _sorted(groups: Outcomes, written: pd.Series) -> Groups:
    names = list(groups)
    places = dict.fromkeys(arm_places(written.drop_duplicates(), names))
    return Groups(groups, [names[place] for place in places])


def _table(source: str | pd.DataFrame | None, arm: Column, outcome: Column) -> Table:
    if source is None:
        raise InputError("give outcomes=FILE, or for a study's first group, name its arms in arms")
    if isinstance(source, pd.DataFrame):
        return table_from_frame(source)
    return read_table(source, [arm, outcome])


def _table_so_far(source: str | pd.DataFrame | None, arm: Column, outcome: Column) -> Table | None:
    """None for a study that has no rows yet."""
    if source is None or (isinstance(source, pd.DataFrame) and source.empty):
        return None
    try:
        return _table(source, arm, outcome)
    except NoRowsError:
        return None


def _columns(table: Table, arm: Column, outcome: Column) -> tuple[pd.Series, pd.Series]:
    for note in table.notes:
        log.warning("%s", note)
    try:
        table.column("arm", arm), table.column("outcome", outcome)
    except InputError as error:
        raise InputError(
            f"{error}. It needs a row for each outcome, and not a column for each arm; "
            "the keys arm and outcome name its two columns"
        ) from None
    require(table.find(arm) != table.find(outcome), "outcome", outcome, "another column than arm")
    arms, cells = table.names("arm", arm), table.column("outcome", outcome)
    outcomes = table.numbers(cells)
    table.refuse(cells, outcomes.abs() > 1e15, "is beyond ±1e15")
    if empty := int(outcomes.isna().sum()):
        log.warning("%s: dropped %d rows without an outcome", table.source, empty)
    return arms, outcomes


def _by_arm(source: str, arms: pd.Series, outcomes: pd.Series) -> Outcomes:
    keys = arm_keys(arms)
    names, by_arm = first_spellings(arms, keys), outcomes.groupby(keys)
    if merged := arms.nunique() - len(names):
        log.warning("%s: merged %d spellings of an arm with another", source, merged)
    return {name: np.sort(by_arm.get_group(arm).dropna()) for arm, name in names.items()}


def arm_places(names: Sequence[str] | pd.Series, arms: Sequence[str]) -> list[int]:
    """Where each name stands among `arms`, however it is spelled, or -1."""
    keys = arm_keys(pd.Series([*arms, *names], dtype=str)).tolist()
    places = {key: place for place, key in enumerate(keys[: len(arms)])}
    return [places.get(key, -1) for key in keys[len(arms) :]]
