"""A table of `arm,outcome` rows, for `tradeoff` to resample."""

import logging

import numpy as np
from jaxtyping import Float

from bandits_jax.tables.reader import canonical, read_table, spellings

log = logging.getLogger(__name__)


def read_outcomes(path: str) -> dict[str, Float[np.ndarray, " outcomes"]]:
    """Each arm's outcomes, sorted so that the order of the file's rows does not matter."""
    table = read_table(path, expected=["arm", "outcome"])
    arms, cells = table.names("arm", "arm"), table.column("outcome", "outcome")
    outcomes = table.numbers(cells)
    table.refuse(cells, outcomes.abs() > 1e15, "is beyond ±1e15")
    if empty := int(outcomes.isna().sum()):
        log.warning("%s: dropped %d rows without an outcome", path, empty)
    by_arm = outcomes.groupby(canonical(arms))
    # This also catches a row of totals, or a mistyped name.
    table.refuse(arms, by_arm.transform("count") < 2, "has under two outcomes, so no variance")
    return {name: np.sort(by_arm.get_group(arm).dropna()) for arm, name in spellings(arms).items()}
