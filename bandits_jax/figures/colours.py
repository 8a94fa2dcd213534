"""A colour of its own for every learner, from palettes that suit colour-blind readers."""

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.colors import to_hex, to_rgb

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
SPARE_COLOURS = (*PALETTE, PURPLE, "#8C510A", "#117733", "#CC6677", "#9467FF", "#004D40")
USUAL_COLOURS = {
    "wmv": ORANGE,
    "meta_mab": GREEN,
    "exp4p": PINK,
    "meta_cmab": BLUE,
    "pooled_cmab": RED,
    "pooled_balance": RED,
    "forcing_balance": BLUE,
    "no_tracking": SKY,
    "gafs_max": GREEN,
    "ucb": INDIGO,
    "uniform": GREY,
    "naive_ucb": ORANGE,
    "naive_lcb": PINK,
}
YARDSTICKS = {
    "linear_oracle": ("black", "-."),
    "best_expert": ("black", "--"),
    "best_constant_arm": (GREY, ":"),
    "worst_expert": ("black", ":"),
    "random": (GREY, "-."),
    "region_oracle": (GREY, "--"),
}
"""Rows that are told more than a learner is, or that do not learn."""
DASHES = ("-", "--", "-.", ":")
TOLD_APART = 8
"""Beyond this many colours, dashes help."""


def look(label: str, labels: Sequence[str] = ()) -> dict[str, Any]:
    """The line of `label`, among all the `labels` of a figure."""
    if label in YARDSTICKS:
        colour, dashes = YARDSTICKS[label]
        return {"color": colour, "linestyle": dashes, "linewidth": 1.0}
    colours = _colours(tuple(x for x in dict.fromkeys([*labels, label]) if x not in YARDSTICKS))
    dashes = DASHES[list(colours).index(label) // TOLD_APART % len(DASHES)]
    return {"color": colours[label], "linestyle": dashes, "linewidth": 1.5}


@functools.cache
def _colours(labels: tuple[str, ...]) -> dict[str, str]:
    """The usual ones first. Each other label takes the colour that is least like those in use."""
    colours = {label: USUAL_COLOURS[label] for label in labels if label in USUAL_COLOURS}
    owners = {colour: label for label, colour in reversed(colours.items())}
    colours = {label: colour for label, colour in colours.items() if owners[colour] == label}
    mixed = [to_hex((r, g, b)) for r, g, b in itertools.product(np.linspace(0, 0.8, 9), repeat=3)]
    for label in (x for x in labels if x not in owners.values()):
        spare = [x for x in SPARE_COLOURS if x not in colours.values()] or mixed
        used = np.array([to_rgb(x) for x in ("black", GREY, *colours.values())])
        gaps = np.linalg.norm(np.array([to_rgb(x) for x in spare])[:, None] - used, axis=-1)
        colours[label] = spare[gaps.min(1).argmax()]
    return colours
