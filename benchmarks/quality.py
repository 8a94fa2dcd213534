"""`python -m benchmarks.quality`: how pooled_cmab compares, on root seeds it was not tuned on."""

import itertools
from typing import Any

import numpy as np
import xarray as xr

import bandits_jax as bj
from benchmarks.timing import show

CONFIGURATIONS = ("homogeneous", "heterogeneous", "polarized")
GRID = list(itertools.product((4, 32), (4, 32)))
SIXTHS, BETWEEN = np.linspace(0, 1, 7), [0.05, 0.25, 0.45, 0.55, 0.75, 0.95]
CASES: dict[str, tuple[list[tuple[int, int]], dict[str, Any]]] = {
    "4 or 32 arms and experts, Δ in sixths": (GRID, {"deltas": SIXTHS}),
    "The same sizes, other Δ": (GRID, {"deltas": BETWEEN, "seeds": 64}),
    "Sizes 2×2, 7×50, 100×3 and 10×10": (
        [(2, 2), (7, 50), (100, 3), (10, 10)],
        {"deltas": SIXTHS, "seeds": 64},
    ),
    "100 steps, 4×4 and 10×10": ([(4, 4), (10, 10)], {"deltas": SIXTHS, "steps": 100}),
    "10,000 steps, 4×4 and 10×10": (
        [(4, 4), (10, 10)],
        {"deltas": SIXTHS, "steps": 10_000, "seeds": 32},
    ),
}


def measure(sizes: list[tuple[int, int]], keys: dict[str, Any]) -> dict[str, Any]:
    keys = {"seeds": 128, "root_seed": 2024, "linear_oracle": True, "curve_points": 1} | keys
    runs = [
        bj.run_cdm(
            ["wmv", "meta_cmab", "pooled_cmab"],
            arms=arms,
            experts=experts,
            configuration=name,
            **keys,
        )
        for (arms, experts), name in itertools.product(sizes, CONFIGURATIONS)
    ]
    means = xr.concat([x.scaled_reward.mean("seed") for x in runs], "cell").to_dataset("learner")
    ours, theirs = (
        float((means.linear_oracle - means[x]).mean()) for x in ("pooled_cmab", "meta_cmab")
    )
    lead = means.pooled_cmab - np.maximum(means.wmv, means.meta_cmab)
    return {
        "cells": lead.size,
        "seeds": keys["seeds"],
        "gap": f"{ours:.4f}",
        "meta_cmab's gap": f"{theirs:.4f}",
        "ratio": f"{ours / theirs:.2f}",
        "worst lead": f"{float(lead.min()):+.4f}",
        "cells over 0.005 behind": int((lead < -0.005).sum()),
    }


if __name__ == "__main__":
    bj.setup()
    show("pooled_cmab", [{"cases": name} | measure(*case) for name, case in CASES.items()])
