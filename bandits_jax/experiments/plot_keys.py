"""The keys of `plot`. This module loads no JAX."""

from typing import Annotated, Literal

from pydantic import BeforeValidator

from bandits_jax.errors import require
from bandits_jax.settings import Keys, as_list, key

Labels = Annotated[list[str], BeforeValidator(lambda x: list(map(str, as_list(x))))]


class PlotSettings(Keys):
    metric: str | None = key(
        None, "The one to draw and tabulate; null is the experiment's headline"
    )
    learners: Labels | None = key(None, "The labels to show; a name stands for all its variants")
    band: Literal["std", "sem", "ci", "none"] | None = key(
        None, "Over seeds: std, sem (standard error), ci (95%) or none; null is each figure's own"
    )
    ylim: tuple[float, float] | None = key(None, "The ends of every y axis that shows the metric")

    def check_combination(self) -> None:
        require(self.learners != [], "learners", "[]", "at least one label")
        require(not self.ylim or self.ylim[0] < self.ylim[1], "ylim", self.ylim, "low, then high")
