"""Which figures an experiment has, with a panel for each combination of the swept settings."""

import itertools
import json
import logging
import textwrap
from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from bandits_jax.errors import InputError
from bandits_jax.figures import cdm, replay, tradeoff
from bandits_jax.figures.curves import Panels
from bandits_jax.figures.style import FORMATS, save
from bandits_jax.results.identity import (
    config_of,
    differing_keys,
    differing_learners,
    fingerprints_of,
)
from bandits_jax.results.loading import load_sweep
from bandits_jax.results.moments import moment_names
from bandits_jax.results.ownership import claim, write_csv
from bandits_jax.results.selection import KEEP_CURVES, as_selected
from bandits_jax.results.statistics import VOTE, summarize, weighing_learners

log = logging.getLogger(__name__)

MOST_PANELS = 12
MOST_COLUMNS = 4


def plot(results: xr.Dataset | Sequence[xr.Dataset]) -> dict[str, Figure]:
    """The figures of one job's results, or of several jobs side by side, by name."""
    jobs = [as_selected(job) for job in ([results] if isinstance(results, xr.Dataset) else results)]
    if not all("learner" in job.dims for job in jobs):
        raise InputError("figures name their learners: select them without drop=True")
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
    if not all(map(moment_names, jobs)):
        reason = f"to draw a selection of seeds over time, {KEEP_CURVES}"
        if not figures:
            raise InputError(reason)
        log.warning("Figures over time are left out: %s", reason)
    return figures


def job_figures(results: xr.Dataset) -> dict[str, Figure]:
    """The few figures that every job saves, the main one as "figure"."""
    experiment = results.attrs["experiment"]
    drawings = list(_drawings(experiment, _panels([results])[0]).items())
    others = drawings[1:] if experiment == "replay" else []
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
    tables = map(summarize, jobs, _differences(jobs))
    write_csv(target / "summary.csv", pd.concat(tables, ignore_index=True))
    return [*written, target / "summary.csv"]


def _drawings(experiment: str, panels: Panels) -> dict[str, tuple[Any, Panels]]:
    """Each figure's function and panels, the main figure first."""

    def having(holds: Callable[[xr.Dataset], Any], among: Panels) -> Panels:
        return {title: results for title, results in among.items() if holds(results)}

    drawings: dict[str, tuple[Any, Panels]]
    if experiment == "cdm":
        panels = _split(panels, "confidence_noise")
        over_time = {"reward_over_time": (cdm.reward_over_time, having(moment_names, panels))}
        biased = having(lambda x: "delta" in x.dims, panels)
        by_bias = {"reward_by_bias": (cdm.reward_by_bias, biased)}
        several = any(x.sizes["delta"] > 1 for x in biased.values())
        drawings = by_bias | over_time if several else over_time | by_bias
    elif experiment == "tradeoff":
        curves = having(moment_names, _split(panels, "w"))
        drawings = {
            "rescaled_regret": (tradeoff.regret_over_time, curves),
            "allocation": (tradeoff.allocation_over_time, curves),
            "frontier": (tradeoff.frontier, having(lambda x: x.sizes.get("w", 1) > 1, panels)),
        }
    else:
        drawings = {
            "learning_curves": (replay.learning_curves, having(moment_names, panels)),
            "gains": (replay.gains, having(lambda x: (x.learner != VOTE).any(), panels)),
            "expert_weights": (replay.expert_weights, having(weighing_learners, panels)),
        }
    return {name: drawing for name, drawing in drawings.items() if drawing[1]}


def _differences(jobs: Sequence[xr.Dataset]) -> list[dict[str, Any]]:
    """The settings that tell each job from the others; data goes by its path."""
    configs = [config_of(job) for job in jobs]
    keys = [
        key
        for key in differing_keys(configs)
        if not key.startswith("learners.") or all(key in config for config in configs)
    ]
    paths = [json.loads(job.attrs["run"]) for job in jobs]
    found = [{k: run.get(k, c.get(k)) for k in keys} for c, run in zip(configs, paths, strict=True)]
    edited = [
        name
        for first, second in itertools.combinations(range(len(jobs)), 2)
        if configs[first] == configs[second]
        for name in differing_learners(fingerprints_of(jobs[first]), fingerprints_of(jobs[second]))
    ]
    for settings, job in zip(found, jobs, strict=True):
        digests = {name: next(iter(x.traces.values())) for name, x in fingerprints_of(job).items()}
        settings |= {f"learners.{name}.code": digests.get(name, "")[:6] for name in edited}
    return found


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
        if "planned_seeds" in job.attrs:
            parts.append(f"{job.sizes['seed']} of {job.attrs['planned_seeds']} seeds")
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
