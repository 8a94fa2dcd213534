"""Judging a claim from the per-seed measurements in each cell that it covers."""

from typing import NamedTuple

import xarray as xr

from bandits_jax.results.statistics import interval


class Claim(NamedTuple):
    statement: str
    measure: str
    samples: xr.DataArray
    """Over "seed"; every combination of the other dimensions is a cell."""
    above: float = 0.0
    """The claim is that each cell's mean lies above this, unless `within` is given."""
    within: float | None = None
    """The claim is that each cell's mean lies within this distance of zero."""
    mostly: bool = False
    """The claim is only made for most cells."""


def judge(claim: Claim) -> dict[str, object]:
    """A row of the claims table. The measured value is the mean over the cells."""
    others = [dim for dim in claim.samples.dims if dim != "seed"]
    count = claim.samples.size // claim.samples.sizes["seed"]
    # Bonferroni's level, so that among many cells chance alone contradicts none.
    cells = interval(claim.samples, level=1 - 0.05 / count)
    low, high, means = (cells[name].values.ravel() for name in ("low", "high", "mean"))
    if claim.within is None:
        supports, contradicts = low > claim.above, high < claim.above
        weakest, test = means.min(), f"> {claim.above:g}"
    else:
        supports = (low >= -claim.within) & (high <= claim.within)
        contradicts = (low > claim.within) | (high < -claim.within)
        weakest, test = means[abs(means).argmax()], f"within ±{claim.within:g}"
    overall = interval(claim.samples.mean(others))
    return {
        "claim": claim.statement,
        "test": f"{claim.measure} {test}",
        **{name: float(overall[name]) for name in ("mean", "low", "high")},
        "weakest_cell": weakest,
        "cells": count,
        "cells_for": int(supports.sum()),
        "cells_against": int(contradicts.sum()),
        "verdict": _verdict(int(supports.sum()), int(contradicts.sum()), count, claim.mostly),
    }


def _verdict(supporting: int, contradicting: int, cells: int, mostly: bool) -> str:
    if supporting == cells or (mostly and 2 * supporting > cells):
        return "holds"
    if supporting and contradicting:
        return "fails in part"
    if contradicting:
        return "fails"
    return "holds where decided" if supporting else "undecided"
