"""A table of `arm,outcome` rows, for `tradeoff` to resample."""

import logging

import numpy as np
from jaxtyping import Float

from bandits_jax.errors import InputError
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
    by_arm = {arm: np.sort(x.dropna()) for arm, x in outcomes.groupby(canonical(arms))}
    groups = {name: by_arm[arm] for arm, name in spellings(arms).items()}
    for name, values in groups.items():
        if len(values) == 0:
            raise InputError(f"{path}: arm {name!r} has no outcome")
    return groups
