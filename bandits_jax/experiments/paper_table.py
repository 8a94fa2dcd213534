"""The summary of an experiment's jobs as a LaTeX table."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr

from bandits_jax import experiments
from bandits_jax.figures.colours import YARDSTICKS
from bandits_jax.figures.panels import panels_of
from bandits_jax.figures.view import View
from bandits_jax.results import latex
from bandits_jax.results.digits import reach_of
from bandits_jax.results.distinctions import distinctions
from bandits_jax.results.scores import conditions_of, leaders, score_table
from bandits_jax.results.statistics import metrics

ERRORS = {
    "std": " +- standard deviation over seeds",
    "sem": " +- standard error",
    "ci": " +- half the 95% interval",
    "none": "",
}


def paper_table(jobs: Sequence[xr.Dataset], view: View) -> str:
    jobs = list(panels_of(jobs)[0].values())  # in the order of the figures
    metric, band = view.metric or metrics(jobs[0])[0], view.band or "sem"
    table = score_table(jobs, distinctions(jobs), metric)
    bold = np.concatenate([_leading(job, table.loc[[i]], metric) for i, job in enumerate(jobs)])
    errors = reach_of(table["std"], table.seeds, band)
    cells = table.assign(cell=list(map(latex.cell, table["mean"], errors, bold, strict=True)))
    cells = cells.sort_values("learner", key=lambda x: x.isin(list(YARDSTICKS)), kind="stable")
    comment = f"Mean {metric}{ERRORS[band]}."
    if bold.any():
        comment += " Bold: the best learner, and those within a paired 95% interval of it."
    for job in jobs:
        if planned := job.attrs.get("planned_seeds"):
            comment += f" A job has only {job.sizes['seed']} of its {planned} seeds."
    conditions = [x for x in conditions_of(table) if table[x].nunique(dropna=False) > 1]
    return latex.tables(cells, conditions, comment)


def _leading(job: xr.Dataset, rows: pd.DataFrame, metric: str) -> np.ndarray:
    experiment = experiments.named(job.attrs["experiment"])
    rivals = [x for x in job.learner.values.tolist() if x not in YARDSTICKS]
    if len(rivals) < 2 or metric in experiment.unranked(job) or job.sizes["seed"] == 1:
        return np.zeros(len(rows), bool)
    leading = leaders(job, metric, rivals, metric in experiment.lowest_wins)
    flags = leading.to_dataframe("leads").reset_index()
    return rows.merge(flags, "left", list(leading.dims)).leads.eq(True).to_numpy()
