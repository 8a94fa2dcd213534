"""`python -m benchmarks.leaderboard` writes docs/leaderboard.md and its figure."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import bandits_jax as bj
from bandits_jax import catalog
from bandits_jax.experiments import make_job
from bandits_jax.figures.colours import GREY, RED
from bandits_jax.figures.style import styled
from bandits_jax.results.files import markdown
from bandits_jax.results.statistics import interval

DOCS = Path(__file__).parent.parent / "docs"
SEEDS, ROOT_SEED, OURS = 128, 2026, "pooled_cmab"
KEYS: dict[str, dict[str, Any]] = {
    "perlin": {"experts": 8, "configuration": "heterogeneous", "deltas": [0.25, 0.5, 0.75]},
    "drifting": {},
    "localized": {},
    "correlated": {"steps": 100},
}
OPENING = f"""# Leaderboard

Every learner at its defaults, in every built-in world: the mean scaled reward over {SEEDS} seeds,
± the half-width of its 95% interval. All learners in a world meet the same draws. The best is in
bold, and a dash marks a learner that needs a context which the world does not give. `region_oracle`
is told the true regions, and `best_expert` is the best in hindsight.

![Each learner's scaled reward in each world](figures/leaderboard.png)

`python -m benchmarks.leaderboard` writes this page, with the root seed {ROOT_SEED}. The worlds have
their defaults, but for 8 heterogeneous experts in `perlin`, averaged over Δ = ¼, ½ and ¾, and 100
steps in `correlated`.
"""


def scores(world: str) -> pd.DataFrame:
    keys = KEYS.get(world, {}) | {"world": world, "seeds": SEEDS, "root_seed": ROOT_SEED}

    def plays(learner: str) -> bool:
        try:
            return bool(make_job("cdm", keys, learner))
        except bj.InputError:
            return False

    learners = list(filter(plays, catalog.learner_configs("cdm")))
    rewards = bj.run_cdm(learners, **keys, curve_points=1).scaled_reward
    rewards = rewards.mean([dim for dim in rewards.dims if dim not in ("seed", "learner")])
    return interval(rewards.drop_sel(learner="worst_expert")).to_dataframe()


def page(tables: dict[str, pd.DataFrame], order: list[str]) -> str:
    def cells(table: pd.DataFrame) -> pd.Series:
        text = table.apply(lambda x: f"{x['mean']:.3f} ± {x.high - x['mean']:.3f}", axis=1)
        return text.where(table["mean"] < table["mean"].max(), "**" + text + "**")

    rows = pd.DataFrame({world: cells(table) for world, table in tables.items()}).loc[order]
    return f"{OPENING}\n{markdown(rows.fillna('–').reset_index(names='learner'))}\n"


@styled
def draw(tables: dict[str, pd.DataFrame], order: list[str], path: Path) -> None:
    figure = Figure((9, 5), layout="constrained")
    panels, places = figure.subplots(1, len(tables), sharey=True), -np.arange(len(order))
    for axes, (world, table) in zip(panels, tables.items(), strict=True):
        table, colours = table.reindex(order), [RED if x == OURS else GREY for x in order]
        axes.hlines(places, table.low, table.high, colours)
        axes.scatter(table["mean"], places, 16, colours)
        axes.axvline(table["mean"][OURS], color=RED, linewidth=0.6)
        axes.set(title=world, yticks=places, yticklabels=order)
    figure.supxlabel("Scaled reward, with its 95% interval", fontsize=9)
    figure.savefig(path, dpi=130)


if __name__ == "__main__":
    bj.setup()
    tables = {world: scores(world) for world in KEYS | dict.fromkeys(catalog.choices("world"))}
    means = pd.DataFrame({world: table["mean"] for world, table in tables.items()})
    order = (means - means.max()).mean(axis=1).sort_values(ascending=False).index.tolist()
    (DOCS / "leaderboard.md").write_text(page(tables, order), "utf-8")
    draw(tables, order, DOCS / "figures" / "leaderboard.png")
