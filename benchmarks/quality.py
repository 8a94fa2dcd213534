"""`python -m benchmarks.quality`: how pooled_cmab compares, on root seeds it was not tuned on."""

import itertools
from typing import Any

import numpy as np
import xarray as xr

import bandits_jax as bj
from benchmarks.timing import show

CONFIGURATIONS = ("homogeneous", "heterogeneous", "polarized")
Size = tuple[int, int, int]
"""Arms, experts and steps."""
GRID = list(itertools.product((4, 32), (4, 32), [1000]))
CASES: dict[str, tuple[list[Size], int]] = {
    "4 or 32 arms and experts": (GRID, 128),
    "100 steps, 4×4 and 10×10": ([(4, 4, 100), (10, 10, 100)], 512),
    "Odd sizes, 400 to 2500 steps": ([(3, 7, 400), (7, 50, 700), (13, 5, 2500), (50, 3, 1500)], 64),
    "10,000 steps, 4×4 and 10×10": ([(4, 4, 10_000), (10, 10, 10_000)], 16),
}


def measure(sizes: list[Size], seeds: int) -> dict[str, Any]:
    keys: dict[str, Any] = {
        "seeds": seeds,
        "root_seed": 2024,
        "linear_oracle": True,
        "curve_points": 1,
    }
    runs = [
        bj.run_cdm(
            ["wmv", "meta_cmab", "pooled_cmab"],
            arms=arms,
            experts=experts,
            steps=steps,
            deltas=np.linspace(0, 1, 7),
            configuration=name,
            **keys,
        )
        for (arms, experts, steps), name in itertools.product(sizes, CONFIGURATIONS)
    ]
    means = xr.concat([x.scaled_reward.mean("seed") for x in runs], "cell").to_dataset("learner")
    ours, theirs = (
        float((means.linear_oracle - means[x]).mean()) for x in ("pooled_cmab", "meta_cmab")
    )
    lead = means.pooled_cmab - np.maximum(means.wmv, means.meta_cmab)
    return {
        "cells": lead.size,
        "seeds": seeds,
        "gap": f"{ours:.4f}",
        "meta_cmab's gap": f"{theirs:.4f}",
        "ratio": f"{ours / theirs:.2f}" if theirs > 0.005 else "",
        "worst lead": f"{float(lead.min()):+.4f}",
        "cells over 0.005 behind": int((lead < -0.005).sum()),
    }


if __name__ == "__main__":
    bj.setup()
    show("pooled_cmab", [{"cases": name} | measure(*case) for name, case in CASES.items()])
