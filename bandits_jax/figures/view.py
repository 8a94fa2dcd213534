"""What a user chooses to see, and what every drawing is given."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from bandits_jax.figures.colours import look

BANDS = {
    "std": "band: ±1 std over seeds",
    "sem": "band: ±1 standard error",
    "ci": "band: 95% interval of the mean",
    "none": "",
}


class View(NamedTuple):
    metric: str | None = None
    """None is the experiment's headline one."""
    band: str | None = None
    """None is each figure's usual one."""
    labels: tuple[str, ...] = ()
    """Those of every job, so that a learner has one colour in all panels and figures."""

    def look(self, label: str, own: Any = ()) -> dict[str, Any]:
        return look(label, [*self.labels, *map(str, own)])

    def usually(self, band: str) -> "View":
        return self._replace(band=self.band or band)

    @property
    def band_label(self) -> str:
        return BANDS[self.band or "none"]


USUAL = View()


class Drawing(NamedTuple):
    draw: Callable[..., Any]
    """From some of its panels, the number of columns and the view, a figure."""
    panels: Mapping[str, Any]
    metric: str | None = None
    """The one on its y axis."""


Drawings = dict[str, Drawing]


def axis_label(metric: str) -> str:
    return metric.replace("_", " ").capitalize()
