"""Figures of the collective decision-making experiment."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from bandits_jax.figures.curves import STD_BAND, UNBANDED, Panels, draw_learners, draw_over_time
from bandits_jax.figures.style import GREY, RED, add_legend, look, panel_grid, styled
from bandits_jax.results.selection import CROSSOVER
from bandits_jax.results.statistics import crossover_step

BIAS = "Bias Δ (distance from the true bandit)"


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
def reward_over_time(panels: Panels, columns: int | None = None) -> Figure:
    """Scaled reward per step at the Δ nearest to 1/2, and where meta-CMAB overtakes."""
    titled = {}
    for title, results in panels.items():
        if "meta_cmab" in results.learner and "best_expert" in results.learner:
            results = results.assign({CROSSOVER: crossover_step(results)})
        if "delta" in results.dims:
            results = results.isel(delta=int(abs(results.delta - 0.5).argmin("delta")))
            title = f"{title}, Δ={float(results.delta):.3g}".lstrip(", ")
        titled[title] = results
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
