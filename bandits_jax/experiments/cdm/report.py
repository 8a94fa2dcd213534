"""The printout of `cdm`."""

from pathlib import Path

import pandas as pd
import xarray as xr

from bandits_jax.results.files import as_text
from bandits_jax.results.layout import layout_of


def report(results: xr.Dataset, summary: pd.DataFrame, folder: Path) -> str:
    rows = summary[summary.metric == "scaled_reward"]
    if cases := [dim for dim in reversed(layout_of(results).cases) if dim in results.dims]:
        table = rows.pivot_table("mean", cases, "learner", sort=False).reset_index()
    else:
        table = rows[["learner", "mean"]]
    exact = {dim: "{:g}".format for dim in cases if dim != "delta"}
    errors = f" (standard errors up to {rows['sem'].max():.3f})" if len(results.seed) > 1 else ""
    return f"Mean scaled reward{errors}\n{as_text(table, '.3f', exact)}"
