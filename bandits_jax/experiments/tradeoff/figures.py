"""Figures of the reward-and-error experiment."""

import functools
import textwrap
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bandits_jax.allocation.solver import optimal_allocations
from bandits_jax.experiments.tradeoff.planning import UNIFORM, candidates, plan_table
from bandits_jax.figures.colours import GREY, PALETTE
from bandits_jax.figures.curves import Panels, draw_learners
from bandits_jax.figures.panels import having, split
from bandits_jax.figures.scores import score_drawings
from bandits_jax.figures.style import add_legend, line_with_band, panel_grid, plain, styled
from bandits_jax.figures.view import USUAL, Drawing, Drawings, View
from bandits_jax.results.digits import as_setting, reach_of
from bandits_jax.results.identity import config_of
from bandits_jax.results.moments import mean_and_std, moment_names

ARMS_SHOWN = 6
CROWDED = 0.03
"""Points of the plan that are this near, as a share of its range, get one label."""
CURVES = {
    "rescaled_regret": "Rescaled regret √n·R",
    "regret": "Regret R",
    "reward": "Average reward ρ",
    "error": "Estimation error ε",
}


def drawings(panels: Panels, view: View) -> Drawings:
    curves = having(moment_names, split(panels, "w"))
    whole = having(_has_every_arm, panels)

    def of_curve(name: str) -> Drawing:
        return Drawing(functools.partial(over_time, name=name), curves, name)

    chosen = [view.metric] if view.metric in CURVES.keys() - {"rescaled_regret"} else []
    return (
        {
            "rescaled_regret": of_curve("rescaled_regret"),
            "allocation": Drawing(allocation_over_time, having(lambda x: "arm" in x.dims, curves)),
            "frontier": Drawing(frontier, having(lambda x: x.sizes.get("w", 1) > 1, whole)),
            "plan": Drawing(plan, having(lambda x: "power" in x, whole)),
        }
        | {f"{name}_over_time": of_curve(str(name)) for name in chosen}
        | score_drawings(panels, view, ["w"])
    )


def _has_every_arm(results: xr.Dataset) -> bool:
    """Every arm is pulled twice, so the shares of a selection of arms fall short of 1."""
    if "arm" not in results.dims:
        return False
    missing = 1 - results.allocation.astype(float).sum("arm").mean()
    return bool(missing < 1.5 / config_of(results)["steps"])


@styled
def over_time(
    panels: Panels,
    columns: int | None = None,
    view: View = USUAL,
    name: str = "rescaled_regret",
    log: bool = True,
) -> Figure:
    """A measure against the number of steps; each panel is at one w."""
    view = view.usually("sem")
    figure, cells = panel_grid(panels, columns, "Steps n", CURVES[name], share=False)
    for axes, results in cells:
        draw_learners(axes, results, f"{name}_curve", "step", view)
        positive = name != "reward" and (results[f"{name}_curve_mean"].values > 0).all()
        axes.set_yscale("log" if log and positive else "linear")
    return add_legend(figure, view.band_label)


@styled
def allocation_over_time(panels: Panels, columns: int | None = None, view: View = USUAL) -> Figure:
    """The first learner's shares of the pulls, for the arms that deserve the most."""
    titled = {
        f"{x.learner.values[0]}, {title}".rstrip(", "): x.isel(learner=0)
        for title, x in panels.items()
    }
    figure, cells = panel_grid(titled, columns, "Steps n", "Share of the pulls")
    view = view.usually("std")
    colours: dict[str, str] = {}
    for axes, results in cells:
        mean, std = mean_and_std(results, "allocation_curve")
        reach = reach_of(std, results.sizes["seed"], view.band)
        for index in np.sort(np.argsort(-results.optimal_allocation.values)[:ARMS_SHOWN]):
            arm, name = results.isel(arm=index), f"arm {results.arm.values[index]}"
            colour = colours.setdefault(name, PALETTE[len(colours) % len(PALETTE)])
            line_with_band(
                axes, arm.step, mean.isel(arm=index), reach.isel(arm=index), name, color=colour
            )
            axes.plot(arm.step, arm.estimated_allocation_curve_mean, color=colour, linestyle="--")
            axes.axhline(float(arm.optimal_allocation), color=colour, linestyle=":", linewidth=1)
        for style, meaning in (("-", "realised"), ("--", "estimated optimum"), (":", "optimum")):
            axes.plot([], [], color=GREY, linestyle=style, label=meaning)
        axes.set_yscale("log")
    least = 0.1 / max(float(x.step[-1]) for x in panels.values())
    for axes in figure.axes:  # only now, because a limit stops the shared axis from growing
        axes.set_ylim(bottom=max(axes.get_ylim()[0], least))
    return add_legend(figure, view.band_label)


@styled
def frontier(
    panels: Panels, columns: int | None = None, view: View = USUAL, steps: tuple[int, ...] = ()
) -> Figure:
    """Reward against error as w varies, at the end or at `steps`, beside the optimal frontier."""
    figure, cells = panel_grid(panels, columns, "Estimation error ε", "Average reward ρ", False)
    for axes, results in cells:
        results, labels = results.sortby("w"), results.learner.values.tolist()
        axes.plot(
            *_optimal_frontier(results), color="black", linewidth=1, label="optimal allocation"
        )
        for label in labels:
            own = results.sel(learner=label)
            for index, step in enumerate(steps or (None,)):
                style = view.look(label, labels)
                style["color"] = PALETTE[index] if steps else style["color"]
                name = plain(label) + f", n={step}" * bool(steps)
                x, y = (
                    own[f"{x}_curve_mean"].sel(step=step) if steps else mean_and_std(own, x)[0]
                    for x in ("error", "reward")
                )
                axes.plot(x, y, marker="o", markersize=3, label=name, **style)
    return add_legend(figure)


def _optimal_frontier(results: xr.Dataset) -> tuple[np.ndarray, np.ndarray]:
    """Its error and reward, also between the simulated w, where a chord would lie too low."""
    means, stds = results.true_mean.values, results.true_std.values
    ends = results.w.where(results.w < 1)
    weights = np.linspace(float(ends.min()), float(ends.max()), 200)
    gaps = means - means.max()
    shares = np.asarray(optimal_allocations(gaps, stds, weights, 0.0), float)
    error = (stds / np.sqrt(np.where(stds > 0, shares, 1))).mean(1)
    return error, means.max() + shares @ gaps


@styled
def plan(panels: Panels, columns: int | None, view: View) -> Figure:
    """For each w, the reward given up against error and power, beside the uniform design."""
    figure = Figure((8.4, 3.3 * len(panels) + 0.6), layout="constrained")
    grid = figure.subplots(len(panels), 2, squeeze=False)
    for (left, right), (title, results) in zip(grid, panels.items(), strict=True):
        table, labels = plan_table(results), candidates(results)
        left.set_title(textwrap.fill(plain(title), 46), loc="left")
        power = f"Power against arm {plain(results.attrs['control'])}"
        for axes, name, meaning in ((left, "error", "Estimation error ε"), (right, "power", power)):
            axes.set(xlabel="Reward given up per participant", ylabel=meaning)
            axes.margins(0.12)
            axes.locator_params(axis="x", nbins=6)
            for label in labels:
                rows = table[table.learner == label]
                _draw_plan(axes, rows, name, view.look(label, labels))
            for index, label in enumerate(x for x in labels if x != UNIFORM):
                rows, colour = table[table.learner == label], view.look(label, labels)["color"]
                _label_weights(axes, rows, name, colour, 1 if index % 2 else -1)
    return add_legend(figure, "numbers: w; bars: 95% intervals")


def _draw_plan(axes: Axes, rows: pd.DataFrame, name: str, style: dict[str, Any]) -> None:
    label = rows.learner.iloc[0]
    rows = (rows[:1] if label == UNIFORM else rows).dropna(subset=name)
    x, y = rows.reward_given_up, rows[name]
    across, up = (abs(rows[[f"{v.name}_low", f"{v.name}_high"]].T - v).to_numpy() for v in (x, y))
    style |= {"marker": "s", "ms": 6} if label == UNIFORM else {"marker": "o", "ms": 3}
    if len(rows):
        axes.errorbar(x, y, up, across, label=plain(label), elinewidth=0.7, **style)


def _label_weights(axes: Axes, rows: pd.DataFrame, name: str, colour: str, side: int) -> None:
    """Neighbouring learners label their points on opposite sides."""
    near = CROWDED * np.ptp([axes.get_xlim(), axes.get_ylim()], axis=1)
    spots: list[tuple[np.ndarray, list[str]]] = []
    for w, *point in rows[["w", "reward_given_up", name]].to_numpy().tolist():
        if not spots or (abs(spots[-1][0] - point) > near).any():
            spots.append((np.array(point), []))
        spots[-1][1].append(as_setting(w))
    place: dict[str, Any] = {
        "ha": "left" if side > 0 else "right",
        "va": "bottom" if side > 0 else "top",
    }
    text: dict[str, Any] = {"fontsize": 7, "color": colour, "textcoords": "offset points"}
    text["bbox"] = {"facecolor": "white", "alpha": 0.7, "linewidth": 0, "pad": 0.5}
    for (x, y), weights in spots:
        label = ", ".join(weights) if len(weights) < 3 else f"{weights[0]} to {weights[-1]}"
        axes.annotate(label, (x, y), (4 * side, 4 * side), **text | place)
