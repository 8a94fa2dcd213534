"""The one look of every figure: panels, bands, legends and files."""

import io
import math
import string
import textwrap
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from bandits_jax.figures.colours import GREY
from bandits_jax.results.ownership import write_report

FORMATS = ("png", "pdf")
STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#ececec",
    "lines.linewidth": 1.5,
    "legend.frameon": False,
    "pdf.fonttype": 42,
}
styled = mpl.rc_context(STYLE)
"""Decorates a function that draws."""


def plain(text: object) -> str:
    """Text that matplotlib shows as it is, and does not read as mathematics."""
    text = str(text).replace("$", r"\$")
    return f"\N{ZERO WIDTH SPACE}{text}" if text.startswith("_") else text  # or no legend shows it


def panel_grid(
    panels: Mapping[str, Any], columns: int | None, xlabel: str, ylabel: str, share: bool = True
) -> tuple[Figure, Iterator[tuple[Axes, Any]]]:
    """A figure, and each of its lettered panels with the item that belongs there."""
    columns = min(len(panels), columns or (2 if len(panels) == 4 else 3))
    rows = math.ceil(len(panels) / columns)
    size = (5.6, 4.0) if len(panels) == 1 else (3.5 * columns, 2.6 * rows + 0.9)
    figure = Figure(size, layout="constrained")
    grid = figure.subplots(rows, columns, squeeze=False, sharey=share).ravel()
    for index, (axes, title) in enumerate(zip(grid, panels, strict=False)):
        letter = f"{string.ascii_uppercase[index]})  " if len(panels) > 1 else ""
        axes.set_title(textwrap.fill(letter + plain(title), 46), loc="left")
        axes.set(xlabel=xlabel if index + columns >= len(panels) else "")
        axes.set(ylabel="" if index % columns else ylabel)
    for axes in grid[len(panels) :]:
        axes.remove()
    return figure, zip(grid, panels.values(), strict=False)


def line_with_band(axes: Axes, x: Any, mean: Any, reach: Any, label: str, **style: Any) -> None:
    mean, reach, colour = np.asarray(mean), np.asarray(reach), style["color"]
    if len(mean) == 1:
        style["marker"] = "o"
        axes.errorbar(x, mean, reach, label=plain(label), capsize=3, **style)
        return
    axes.plot(x, mean, label=plain(label), **style)
    axes.fill_between(x, mean - reach, mean + reach, color=colour, alpha=0.15, linewidth=0)


def add_legend(figure: Figure, *bands: str) -> Figure:
    """One legend below all panels, with what the bands mean."""
    entries: dict[str, Any] = {}
    for axes in figure.axes:
        entries |= {
            label: handle for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
        }
    for band in filter(None, bands):
        entries[band] = Patch(color=GREY, alpha=0.25 * band.startswith("band"), linewidth=0)
    if not entries:
        return figure
    widths = sorted((0.066 * _length(label) + 0.65 for label in entries), reverse=True)
    columns = max(1, int((np.cumsum(widths) <= figure.get_figwidth()).sum()))
    rows = math.ceil(len(entries) / columns)
    figure.set_figheight(figure.get_figheight() + 0.19 * (rows - 2))
    figure.legend(
        entries.values(), entries, loc="outside lower center", ncols=math.ceil(len(entries) / rows)
    )
    return figure


def _length(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(x) in "WF" else 1 for x in text)


@styled
def save(figure: Figure, stem: Path, formats: Sequence[str] = FORMATS) -> list[Path]:
    paths = [stem.with_name(f"{stem.name}.{suffix}") for suffix in formats]
    for path, suffix in zip(paths, formats, strict=True):
        content = io.BytesIO()
        figure.savefig(content, format=suffix, dpi=150)
        write_report(path, content.getvalue())
    return paths
