"""A table of `arm,outcome` rows, for `tradeoff` to resample."""

import logging

import numpy as np
from jaxtyping import Float

from bandits_jax.tables.reader import read_table
from bandits_jax.tables.spellings import arm_keys, first_spellings

log = logging.getLogger(__name__)


def read_outcomes(path: str) -> dict[str, Float[np.ndarray, " outcomes"]]:
    """Each arm's outcomes, sorted so that the order of the file's rows does not matter."""
    table = read_table(path, ["arm", "outcome"])
    for note in table.notes:
        log.warning("%s", note)
    arms, cells = table.names("arm", "arm"), table.column("outcome", "outcome")
    outcomes = table.numbers(cells)
    table.refuse(cells, outcomes.abs() > 1e15, "is beyond ±1e15")
    if empty := int(outcomes.isna().sum()):
        log.warning("%s: dropped %d rows without an outcome", path, empty)
    keys = arm_keys(arms)
    by_arm = outcomes.groupby(keys)
    # This also catches a row of totals, or a mistyped name.
    table.refuse(arms, by_arm.transform("count") < 2, "has under two outcomes, so no variance")
    names = first_spellings(arms, keys)
    if merged := arms.nunique() - len(names):
        log.warning("%s: merged %d spellings of an arm with another", path, merged)
    return {name: np.sort(by_arm.get_group(arm).dropna()) for arm, name in names.items()}
