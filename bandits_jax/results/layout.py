"""Which axes a set of results has, and which of its variables vary along fewer than all."""

import json
import re
from typing import NamedTuple

import xarray as xr

from bandits_jax.results.older import LAYOUTS


class Layout(NamedTuple):
    cases: tuple[str, ...] = ()
    """The batch axes, such as Δ."""
    own_axes: dict[str, tuple[str, ...]] = {}  # noqa: RUF012
    """For each variable that varies along fewer than the seeds, cases and learners, those."""
    derived: tuple[str, ...] = ()
    """Variables that are worked out from all the seeds together."""
    by_task: str | None = None
    """The curve of each task's reward, where seeds are orders of the same tasks."""

    @property
    def axes(self) -> tuple[str, ...]:
        """Those along which results may be selected."""
        return ("seed", *self.cases, "learner")


def coordinate_name(text: str) -> str:
    """NetCDF allows no slash in a variable's name, and no space in a coordinate's."""
    return re.sub(r"[\s/]", "_", text)


def layout_of(results: xr.Dataset) -> Layout:
    attrs = results.attrs
    return Layout(
        **(json.loads(attrs["layout"]) if "layout" in attrs else LAYOUTS[attrs["experiment"]])
    )
