"""Figures of the collective decision-making experiment."""

import functools
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from bandits_jax.experiments.cdm.crossover import CROSSOVER, crossover_step
from bandits_jax.figures.curves import STD_BAND, UNBANDED, Panels, draw_learners, draw_over_time
from bandits_jax.figures.panels import Drawings, having, split
from bandits_jax.figures.style import GREY, RED, add_legend, look, panel_grid, plain, styled
from bandits_jax.results.layout import layout_of
from bandits_jax.results.moments import moment_names

BIAS = "Bias Δ (distance from the true bandit)"


def drawings(panels: Panels) -> Drawings:
    """Reward against Δ, against each field of the world that has several values, and over time."""
    axes = dict.fromkeys(axis for x in panels.values() for axis in layout_of(x).cases)
    others = [axis for axis in axes if axis != "delta"]

    def apart(along: str | None) -> Panels:
        """A panel for each value of the axes other than Δ and `along`."""
        return functools.reduce(split, (axis for axis in others if axis != along), panels)

    def by_field(axis: str) -> tuple[Any, Panels]:
        several = having(lambda x: x.sizes.get(axis, 1) > 1, apart(axis))
        return functools.partial(reward_by_field, axis), several

    over_time = {"reward_over_time": (reward_over_time, having(moment_names, apart(None)))}
    biased = having(lambda x: "delta" in x.dims, apart(None))
    by_bias = {"reward_by_bias": (reward_by_bias, biased)}
    by_fields = {f"reward_by_{x}": by_field(x) for x in others if x != "confidence_noise"}
    if any(x.sizes["delta"] > 1 for x in biased.values()):
        return by_bias | over_time | by_fields
    return by_fields | over_time | by_bias


@styled
def reward_by_bias(
    panels: Panels, columns: int | None = None, top_half: Panels | None = None
) -> Figure:
    """Scaled reward against Δ; `top_half` adds each learner's line with the best half alone."""
    figure, cells = panel_grid(panels, columns, BIAS, "Scaled reward")
    for title, (axes, results) in zip(panels, cells, strict=True):
        draw_learners(axes, results, "scaled_reward", "delta", STD_BAND)
        if top_half:
            means = top_half[title].scaled_reward.mean("seed")
            for label in (x for x in means.learner.values if x not in UNBANDED):
                style = look(label)
                style["linestyle"] = (0, (3, 1.2))
                axes.plot(
                    means.delta, means.sel(learner=label), label=f"{label}, best half", **style
                )
        axes.set(xlim=(-0.01, 1.01), ylim=(0, 1.02))
    return add_legend(figure, STD_BAND)


@styled
def reward_by_field(field: str, panels: Panels, columns: int | None = None) -> Figure:
    """Scaled reward against a field of the world, at the Δ nearest to 1/2."""
    figure, cells = panel_grid(_at_one_bias(panels), columns, plain(field), "Scaled reward")
    for axes, results in cells:
        draw_learners(axes, results, "scaled_reward", field, STD_BAND)
    return add_legend(figure, STD_BAND)


@styled
def reward_over_time(panels: Panels, columns: int | None = None) -> Figure:
    """Scaled reward per step at the Δ nearest to 1/2, and where meta-CMAB overtakes."""
    titled = _at_one_bias(
        {
            title: x.assign({CROSSOVER: crossover_step(x)})
            if "meta_cmab" in x.learner and "best_expert" in x.learner
            else x
            for title, x in panels.items()
        }
    )
    figure, cells = panel_grid(titled, columns, "Step", "Scaled reward per step")
    bands = []
    for axes, results in cells:
        bands.append(draw_over_time(axes, results, "scaled_reward_curve"))
        steps = results[CROSSOVER].to_series() if CROSSOVER in results else {}
        if np.isfinite(step := steps.get("meta_cmab", np.nan)):
            label = "meta_cmab overtakes best_expert"
            axes.axvline(step, color=GREY, linewidth=1, label=label)
    return add_legend(figure, *bands)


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


def _at_one_bias(panels: Panels) -> Panels:
    titled = {}
    for title, results in panels.items():
        if "delta" in results.dims:
            results = results.isel(delta=int(abs(results.delta - 0.5).argmin("delta")))
            title = f"{title}, Δ={float(results.delta):.3g}".lstrip(", ")
        titled[title] = results
    return titled
