"""Means and squared deviations over seeds, in a form that merges exactly."""

from typing import NamedTuple

import numpy as np
import xarray as xr
from jaxtyping import Float

MEAN, SQUARES, COUNT = "_mean", "_m2", "seed_count"


class Moments(NamedTuple):
    seeds: int
    mean: Float[np.ndarray, "..."]
    squares: Float[np.ndarray, "..."]

    def merged(self, other: "Moments") -> "Moments":
        """Chan's update, in float64."""
        seeds = self.seeds + other.seeds
        gap = np.subtract(other.mean, self.mean, dtype=np.float64)
        squares = gap * gap
        squares *= self.seeds * other.seeds / seeds
        squares += self.squares
        squares += other.squares
        gap *= other.seeds / seeds
        gap += self.mean
        return Moments(seeds, gap, squares)


def moment_names(results: xr.Dataset) -> list[str]:
    """Those with both moments: a name such as `estimated_mean` may be each seed's own."""
    names = [str(name).removesuffix(SQUARES) for name in results if str(name).endswith(SQUARES)]
    return [name for name in names if name + MEAN in results]


def moments_of(results: xr.Dataset, name: str) -> Moments:
    return Moments(int(results[COUNT]), results[name + MEAN].values, results[name + SQUARES].values)


def mean_and_std(results: xr.Dataset, name: str) -> tuple[xr.DataArray, xr.DataArray]:
    """Over seeds, for a final or a curve alike. One seed has no standard deviation: NaN."""
    seeds = results.sizes["seed"]
    if name + MEAN in results:
        mean, squares = results[name + MEAN], results[name + SQUARES]
    else:
        values = results[name].astype(float)
        mean = values.mean("seed", skipna=False)
        squares = ((values - mean) ** 2).sum("seed", skipna=False)
    return mean, (squares / (seeds - 1) if seeds > 1 else squares * np.nan) ** 0.5
