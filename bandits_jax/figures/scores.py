"""A metric against any number that was swept: a hyperparameter, an axis, or a multirun's key."""

import functools
import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from bandits_jax.figures.colours import YARDSTICKS
from bandits_jax.figures.curves import Panels
from bandits_jax.figures.panels import ends_and_middle
from bandits_jax.figures.style import add_legend, line_with_band, panel_grid, plain, styled
from bandits_jax.figures.view import Drawing, Drawings, View, axis_label
from bandits_jax.results.digits import as_setting, reach_of
from bandits_jax.results.distinctions import distinctions
from bandits_jax.results.layout import coordinate_name, layout_of
from bandits_jax.results.scores import conditions_of, score_table
from bandits_jax.results.statistics import metrics

WIDE = 30
"""Values that span this factor get a logarithmic axis."""
MOST_TICKS = 10


def score_drawings(panels: Panels, view: View, axes: Sequence[str] = ()) -> Drawings:
    """Against each of `axes` that has several values, each hyperparameter and each swept key."""
    jobs = list(panels.values())
    metric, settings = view.metric or metrics(jobs[0])[0], distinctions(jobs)
    cases = dict.fromkeys(axis for job in jobs for axis in layout_of(job).cases)
    several = [x for x in axes if any(job.sizes.get(x, 1) > 1 for job in jobs)]
    listed = [
        {str(name): x.to_series() for name, x in job.coords.items() if x.dims == ("learner",)}
        for job in jobs
    ]
    tuned = list(dict.fromkeys(name for own in listed for name in own if name != "learner"))
    swept = [key for key in settings[0] if all(_is_number(own.get(key)) for own in settings)]
    if not (several or tuned or swept):
        return {}
    table, drawings = score_table(jobs, settings, metric), {}
    conditions = conditions_of(table)
    for key in dict.fromkeys([*several, *tuned, *swept]):
        rows = table.assign(x=table.get(key), line=table.learner)
        if key in tuned:
            values = [listed[job].get(key, {}).get(x, np.nan) for job, x in table.learner.items()]
            rows = rows.assign(x=values, line=[_without(key, x) for x in table.learner])
        others = [x for x in conditions if x != key]
        if parts := _panels(rows, others, [x for x in cases if x in others]):
            name = re.sub(r"[^\w.-]", "_", f"{metric.removeprefix('scaled_')}_by_{key}")
            drawings[name] = Drawing(functools.partial(_against, key, metric), parts, metric)
    return drawings


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _without(key: str, label: str) -> str:
    """The label of a variant, less its value of the hyperparameter `key`."""
    name, _, listed = label.rpartition("[")
    kept = [
        x for x in listed[:-1].split(",") if coordinate_name(f"{name}.{x.partition('=')[0]}") != key
    ]
    return label if not name else f"{name}[{','.join(kept)}]" if kept else name


def _panels(rows: pd.DataFrame, others: list[str], cases: list[str]) -> dict[str, pd.DataFrame]:
    """One for each value of the `others`; of the `cases`, only the ends and the middle."""
    for axis in cases:
        rows = rows[rows[axis].isin(ends_and_middle(rows[axis].dropna())) | rows[axis].isna()]
    groups = rows.groupby(others, dropna=False, sort=False) if others else [((), rows)]
    return {
        ", ".join(
            f"{key}={as_setting(value)}"
            for key, value in zip(others, values, strict=True)
            if pd.notna(value)
        ): part
        for values, part in groups
        if part.x.nunique() > 1
    }


@styled
def _against(
    key: str, metric: str, panels: Mapping[str, pd.DataFrame], columns: int | None, view: View
) -> Figure:
    """Variants join in a line of the first one's colour. Any other learner is a level line."""
    view, every = view.usually("sem"), pd.concat(panels.values())
    firsts = every.groupby("line", sort=False).learner.first()
    figure, cells = panel_grid(panels, columns, plain(key), axis_label(metric))
    for axes, rows in cells:
        values = np.unique(rows.x.dropna())
        for label, own in rows.groupby("line", sort=False):
            own = own.sort_values("x")
            style = view.look(firsts[label], firsts) | {"marker": "o", "markersize": 3}
            if own.x.isna().all():
                own, style["marker"] = own.iloc[[0, 0]].assign(x=values[[0, -1]]), ""
            reach = reach_of(own["std"], own.seeds, view.band) * (label not in YARDSTICKS)
            line_with_band(axes, own.x, own["mean"], reach, label, **style)
        if values[0] > 0 and values[-1] >= WIDE * values[0]:
            axes.set_xscale("log")
        elif len(values) <= MOST_TICKS and np.diff(values).min() > np.ptp(values) / MOST_TICKS / 2:
            axes.set_xticks(values, [f"{x:.4g}" for x in values])
    return add_legend(figure, view.band_label)
