"""A panel for each combination of the settings that tell jobs apart."""

import textwrap
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import xarray as xr

from bandits_jax.figures.colours import YARDSTICKS
from bandits_jax.figures.curves import Panels
from bandits_jax.results.digits import as_setting
from bandits_jax.results.distinctions import ABSENT, distinctions
from bandits_jax.results.identity import config_of

MOST_COLUMNS = 4


def having(holds: Callable[[xr.Dataset], Any], among: Panels) -> Panels:
    return {title: results for title, results in among.items() if holds(results)}


def panels_of(jobs: Sequence[xr.Dataset]) -> tuple[Panels, int | None]:
    """Titled panels in the order of their settings, with a row for each value of the first."""

    def order(pair: tuple[dict[str, Any], xr.Dataset]) -> list[tuple[float, str]]:
        values = ["" if x is ABSENT else x for x in pair[0].values()]
        return [(x, "") if isinstance(x, int | float) else (0, str(x)) for x in values]

    panels: dict[str, xr.Dataset] = {}
    pairs = sorted(zip(distinctions(jobs), jobs, strict=True), key=order)
    for settings, job in pairs:
        name = config_of(job).get("title")
        parts = [
            f"{key}={textwrap.shorten(str(value), 60, placeholder='…')}"
            for key, value in settings.items()
            if value is not ABSENT and key != "title" and not (name and key in ("means", "stds"))
        ]
        if "planned_seeds" in job.attrs:
            parts.append(f"{job.sizes['seed']} of {job.attrs['planned_seeds']} seeds")
        title = ", ".join([name, *parts] if name else parts)
        panels[f"{title} ({len(panels) + 1})" if title in panels else title] = job
    rows = len({str(next(iter(settings.values()), None)) for settings, _ in pairs})
    columns, ragged = divmod(len(pairs), rows)
    return panels, columns if 1 < columns <= MOST_COLUMNS and not ragged else None


def labels_of(jobs: Iterable[xr.Dataset]) -> tuple[str, ...]:
    labels = dict.fromkeys(str(x) for job in jobs for x in job.learner.values)
    return tuple(sorted(labels, key=YARDSTICKS.__contains__))


def split(panels: Panels, dim: str, few: bool = False) -> Panels:
    """A panel for each value along `dim`, or for a `few` of them, where results have it."""
    parts = {}
    for title, results in panels.items():
        if dim not in results.dims:
            parts[title] = results
            continue
        for value in ends_and_middle(results[dim].values) if few else results[dim].values:
            parts[f"{title}, {dim}={as_setting(value)}".lstrip(", ")] = results.sel({dim: value})
    return parts


def ends_and_middle(values: Any) -> np.ndarray:
    values = np.unique(values)
    return np.unique(values[[0, len(values) // 2, -1]])
