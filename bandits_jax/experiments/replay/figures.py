"""Figures of a replayed table."""

import numpy as np
from matplotlib.figure import Figure

from bandits_jax.experiments.replay.statistics import (
    VOTE,
    gains_over_vote,
    most_and_least_trusted,
    weighing_learners,
)
from bandits_jax.figures.colours import BLUE, GREY, RED
from bandits_jax.figures.curves import Panels, draw_over_time, regret_drawing
from bandits_jax.figures.panels import having
from bandits_jax.figures.scores import score_drawings
from bandits_jax.figures.style import add_legend, panel_grid, plain, styled
from bandits_jax.figures.view import Drawing, Drawings, View
from bandits_jax.results.moments import moment_names

EXPERTS_SHOWN = 10


def drawings(panels: Panels, view: View) -> Drawings:
    return {
        "learning_curves": Drawing(learning_curves, having(moment_names, panels), "reward"),
        "gains": Drawing(gains, having(lambda x: (x.learner != VOTE).any(), panels)),
        "expert_weights": Drawing(expert_weights, having(weighing_learners, panels)),
        "regret_over_time": regret_drawing(panels, "Tasks played"),
    } | score_drawings(panels, view)


@styled
def learning_curves(panels: Panels, columns: int | None, view: View) -> Figure:
    figure, cells = panel_grid(panels, columns, "Tasks played", "Reward per task", share=False)
    bands = [draw_over_time(axes, x, "reward_curve", view.usually("sem")) for axes, x in cells]
    return add_legend(figure, *bands)


@styled
def gains(panels: Panels, columns: int | None, view: View) -> Figure:
    figure, cells = panel_grid(panels, columns, "Gain in reward over the vote", "", share=False)
    for axes, results in cells:
        table = gains_over_vote(results).query(f"learner != '{VOTE}'")
        places, colours = -np.arange(len(table)), [view.look(x)["color"] for x in table.learner]
        axes.axvline(0, color=GREY, linewidth=1)
        for over, width in (("tasks", 1.2), ("orders", 6)):
            if table[f"low_over_{over}"].isna().all():
                continue
            axes.hlines(
                places, table[f"low_over_{over}"], table[f"high_over_{over}"], colours, lw=width
            )
            axes.plot([], [], color=GREY, linewidth=width, label=f"95% interval over {over}")
        axes.scatter(table.gain, places, c=colours, marker="|", s=150)
        axes.set_yticks(places, [plain(x) for x in table.learner])
        axes.set_ylim(0.4 - len(table), 0.6)
    return add_legend(figure)


@styled
def expert_weights(panels: Panels, columns: int | None, view: View) -> Figure:
    """The experts whom the best-scoring learner trusts most and least."""
    titled = {}
    for title, results in panels.items():
        label, experts = most_and_least_trusted(results, EXPERTS_SHOWN)
        titled[f"{title}, most and least trusted by {label}".lstrip(", ")] = experts
    figure, cells = panel_grid(titled, columns, "Learned weight", "Expert (answers)", share=False)
    figure.set_figheight(figure.get_figheight() * (1.15 if len(panels) == 1 else 1.45))
    for axes, experts in cells:
        places = -np.arange(len(experts))
        axes.barh(places, experts.weight, color=np.where(experts.weight < 0, RED, BLUE))
        names = [str(name) if len(str(name)) < 30 else f"{name[:28]}…" for name in experts.expert]
        labels = [f"{plain(x)} ({n})" for x, n in zip(names, experts.answers, strict=True)]
        axes.set_yticks(places, labels, fontsize=8)
        axes.grid(axis="y", visible=False)
    return figure
