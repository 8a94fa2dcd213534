"""Figures of the collective decision-making experiment."""

import functools
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from bandits_jax.experiments.cdm.crossover import CROSSOVER, crossover_step, has_every_step
from bandits_jax.figures.colours import GREY, RED, YARDSTICKS
from bandits_jax.figures.curves import Panels, draw_learners, draw_over_time, regret_drawing
from bandits_jax.figures.panels import having, split
from bandits_jax.figures.scores import score_drawings
from bandits_jax.figures.style import add_legend, panel_grid, styled
from bandits_jax.figures.view import USUAL, Drawing, Drawings, View, axis_label
from bandits_jax.results.identity import config_of
from bandits_jax.results.layout import layout_of
from bandits_jax.results.moments import moment_names
from bandits_jax.worlds.correlated import Correlated
from bandits_jax.worlds.localized import Localized

BIAS = "Bias Δ (distance from the true bandit)"
HEADLINE = "scaled_reward"


def drawings(panels: Panels, view: View) -> Drawings:
    """The metric against Δ and whatever else was swept; reward and regret over time."""
    metric = view.metric or HEADLINE
    axes = dict.fromkeys(axis for x in panels.values() for axis in layout_of(x).cases)
    others = [axis for axis in axes if axis != "delta"]
    apart = functools.reduce(split, others, panels)
    over_time = {
        "reward_over_time": Drawing(reward_over_time, having(moment_names, apart), HEADLINE),
        "regret_over_time": regret_drawing(split(apart, "delta", few=True), "Step"),
    }
    if all(_is_in(x, Localized) for x in panels.values()):
        over_time = dict(reversed(over_time.items()))  # what finding the regions has cost
    over_time["weight_by_expert"] = Drawing(weight_by_expert, having(_weighs_clusters, apart))
    biased = having(lambda x: "delta" in x.dims, apart)
    by_bias = {f"{metric.removeprefix('scaled_')}_by_bias": Drawing(reward_by_bias, biased, metric)}
    scores = score_drawings(panels, view, others)
    if any(x.sizes["delta"] > 1 for x in biased.values()):
        return by_bias | over_time | scores
    return scores | over_time | by_bias


@styled
def reward_by_bias(
    panels: Panels, columns: int | None = None, view: View = USUAL, top_half: Panels | None = None
) -> Figure:
    """The metric against Δ; `top_half` adds each learner's line with the best half alone."""
    metric, view = view.metric or HEADLINE, view.usually("std")
    figure, cells = panel_grid(panels, columns, BIAS, axis_label(metric))
    for title, (axes, results) in zip(panels, cells, strict=True):
        draw_learners(axes, results, metric, "delta", view)
        if top_half:
            means = top_half[title][metric].mean("seed")
            for label in (x for x in means.learner.values if x not in YARDSTICKS):
                style = view.look(label, results.learner.values)
                style["linestyle"] = (0, (3, 1.2))
                axes.plot(
                    means.delta, means.sel(learner=label), label=f"{label}, best half", **style
                )
        axes.set(xlim=(-0.01, 1.01), **({"ylim": (0, 1.02)} if metric == HEADLINE else {}))
    return add_legend(figure, view.band_label)


@styled
def reward_over_time(panels: Panels, columns: int | None = None, view: View = USUAL) -> Figure:
    """Scaled reward per step at the Δ nearest to 1/2, and where meta-CMAB overtakes."""
    titled = _at_one_bias(
        {
            title: x.assign({CROSSOVER: crossover_step(x)})
            if "meta_cmab" in x.learner and "best_expert" in x.learner and has_every_step(x)
            else x
            for title, x in panels.items()
        }
    )
    figure, cells = panel_grid(titled, columns, "Step", "Scaled reward per step")
    bands = []
    for axes, results in cells:
        bands.append(draw_over_time(axes, results, "scaled_reward_curve", view.usually("sem")))
        steps = results[CROSSOVER].to_series() if CROSSOVER in results else {}
        if np.isfinite(step := steps.get("meta_cmab", np.nan)):
            label = "meta_cmab overtakes best_expert"
            axes.axvline(step, color=GREY, linewidth=1, label=label)
    return add_legend(figure, *bands)


@styled
def weight_by_expert(panels: Panels, columns: int | None, view: View) -> Figure:
    """Each expert's share of the final weights, in which a cluster's discount shows."""
    figure, cells = panel_grid(panels, columns, "Expert", "Share of the weight")
    for axes, results in cells:
        weights = results.expert_weight.dropna("learner", how="all")
        shares = weights / abs(weights).sum("expert").clip(1e-30)
        draw_learners(axes, shares.to_dataset(name="share"), "share", "expert", view.usually("sem"))
        axes.locator_params(axis="x", integer=True)
        border = round(results.sizes["expert"] / 4) - 0.5
        axes.axvline(border, color=GREY, linewidth=1, label="border of the two clusters")
    return add_legend(figure, view.usually("sem").band_label)


@styled
def weights_by_reward(results: xr.Dataset, learners: tuple[str, ...]) -> Figure:
    """Each expert's final weight, scaled to sum to 1 in size, against their reward, at one Δ."""
    panels = {label: label for label in learners}
    figure, cells = panel_grid(panels, 2, "Expert's scaled reward", "Share of the weight", False)
    shown = results.isel(seed=slice(100))
    rewards = shown.expert_reward.values
    best = rewards == rewards.max(1, keepdims=True)
    for axes, label in cells:
        weights = shown.expert_weight.sel(learner=label).values
        weights = weights / np.abs(weights).sum(1, keepdims=True)
        dots: dict[str, Any] = {"s": 5, "linewidths": 0, "rasterized": True}
        axes.scatter(rewards[~best], weights[~best], color=GREY, alpha=0.4, label="expert", **dots)
        axes.scatter(rewards[best], weights[best], color=RED, label="best of its run", **dots)
        fit, ends = np.polyfit(rewards.ravel(), weights.ravel(), 1), [rewards.min(), rewards.max()]
        axes.plot(ends, np.polyval(fit, ends), color="black", linewidth=1, label="linear fit")
    return add_legend(figure)


def _is_in(results: xr.Dataset, world: type) -> bool:
    return config_of(results).get("world") == world.__name__


def _weighs_clusters(results: xr.Dataset) -> bool:
    """A selection of experts would have other shares, and another border."""
    if not _is_in(results, Correlated):
        return False
    whole = results.sizes.get("expert") == config_of(results)["experts"]
    return whole and bool(results.expert_weight.notnull().any())


def _at_one_bias(panels: Panels) -> Panels:
    titled = {}
    for title, results in panels.items():
        if "delta" in results.dims:
            results = results.isel(delta=int(abs(results.delta - 0.5).argmin("delta")))
            title = f"{title}, Δ={float(results.delta):.3g}".lstrip(", ")
        titled[title] = results
    return titled
