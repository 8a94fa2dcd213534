"""Drawing every learner's mean, with its band, on one panel."""

from collections.abc import Mapping

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from bandits_jax.figures.style import line_with_band, look
from bandits_jax.results.moments import COUNT, MEAN, SQUARES, mean_and_std

Panels = Mapping[str, xr.Dataset]
"""Results by the title of their panel."""

WINDOWS = 24
STD_BAND = "band: ±1 std over seeds"
SEM_BAND = "band: ±1 standard error"
UNBANDED = ("random", "best_expert", "worst_expert", "linear_oracle", "best_constant_arm")


def draw_learners(axes: Axes, results: xr.Dataset, name: str, along: str, band: str) -> None:
    mean, reach = mean_and_std(results, name)
    if band == SEM_BAND:
        reach = reach / int(results[COUNT]) ** 0.5
    labels = results.learner.values.tolist()
    for label in labels:
        own, width = mean.sel(learner=label).sortby(along), reach.sel(learner=label).sortby(along)
        width = width * (label not in UNBANDED)
        line_with_band(axes, own[along], own, width, label, **look(label, labels))


def draw_over_time(axes: Axes, results: xr.Dataset, name: str) -> str:
    """Draw a noisy curve in windows that widen with time, and return the label of its band."""
    points = results.sizes["step"]
    edges = np.unique(np.ceil(np.linspace(0, 1, WINDOWS + 1) ** 2 * points).astype(int))
    middles = results.step.values - (np.diff(results.step, prepend=0) - 1) / 2
    index = np.arange(points)[:, None]
    inside = (edges[:-1] <= index) & (index < edges[1:])
    shares = inside / inside.sum(0)
    windows = xr.DataArray(shares, {"window": middles @ shares}, ("step", "window"))
    # Only each seed's own curve gives the spread of a window's mean.
    exact = name in results
    kept = [name] if exact else [name + MEAN, name + SQUARES]
    averaged = xr.Dataset({x: results[x].dot(windows) for x in kept} | {COUNT: results[COUNT]})
    draw_learners(axes, averaged, name, "window", SEM_BAND)
    return SEM_BAND if exact or len(edges) > points else f"{SEM_BAND} before smoothing"
