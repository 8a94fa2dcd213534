"""Figures 1 to 10 and A.1 to A.15 of Abels et al."""

from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bandits_jax.experiments.cdm import figures as cdm
from bandits_jax.figures.colours import BLUE
from bandits_jax.figures.curves import Panels
from bandits_jax.figures.style import panel_grid, styled
from bandits_jax.reproduce.study import CONFIGURATIONS, NOISE_LEVELS, Study
from bandits_jax.worlds.perlin.bias import bias_bandit, distance, midpoints, rotate
from bandits_jax.worlds.perlin.landscape import Bandit, arm_values, sample_bandit

# For each configuration: reward against Δ, the ablation, and reward over time.
NUMBERS = {
    "homogeneous": ("04", "07", "09"),
    "heterogeneous": ("06", "08", "10"),
    "polarized": ("A01", "A02", "A03"),
}
FIGURE_NUMBERS = [f"{n:02d}" for n in range(1, 11)] + [f"A{n:02d}" for n in range(1, 16)]
RANDOM_PAIRS = 10_000


def paper_figures(study: Study) -> Iterator[tuple[str, Figure]]:
    model, key = study.settings.expert_model, jax.random.key(study.settings.root_seed)

    def panels(variant: str, configuration: str, **selection: float) -> Panels:
        noise = "".join(f", η={level:g}" for level in selection.values())
        return {
            f"{configuration}, {size[0]} arms, {size[1]} experts{noise}": study.results(
                model, variant, configuration, size
            ).sel(selection)
            for size in study.sizes
        }

    for index, configuration in enumerate(CONFIGURATIONS):
        plain, (by_bias, ablation, over_time) = (
            panels("plain", configuration),
            NUMBERS[configuration],
        )
        yield by_bias, cdm.reward_by_bias(plain)
        yield over_time, cdm.reward_over_time(plain)
        yield ablation, cdm.reward_by_bias(plain, top_half=panels("top_half", configuration))
        for level, noise in enumerate(NOISE_LEVELS):
            noisy = panels("confidence", configuration, confidence_noise=noise)
            yield f"A{4 + 3 * level + index:02d}", cdm.reward_by_bias(noisy)
    crowd = study.results(model, "plain", "heterogeneous", study.sizes[2]).sel(delta=0.5)
    yield "05", cdm.weights_by_reward(crowd, ("meta_cmab", "exp4p"))
    yield "03", _configurations(study)
    yield "02", _biased_landscapes(key)
    yield "01", _construction(sample_bandit(key, 1))


def _draw_landscape(
    axes: Axes, bandit: Bandit, shade: np.ndarray | None, label: str = "Value f"
) -> None:
    line = np.linspace(0, 1, bandit.shape[-1])
    if shade is not None:
        look = ("cividis", 0, 1) if label == "Value f" else ("PuOr", -0.71, 0.71)
        side = round(shade.size**0.5)
        image = axes.imshow(
            shade.reshape(side, side).T,
            look[0],
            vmin=look[1],
            vmax=look[2],
            origin="lower",
            extent=(0, 1, 0, 1),
        )
        axes.figure.colorbar(image, ax=axes, label=label, shrink=0.8)
    arrows: dict[str, Any] = {
        "color": "white",
        "edgecolor": "black",
        "linewidth": 0.6,
        "width": 0.014,
        "scale": 10,
    }
    axes.quiver(*np.meshgrid(line, line, indexing="ij"), *np.asarray(bandit[0]), zorder=3, **arrows)
    axes.set(xlim=(-0.13, 1.13), ylim=(-0.13, 1.13), xticks=line[::2], yticks=line[::2], aspect=1)
    axes.grid(visible=False)
    axes.set(xlabel="Context $x_1$", ylabel="Context $x_2$")


@styled
def _construction(bandit: Bandit) -> Figure:
    points = np.asarray(midpoints(200))
    position = points * (bandit.shape[-1] - 1)
    nearest = position.round().astype(int)
    dots = (np.asarray(bandit)[0][:, nearest[:, 0], nearest[:, 1]].T * (position - nearest)).sum(1)
    stages = {
        "Random gradients": (None, ""),
        "Nearest gradient · offset": (dots, "Dot product"),
        "The blended landscape": (np.asarray(arm_values(bandit, jnp.asarray(points))), "Value f"),
    }
    figure, cells = panel_grid(stages, 3, "", "", share=False)
    figure.set_figheight(2.9)
    for axes, (shade, label) in cells:
        _draw_landscape(axes, bandit, shade, label)
    return figure


@styled
def _biased_landscapes(key: jax.Array) -> Figure:
    truth, points = sample_bandit(key, 1), midpoints(200)
    shown = {
        "The true bandit": truth,
        "Biased to a distance of 0.1": bias_bandit(jax.random.fold_in(key, 1), truth, 0.1),
        "The furthest bandit": -truth,
        f"{RANDOM_PAIRS:,} random pairs": None,
    }
    figure, cells = panel_grid(shown, 2, "", "", share=False)
    figure.set_size_inches(7.8, 5.8)
    for axes, bandit in cells:
        if bandit is not None:
            _draw_landscape(axes, bandit, np.asarray(arm_values(bandit, points)))
            continue
        apart, alike = jax.jit(jax.vmap(_random_pair))(jax.random.split(key, RANDOM_PAIRS))
        axes.scatter(apart, alike, s=2, color=BLUE, alpha=0.3, linewidths=0, rasterized=True)
        axes.set(xlabel="Scaled distance", ylabel="Correlation of values")
    return figure


def _random_pair(key: jax.Array) -> tuple[jax.Array, jax.Array]:
    truth_key, cauchy_key, rho_key = jax.random.split(key, 3)
    truth, points = sample_bandit(truth_key, 1), midpoints(16)
    cauchy = jax.random.cauchy(cauchy_key, truth[:, 0].shape)
    other = rotate(truth, cauchy, jax.random.uniform(rho_key, minval=-1))
    values = [arm_values(bandit, points)[:, 0] for bandit in (truth, other)]
    return distance(truth, other), jnp.corrcoef(jnp.stack(values))[0, 1]


@styled
def _configurations(study: Study) -> Figure:
    model, size = study.settings.expert_model, study.sizes[2]
    panels = {name: study.results(model, "plain", name, size) for name in CONFIGURATIONS}
    figure, cells = panel_grid(panels, 3, "Bias Δ", "Expert's distance from the truth")
    figure.set_figheight(2.9)
    for axes, results in cells:
        distances = results.expert_distance.isel(seed=0)
        deltas = distances.delta.broadcast_like(distances)
        axes.scatter(deltas, distances, s=9, color=BLUE, alpha=0.5, linewidths=0)
    return figure
