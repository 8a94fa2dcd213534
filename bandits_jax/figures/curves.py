"""Drawing every learner's mean, with its band, on one panel."""

from collections.abc import Mapping

import xarray as xr
from matplotlib.axes import Axes

from bandits_jax.figures.style import line_with_band, look
from bandits_jax.results.moments import COUNT, mean_and_std

Panels = Mapping[str, xr.Dataset]
"""Results by the title of their panel."""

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


def smoothed(results: xr.Dataset, points: int = 100) -> xr.Dataset:
    """Curves averaged down to about `points`. Bands keep the width of an unaveraged point."""
    window = results.sizes["step"] // points
    if window < 2:
        return results
    curves = results[[name for name in results if "step" in results[name].dims]]
    averaged = curves.coarsen(step=window, boundary="pad", coord_func="max").mean()
    return results.drop_dims("step").merge(averaged, compat="override")
