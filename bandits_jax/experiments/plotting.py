"""Which figures an experiment has, with a panel for each combination of the swept settings."""

import logging
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from bandits_jax import experiments
from bandits_jax.errors import InputError
from bandits_jax.experiments.loading import load_sweep
from bandits_jax.experiments.paper_table import paper_table
from bandits_jax.experiments.plot_keys import PlotSettings
from bandits_jax.figures.curves import Panels
from bandits_jax.figures.fonts import find_fonts
from bandits_jax.figures.panels import labels_of, panels_of
from bandits_jax.figures.style import FORMATS, save
from bandits_jax.figures.view import Drawings, View
from bandits_jax.results.distinctions import distinctions
from bandits_jax.results.joining import with_learners_joined
from bandits_jax.results.moments import moment_names
from bandits_jax.results.ownership import claim, write_csv, write_report
from bandits_jax.results.selection import KEEP_CURVES, as_selected
from bandits_jax.results.statistics import metrics, summarize
from bandits_jax.settings import require_known

log = logging.getLogger(__name__)

MOST_PANELS = 12


Results = xr.Dataset | Sequence[xr.Dataset]
Groups = dict[str, tuple[list[xr.Dataset], View]]
"""By experiment, its jobs and what to show of them."""


def plot(results: Results, **keys: Any) -> dict[str, Figure]:
    """The figures of one job's results, or of several jobs side by side.

    Args:
        results: A dataset or a list of them; each may be a [selection](sweeps.md#selections).
        **keys: [`metric`, `learners`, `band` and `ylim`](figures.md), as the command takes them.

    Returns:
        Matplotlib figures by name.

    Examples:
        >>> results = bj.run_cdm(["wmv"], expert_model="oracle", deltas=[0, 1], steps=20, seeds=2)
        >>> figure = bj.plot(results)["reward_by_bias"]
        >>> type(figure).__name__
        'Figure'
    """
    settings = PlotSettings.parse(keys)
    return _figures(_by_experiment(results, settings), settings.ylim)


def _figures(groups: Groups, ylim: tuple[float, float] | None) -> dict[str, Figure]:
    figures: dict[str, Figure] = {}
    for experiment, (jobs, view) in groups.items():
        panels, columns = panels_of(jobs)
        for name, (draw, shown, metric) in _drawings(experiment, panels, view).items():
            titles = list(shown)
            across = columns if len(shown) == len(panels) else None
            name = f"{experiment}_{name}" if name in figures else name
            for page, first in enumerate(range(0, len(titles), MOST_PANELS), 1):
                part = {title: shown[title] for title in titles[first : first + MOST_PANELS]}
                figure = draw(part, across, view)
                if ylim and metric == view.metric:
                    _set_range(figure, *ylim)
                figures[f"{name}_{page}" if len(titles) > MOST_PANELS else name] = figure
    if not all(moment_names(job) for jobs, _ in groups.values() for job in jobs):
        reason = f"to draw a selection of seeds over time, {KEEP_CURVES}"
        if not figures:
            raise InputError(reason)
        log.warning("Figures over time are left out: %s", reason)
    find_fonts(figures.values())
    return figures


def latex_table(results: Results, **keys: Any) -> str:
    r"""The summary as a [LaTeX table](figures.md#the-latex-table), with the best in bold.

    Args:
        results: A dataset or a list of them; each may be a [selection](sweeps.md#selections).
        **keys: `metric`, `learners` and `band`, as `plot` takes them.

    Examples:
        >>> keys = {"expert_model": "oracle", "deltas": [0], "steps": 20, "seeds": 2}
        >>> table = bj.latex_table(bj.run_cdm(["wmv", "exp4p"], **keys))
        >>> table.splitlines()[5].startswith(r"wmv & {\boldmath$1")
        True
    """
    return _tables(_by_experiment(results, PlotSettings.parse(keys)))


def _tables(groups: Groups) -> str:
    return "\n".join(paper_table(*group) for group in groups.values())


def job_figures(results: xr.Dataset) -> dict[str, Figure]:
    """The few figures that every job saves, the main one as "figure"."""
    experiment, view = results.attrs["experiment"], View(labels=labels_of([results]))
    drawings = list(_drawings(experiment, panels_of([results])[0], view).items())
    others = [x for x in drawings[1:] if x[0] in experiments.named(experiment).figures]
    figures = {
        name: draw(dict(list(shown.items())[:MOST_PANELS]), None, view)
        for name, (draw, shown, _) in [*(("figure", main) for _, main in drawings[:1]), *others]
    }
    find_fonts(figures.values())
    return figures


def plot_folder(folder: str | PathLike[str], **keys: Any) -> list[Path]:
    """Save the figures and one merged summary of everything under `folder`."""
    jobs, path = load_sweep(folder), Path(folder)
    target = (path.parent if path.is_file() else path) / "figures"
    settings = PlotSettings.parse(keys)
    groups = _by_experiment(jobs, settings)
    figures, summaries = (
        _figures(groups, settings.ylim),
        [target / "summary.csv", target / "summary.tex"],
    )
    names = [f"{name}.{x}" for name in figures for x in FORMATS]
    claim(target, [*names, *(x.name for x in summaries)])
    written = [file for name, figure in figures.items() for file in save(figure, target / name)]
    jobs = with_learners_joined(jobs)
    write_csv(
        summaries[0],
        pd.concat(map(summarize, jobs, distinctions(jobs), strict=True), ignore_index=True),
    )
    write_report(summaries[1], _tables(groups).encode())
    return [*written, *summaries]


def _by_experiment(results: Results, keys: PlotSettings) -> Groups:
    """The jobs that have the chosen metric and learners, with those learners alone."""
    jobs = [as_selected(job) for job in ([results] if isinstance(results, xr.Dataset) else results)]
    if not all("learner" in job.dims for job in jobs):
        raise InputError("figures name their learners: select them without drop=True")
    if keys.metric:
        require_known("metric", keys.metric, dict.fromkeys(x for job in jobs for x in metrics(job)))
        jobs = [job for job in jobs if keys.metric in metrics(job)]
    labels = labels_of(jobs)
    names = {x: {x, x.rpartition("[")[0] or x} for x in labels}
    for name in keys.learners or ():
        require_known("entry of learners", name, sorted(set().union(*names.values())))
    chosen = dict.fromkeys(
        x for name in keys.learners or labels for x in labels if name in names[x]
    )
    groups: Groups = {}
    for job in with_learners_joined(jobs):
        if own := [x for x in chosen if x in job.learner]:
            view = View(keys.metric or metrics(job)[0], keys.band, labels)
            groups.setdefault(job.attrs["experiment"], ([], view))[0].append(job.sel(learner=own))
    return groups


def _set_range(figure: Figure, low: float, high: float) -> None:
    for axes in figure.axes:
        if low <= 0:
            axes.set_yscale("linear")
        axes.set_ylim(low, high)


def _drawings(experiment: str, panels: Panels, view: View) -> Drawings:
    drawings = experiments.named(experiment).drawings(panels, view)
    return {name: drawing for name, drawing in drawings.items() if drawing.panels}
