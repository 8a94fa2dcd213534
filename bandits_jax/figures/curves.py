"""Drawing every learner's mean, with its band, on one panel."""

from collections.abc import Mapping

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bandits_jax.figures.colours import YARDSTICKS
from bandits_jax.figures.style import add_legend, line_with_band, panel_grid, styled
from bandits_jax.figures.view import Drawing, View
from bandits_jax.results.digits import reach_of
from bandits_jax.results.moments import MEAN, mean_and_std
from bandits_jax.results.windows import windows

Panels = Mapping[str, xr.Dataset]
"""Results by the title of their panel."""

REGRET = "regret_curve"
NO_BAND = "no band where the smoothed spread was not saved"


def draw_learners(axes: Axes, results: xr.Dataset, name: str, along: str, view: View) -> None:
    mean, std = mean_and_std(results, name)
    _draw(axes, mean, reach_of(std, results.sizes["seed"], view.band), along, view)


def draw_over_time(axes: Axes, results: xr.Dataset, name: str, view: View) -> str:
    """Draw a noisy curve in windows that widen with time, and return the label of its band."""
    steps = results.step.values
    widths = np.diff(steps, prepend=0)
    widths[0] = widths[:2].min() if len(steps) > 2 else widths[0]  # a selection may start late
    spans = windows(len(steps))

    def smoothed(values: xr.DataArray) -> xr.DataArray:
        values = values.astype(float)
        return xr.concat([values.isel(step=x).mean("step", skipna=False) for x in spans], "window")

    mean, ends = smoothed(results[name + MEAN]), [steps[span][-1] for span in spans]
    band = view.band_label
    if name in results:
        std = mean_and_std(smoothed(results[name]).to_dataset(), name)[1]
    elif len(spans) == len(steps):
        std = smoothed(mean_and_std(results, name)[1])
    elif f"{name}_smoothed{MEAN}" in results and np.array_equal(results.window, ends):
        std = mean_and_std(results, f"{name}_smoothed")[1]
    else:
        std, band = mean * np.nan, band and NO_BAND
    middles = {"window": [(steps - (widths - 1) / 2)[span].mean() for span in spans]}
    reach = reach_of(std.assign_coords(middles), results.sizes["seed"], view.band)
    _draw(axes, mean.assign_coords(middles), reach, "window", view)
    return band


def regret_drawing(panels: Panels, xlabel: str) -> Drawing:
    """Cumulative regret against the best arm of every step, for the results that hold it."""

    @styled
    def draw(panels: Panels, columns: int | None, view: View) -> Figure:
        figure, cells = panel_grid(panels, columns, xlabel, "Cumulative regret")
        for axes, results in cells:
            draw_learners(axes, results, REGRET, "window", view.usually("sem"))
        return add_legend(figure, view.usually("sem").band_label)

    return Drawing(draw, {title: x for title, x in panels.items() if REGRET + MEAN in x}, "regret")


def _draw(axes: Axes, mean: xr.DataArray, reach: xr.DataArray, along: str, view: View) -> None:
    labels = mean.learner.values.tolist()
    for label in labels:
        own, width = mean.sel(learner=label).sortby(along), reach.sel(learner=label).sortby(along)
        width = width * (label not in YARDSTICKS)
        line_with_band(axes, own[along], own, width, label, **view.look(label, labels))
