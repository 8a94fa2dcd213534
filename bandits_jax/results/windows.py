"""The stretches of a curve over which its points are averaged."""

import itertools

import numpy as np

WINDOWS = 24


def windows(points: int) -> list[slice]:
    """Runs of points that widen with time, so that early learning stays visible."""
    edges = np.unique(np.ceil(np.linspace(0, 1, WINDOWS + 1) ** 2 * points).astype(int))
    return [slice(*pair) for pair in itertools.pairwise(edges.tolist())]
