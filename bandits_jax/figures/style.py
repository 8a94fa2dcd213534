"""The one look of every figure: colours that suit colour-blind readers, panels, bands, files."""

import io
import math
import string
import textwrap
import zlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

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

# From the palettes of Okabe and Ito, and of Paul Tol.
BLUE, ORANGE, GREEN, RED, PINK, SKY = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#D55E00",
    "#CC79A7",
    "#56B4E9",
)
INDIGO, OLIVE, WINE, TEAL, PURPLE, GREY = (
    "#332288",
    "#999933",
    "#882255",
    "#44AA99",
    "#AA4499",
    "#777777",
)
PALETTE = (BLUE, ORANGE, GREEN, RED, PINK, SKY, INDIGO, OLIVE, WINE, TEAL)
LOOKS: dict[str, tuple[str, Any]] = {
    "wmv": (ORANGE, "-"),
    "meta_mab": (GREEN, "-"),
    "exp4p": (PINK, "-"),
    "meta_cmab": (BLUE, "-"),
    "pooled_cmab": (RED, "-"),
    "exp4ix": (OLIVE, "-"),
    "meta_mab_inverted": (GREEN, "--"),
    "exp4ix_inverted": (OLIVE, "--"),
    "lin_ts": (SKY, "-"),
    "square_cb": (INDIGO, "-"),
    "square_cb_logistic": (INDIGO, "--"),
    "square_cb_neural": (INDIGO, "-."),
    "forgetting_cmab": (BLUE, "--"),
    "discounted_ts": (GREEN, "-."),
    "exp4s": (PINK, "--"),
    "corral": (OLIVE, "-."),
    "corval": (SKY, "--"),
    "falcon": (INDIGO, ":"),
    "online_cover": (TEAL, ":"),
    "sup_lin_ucb": (SKY, "-."),
    "expertise_tree": (TEAL, "-"),
    "expertise_tree_incremental": (TEAL, "--"),
    "nearest_cmab": (PINK, "-."),
    "region_oracle": (GREY, "--"),
    "linear_oracle": ("black", "-."),
    "best_expert": ("black", "--"),
    "best_constant_arm": ("black", "--"),
    "worst_expert": ("black", ":"),
    "random": (GREY, "-."),
    "forcing_balance": (BLUE, "-"),
    "no_tracking": (SKY, "-"),
    "gafs_max": (GREEN, "-"),
    "ucb": (RED, "-"),
    "uniform": (GREY, "-"),
    "naive_ucb": (ORANGE, "-"),
    "naive_lcb": (PINK, "-"),
}
OTHER_COLOURS = (WINE, PURPLE)
DASHES = ("-", "--", ":", "-.", (0, (6, 1, 1, 1, 1, 1)), (0, (8, 3)))


def plain(text: object) -> str:
    """Text that matplotlib shows as it is, and does not read as mathematics."""
    return str(text).replace("$", r"\$")


def look(label: str, labels: Sequence[str] = ()) -> dict[str, Any]:
    """A learner's fixed colour; its hyperparameter variants among `labels` differ by dashes."""
    colour, dashes = _base_look(label)
    if label not in LOOKS:
        alike = [other for other in labels if _base_look(other)[0] == colour] or [label]
        dashes = DASHES[alike.index(label) % len(DASHES)]
    return {"color": colour, "linestyle": dashes, "linewidth": 1.0 if colour == "black" else 1.5}


def _base_look(label: str) -> tuple[str, Any]:
    name = label.split("[")[0]
    return LOOKS.get(name, (OTHER_COLOURS[zlib.crc32(name.encode()) % len(OTHER_COLOURS)], "-"))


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
        axes.errorbar(x, mean, reach, label=plain(label), marker="o", capsize=3, **style)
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
    for band in bands:
        entries[band] = Patch(color=GREY, alpha=0.25 * band.startswith("band"), linewidth=0)
    if not entries:
        return figure
    widths = sorted((0.066 * len(label) + 0.65 for label in entries), reverse=True)
    columns = max(1, int((np.cumsum(widths) <= figure.get_figwidth()).sum()))
    rows = math.ceil(len(entries) / columns)
    figure.set_figheight(figure.get_figheight() + 0.19 * (rows - 2))
    figure.legend(
        entries.values(), entries, loc="outside lower center", ncols=math.ceil(len(entries) / rows)
    )
    return figure


@styled
def save(figure: Figure, stem: Path, formats: Sequence[str] = FORMATS) -> list[Path]:
    paths = [stem.with_name(f"{stem.name}.{suffix}") for suffix in formats]
    for path, suffix in zip(paths, formats, strict=True):
        content = io.BytesIO()
        figure.savefig(content, format=suffix, dpi=150)
        write_report(path, content.getvalue())
    return paths
