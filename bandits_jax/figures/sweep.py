"""Which figures an experiment has, with a panel for each combination of the swept settings."""

import json
import textwrap
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from bandits_jax.figures import cdm, replay, tradeoff
from bandits_jax.figures.curves import Panels
from bandits_jax.figures.style import save
from bandits_jax.results.files import config_of, differing_keys, write_csv
from bandits_jax.results.merge import load_sweep
from bandits_jax.results.statistics import summarize, weighing_learners

MOST_PANELS = 12
MOST_COLUMNS = 4


def plot(results: xr.Dataset | Sequence[xr.Dataset]) -> dict[str, Figure]:
    """The figures of one job's results, or of several jobs side by side, by name."""
    jobs = [results] if isinstance(results, xr.Dataset) else results
    figures = {}
    for experiment in dict.fromkeys(job.attrs["experiment"] for job in jobs):
        panels, columns = _panels([job for job in jobs if job.attrs["experiment"] == experiment])
        for name, (draw, shown) in _drawings(experiment, panels).items():
            titles = list(shown)
            across = columns if len(shown) == len(panels) else None
            for page, first in enumerate(range(0, len(titles), MOST_PANELS), 1):
                part = {title: shown[title] for title in titles[first : first + MOST_PANELS]}
                figures[f"{name}_{page}" if len(titles) > MOST_PANELS else name] = draw(
                    part, across
                )
    return figures


def job_figures(results: xr.Dataset) -> dict[str, Figure]:
    """The few figures that every job saves, the main one as "figure"."""
    experiment = results.attrs["experiment"]
    drawings = list(_drawings(experiment, _panels([results])[0]).items())
    others = drawings[1:] if experiment == "replay" else []
    return {
        name: draw(dict(list(shown.items())[:MOST_PANELS]))
        for name, (draw, shown) in [("figure", drawings[0][1]), *others]
    }


def plot_folder(folder: str | PathLike[str]) -> list[Path]:
    """Save the figures and one merged summary of everything under `folder`."""
    jobs, path = load_sweep(folder), Path(folder)
    target = (path.parent if path.is_file() else path) / "figures"
    written = [file for name, figure in plot(jobs).items() for file in save(figure, target / name)]
    tables = map(summarize, jobs, _differences(jobs))
    write_csv(target / "summary.csv", pd.concat(tables, ignore_index=True))
    return [*written, target / "summary.csv"]


def _drawings(experiment: str, panels: Panels) -> dict[str, tuple[Any, Panels]]:
    """Each figure's function and panels, the main figure first."""
    if experiment == "cdm":
        panels = _split(panels, "confidence_noise")
        over_time = {"reward_over_time": (cdm.reward_over_time, panels)}
        by_bias = {"reward_by_bias": (cdm.reward_by_bias, panels)}
        several = any(x.sizes["delta"] > 1 for x in panels.values())
        return by_bias | over_time if several else over_time | by_bias
    if experiment == "tradeoff":
        return {
            "rescaled_regret": (tradeoff.regret_over_time, _split(panels, "w")),
            "allocation": (tradeoff.allocation_over_time, _split(panels, "w")),
            "frontier": (tradeoff.frontier, {k: x for k, x in panels.items() if x.sizes["w"] > 1}),
        }
    weighed = {title: x for title, x in panels.items() if weighing_learners(x)}
    drawings = {
        "learning_curves": (replay.learning_curves, panels),
        "gains": (replay.gains, panels),
    }
    return drawings | ({"expert_weights": (replay.expert_weights, weighed)} if weighed else {})


def _differences(jobs: Sequence[xr.Dataset]) -> list[dict[str, Any]]:
    """The settings that tell each job from the others; data goes by its path."""
    configs = [config_of(job) for job in jobs]
    keys = [
        key
        for key in differing_keys(configs)
        if not key.startswith("learners.") or all(key in config for config in configs)
    ]
    paths = [json.loads(job.attrs["run"]) for job in jobs]
    return [{k: run.get(k, c.get(k)) for k in keys} for c, run in zip(configs, paths, strict=True)]


def _panels(jobs: Sequence[xr.Dataset]) -> tuple[Panels, int | None]:
    """Titled panels in the order of their settings, with a row for each value of the first."""

    def order(pair: tuple[dict[str, Any], xr.Dataset]) -> list[tuple[float, str]]:
        return [(x, "") if isinstance(x, int | float) else (0, str(x)) for x in pair[0].values()]

    panels: dict[str, xr.Dataset] = {}
    pairs = sorted(zip(_differences(jobs), jobs, strict=True), key=order)
    for settings, job in pairs:
        name = config_of(job).get("title")
        parts = [
            f"{key}={textwrap.shorten(str(value), 60, placeholder='…')}"
            for key, value in settings.items()
            if key != "title" and not (name and key in ("means", "stds"))
        ]
        title = ", ".join([name, *parts] if name else parts)
        panels[f"{title} ({len(panels) + 1})" if title in panels else title] = job
    rows = len({str(next(iter(settings.values()), None)) for settings, _ in pairs})
    columns, ragged = divmod(len(pairs), rows)
    return panels, columns if 1 < columns <= MOST_COLUMNS and not ragged else None


def _split(panels: Panels, dim: str) -> Panels:
    """A panel for each value along `dim`, where results have it."""
    split = {}
    for title, results in panels.items():
        if dim not in results.dims:
            split[title] = results
        for value in results[dim].values if dim in results.dims else ():
            split[f"{title}, {dim}={value:g}".lstrip(", ")] = results.sel({dim: value})
    return split
