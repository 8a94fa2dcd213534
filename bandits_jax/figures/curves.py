"""Drawing every learner's mean, with its band, on one panel."""

from collections.abc import Mapping

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from bandits_jax.figures.style import line_with_band, look
from bandits_jax.results.moments import MEAN, mean_and_std
from bandits_jax.results.windows import windows

Panels = Mapping[str, xr.Dataset]
"""Results by the title of their panel."""

STD_BAND = "band: ±1 std over seeds"
SEM_BAND = "band: ±1 standard error"
NO_BAND = "no band where the smoothed spread was not saved"
UNBANDED = ("random", "best_expert", "worst_expert", "linear_oracle", "best_constant_arm")


def draw_learners(axes: Axes, results: xr.Dataset, name: str, along: str, band: str) -> None:
    mean, reach = mean_and_std(results, name)
    if band == SEM_BAND:
        reach = reach / results.sizes["seed"] ** 0.5
    _draw(axes, mean, reach, along)


def draw_over_time(axes: Axes, results: xr.Dataset, name: str) -> str:
    """Draw a noisy curve in windows that widen with time, and return the label of its band."""
    steps = results.step.values
    widths = np.diff(steps, prepend=0)
    widths[0] = widths[:2].min() if len(steps) > 2 else widths[0]  # a selection may start late
    spans = windows(len(steps))

    def smoothed(values: xr.DataArray) -> xr.DataArray:
        values = values.astype(float)
        return xr.concat([values.isel(step=x).mean("step", skipna=False) for x in spans], "window")

    mean, ends = smoothed(results[name + MEAN]), [steps[span][-1] for span in spans]
    band = SEM_BAND
    if name in results:
        std = mean_and_std(smoothed(results[name]).to_dataset(), name)[1]
    elif len(spans) == len(steps):
        std = smoothed(mean_and_std(results, name)[1])
    elif f"{name}_smoothed{MEAN}" in results and np.array_equal(results.window, ends):
        std = mean_and_std(results, f"{name}_smoothed")[1]
    else:
        std, band = mean * np.nan, NO_BAND
    middles = {"window": [(steps - (widths - 1) / 2)[span].mean() for span in spans]}
    sem = std.assign_coords(middles) / results.sizes["seed"] ** 0.5
    _draw(axes, mean.assign_coords(middles), sem, "window")
    return band


def _draw(axes: Axes, mean: xr.DataArray, reach: xr.DataArray, along: str) -> None:
    labels = mean.learner.values.tolist()
    for label in labels:
        own, width = mean.sel(learner=label).sortby(along), reach.sel(learner=label).sortby(along)
        width = width * (label not in UNBANDED)
        line_with_band(axes, own[along], own, width, label, **look(label, labels))
