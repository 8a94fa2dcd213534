"""Which figures an experiment has, with a panel for each combination of the swept settings."""

import logging
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from bandits_jax import experiments
from bandits_jax.errors import InputError
from bandits_jax.experiments.loading import load_sweep
from bandits_jax.figures.curves import Panels
from bandits_jax.figures.panels import Drawings, distinctions, panels_of
from bandits_jax.figures.style import FORMATS, save
from bandits_jax.results.moments import moment_names
from bandits_jax.results.ownership import claim, write_csv
from bandits_jax.results.selection import KEEP_CURVES, as_selected
from bandits_jax.results.statistics import summarize

log = logging.getLogger(__name__)

MOST_PANELS = 12


def plot(results: xr.Dataset | Sequence[xr.Dataset]) -> dict[str, Figure]:
    """The figures of one job's results, or of several jobs side by side.

    Args:
        results: A dataset or a list of them; each may be a [selection](sweeps.md#selections).

    Returns:
        Matplotlib figures by name.

    Examples:
        >>> results = bj.run_cdm(["wmv"], expert_model="oracle", deltas=[0, 1], steps=20, seeds=2)
        >>> figure = bj.plot(results)["reward_by_bias"]
        >>> type(figure).__name__
        'Figure'
    """
    jobs = [as_selected(job) for job in ([results] if isinstance(results, xr.Dataset) else results)]
    if not all("learner" in job.dims for job in jobs):
        raise InputError("figures name their learners: select them without drop=True")
    figures = {}
    for experiment in dict.fromkeys(job.attrs["experiment"] for job in jobs):
        panels, columns = panels_of([job for job in jobs if job.attrs["experiment"] == experiment])
        for name, (draw, shown) in _drawings(experiment, panels).items():
            titles = list(shown)
            across = columns if len(shown) == len(panels) else None
            for page, first in enumerate(range(0, len(titles), MOST_PANELS), 1):
                part = {title: shown[title] for title in titles[first : first + MOST_PANELS]}
                figures[f"{name}_{page}" if len(titles) > MOST_PANELS else name] = draw(
                    part, across
                )
    if not all(map(moment_names, jobs)):
        reason = f"to draw a selection of seeds over time, {KEEP_CURVES}"
        if not figures:
            raise InputError(reason)
        log.warning("Figures over time are left out: %s", reason)
    return figures


def job_figures(results: xr.Dataset) -> dict[str, Figure]:
    """The few figures that every job saves, the main one as "figure"."""
    experiment = results.attrs["experiment"]
    drawings = list(_drawings(experiment, panels_of([results])[0]).items())
    others = [x for x in drawings[1:] if x[0] in experiments.named(experiment).figures]
    return {
        name: draw(dict(list(shown.items())[:MOST_PANELS]))
        for name, (draw, shown) in [*(("figure", main) for _, main in drawings[:1]), *others]
    }


def plot_folder(folder: str | PathLike[str]) -> list[Path]:
    """Save the figures and one merged summary of everything under `folder`."""
    jobs, path = load_sweep(folder), Path(folder)
    target = (path.parent if path.is_file() else path) / "figures"
    figures = plot(jobs)
    claim(target, ["summary.csv", *(f"{name}.{x}" for name in figures for x in FORMATS)])
    written = [file for name, figure in figures.items() for file in save(figure, target / name)]
    tables = map(summarize, jobs, distinctions(jobs))
    write_csv(target / "summary.csv", pd.concat(tables, ignore_index=True))
    return [*written, target / "summary.csv"]


def _drawings(experiment: str, panels: Panels) -> Drawings:
    drawings = experiments.named(experiment).drawings(panels)
    return {name: drawing for name, drawing in drawings.items() if drawing[1]}
