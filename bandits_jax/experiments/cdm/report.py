"""The printout of `cdm`."""

from pathlib import Path

import pandas as pd
import xarray as xr

from bandits_jax.results.digits import as_setting, with_error
from bandits_jax.results.files import as_text
from bandits_jax.results.layout import layout_of


def report(results: xr.Dataset, summary: pd.DataFrame, folder: Path) -> str:
    rows = summary[summary.metric == "scaled_reward"]
    rows = rows.assign(score=list(map(with_error, rows["mean"], rows["sem"], strict=True)))
    if cases := [dim for dim in reversed(layout_of(results).cases) if dim in results.dims]:
        table = rows.pivot_table("score", cases, "learner", "first", sort=False).reset_index()
    else:
        table = rows[["learner", "score"]].rename(columns={"score": "mean"})
    exact = {dim: as_setting for dim in cases if dim != "delta"}
    errors = " ± standard error" * (len(results.seed) > 1)
    return f"Mean scaled reward{errors}\n{as_text(table, '.3f', exact)}"
