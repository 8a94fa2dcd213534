"""How each device wants the same mathematics.

Model code calls the neutral operations below. Each has a `reference` form in plain JAX, and may
have a `cpu` or a `gpu` form, which is chosen when a program is compiled for that device.
"""

from bandits_jax.backend.forms import use_backend
from bandits_jax.backend.loops import (
    Along,
    irregular_updates,
    one_step,
    over_steps,
    periodically,
    repeat,
    scan_steps,
)
from bandits_jax.backend.operations import (
    by_size,
    cholesky,
    column_products,
    differences,
    eigh,
    elementwise,
    full_precision,
    matmul,
    matvec,
    max_last,
    ragged,
    running_sum,
    solve_lower,
    squared_lengths,
    stored,
    sum_last,
    sum_of_outer,
    sum_rows,
    whitened,
    with_part,
    with_rows,
)

__all__ = [
    "Along",
    "by_size",
    "cholesky",
    "column_products",
    "differences",
    "eigh",
    "elementwise",
    "full_precision",
    "irregular_updates",
    "matmul",
    "matvec",
    "max_last",
    "one_step",
    "over_steps",
    "periodically",
    "ragged",
    "repeat",
    "running_sum",
    "scan_steps",
    "solve_lower",
    "squared_lengths",
    "stored",
    "sum_last",
    "sum_of_outer",
    "sum_rows",
    "use_backend",
    "whitened",
    "with_part",
    "with_rows",
]
