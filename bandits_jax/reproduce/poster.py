"""The simulations, figures, table and claims of the poster by Erraqabi et al."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from bandits_jax import catalog
from bandits_jax.experiments.tradeoff import figures as tradeoff
from bandits_jax.experiments.tradeoff.job import run_tradeoff
from bandits_jax.reproduce import ReproduceSettings
from bandits_jax.reproduce.study import run_keys
from bandits_jax.reproduce.verdicts import Claim

log = logging.getLogger(__name__)

FORCE = "forcing_balance"
FIGURES = ("rescaled_regret", "tracking", "frontier", "confidence_bounds")
FRONTIER_STEPS = (100, 250, 750)
# The shares of arms 4 and 5 as printed, and how far rounding could have moved them.
PRINTED_SHARES = {
    0.9: ([0.0794, 0.8893], 5e-5),
    0.95: ([0.0484, 0.9326], 5e-5),
    0: ([0.41, 0.2], 5e-3),
}
Runs = dict[str, xr.Dataset]


def simulate_poster(settings: ReproduceSettings, folder: Path) -> Runs:
    built_in = catalog.learner_configs("tradeoff")
    rivals = {
        "ucb": built_in["ucb"] | {"exploration": [1.0, 3.0]},
        "gafs_max": "gafs_max",
        "uniform": "uniform",
    }
    jobs: dict[str, dict[str, Any]] = {
        "five_arms": {"learners": [FORCE, "no_tracking"], "w": 0.9, "curve_points": 1000},
        "opening": {"learners": [FORCE], "w": 0.9, "steps": 25, "save_curves": True},
        "frontier": {
            "learners": [FORCE],
            "w": np.linspace(0, 0.95, 20).round(2),
            "steps": 750,
            "curve_points": 15,
        },
        "optimism": {
            "learners": {
                FORCE: FORCE,
                "naive_ucb": built_in["naive_ucb"] | {"std_floor": [0.0, 0.01]},
            },
            "w": 0,
        },
        "pessimism": {
            "learners": [FORCE, "naive_lcb"],
            "w": 1,
            "means": [0.7, 0.5],
            "stds": [0.5, 0.5],
        },
        "synthetic64": {"learners": {FORCE: FORCE} | rivals, "curve_points": 50}
        | catalog.read_conf("instance", "synthetic64"),
    }
    runs = {}
    for name, keys in jobs.items():
        log.info("\n%s", name)
        runs[name] = run_tradeoff(**keys, **run_keys(settings), out=folder / name, progress=True)
    return runs


def poster_figures(runs: Runs) -> Iterator[tuple[str, Figure]]:
    five = {"five arms, w=0.9": runs["five_arms"].isel(w=0)}
    regret = tradeoff.over_time(five, log=False)
    regret.axes[0].set_xscale("log")  # or the early rise would be invisible
    yield "rescaled_regret", regret
    yield "tracking", tradeoff.allocation_over_time(five)
    sweep = {"five arms, w from 0 (left) to 0.95": runs["frontier"]}
    yield "frontier", tradeoff.frontier(sweep, steps=FRONTIER_STEPS)
    failures = {
        "Optimism: five arms, w=0": runs["optimism"].isel(w=0),
        "Pessimism: means 0.7 and 0.5, w=1": runs["pessimism"].isel(w=0),
    }
    yield "confidence_bounds", tradeoff.over_time(failures, name="regret")


def educational_table(runs: Runs) -> pd.DataFrame:
    """The poster's table, on the synthetic instance."""
    results = runs["synthetic64"]
    columns = {
        "error / largest std": results.error / results.true_std.max(),
        "reward / largest mean": results.reward / results.true_mean.max(),
        "rescaled regret": results.rescaled_regret,
        "RelDCG %": 100 * results.rel_dcg,
        "RankErr": results.rank_error,
    }
    means = xr.Dataset(columns).reset_coords(drop=True).mean("seed")
    return means.to_dataframe(["w", "learner"]).reset_index().assign(instance="synthetic")


def poster_claims(runs: Runs) -> Iterator[Claim]:
    def excess(results: xr.Dataset, metric: str = "regret") -> xr.DataArray:
        """Every other learner's measure, less ForcingBalance's."""
        values = results[metric].reset_coords(drop=True)
        return values.drop_sel(learner=FORCE) - values.sel(learner=FORCE, drop=True)

    five, frontier, synthetic = runs["five_arms"], runs["frontier"], runs["synthetic64"]
    for w, (printed, rounding) in PRINTED_SHARES.items():
        gap = frontier.optimal_allocation.sel(w=w, arm=["4", "5"]) - np.array(printed)
        yield Claim(
            f"At w={w} arms 4 and 5 have the optimal shares {printed[0]} and {printed[1]}",
            "exact − printed",
            gap.broadcast_like(frontier.seed),
            within=rounding,
        )
    force, opening = five.sel(learner=FORCE), runs["opening"].sel(learner=FORCE)
    yield Claim(
        "Regret is at most 1 up to n₀ = 41 steps (five arms, w=0.9)",
        "1 − regret at n=25",
        1 - opening.regret,
    )
    ends = [opening.rescaled_regret_curve.isel(step=0, drop=True), force.rescaled_regret]
    yield Claim(
        "Rescaled regret rises while every pull is forced, and later falls",
        "value at n=25 − at n=10 and 10,000",
        opening.rescaled_regret - xr.concat(ends, "end"),
    )
    yield Claim(
        "The realised allocation tracks the estimated optimum",
        "largest gap between shares at n=10,000",
        abs(force.allocation - force.estimated_allocation).max("arm"),
        within=0.01,
    )
    yield Claim("Tracking beats drawing from the estimate", "regret saved", excess(five))
    yield Claim(
        "ForcingBalance nears the optimum sooner for small w",
        "regret at w=0.95 − at w=0, n=750",
        frontier.regret.sel(w=0.95) - frontier.regret.sel(w=0),
    )
    over = "regret over ForcingBalance's"
    yield Claim("Upper confidence bounds fail at w=0", over, excess(runs["optimism"]))
    yield Claim("Lower confidence bounds fail at w=1", over, excess(runs["pessimism"]))
    yield Claim("ForcingBalance has the least regret (synthetic)", over, excess(synthetic))
    gafs = synthetic.sel(learner=[FORCE, "gafs_max"])
    yield Claim(
        "It earns more than GAFS-MAX at both w (synthetic)", "difference", -excess(gafs, "reward")
    )
    for metric, name in (("rel_dcg", "RelDCG"), ("rank_error", "RankErr")):
        share = excess(gafs, metric) / gafs[metric].sel(learner="gafs_max", drop=True).mean("seed")
        measure = "share of GAFS-MAX's error saved"
        yield Claim(
            f"w=0.95 costs no accuracy in {name} (synthetic)",
            measure,
            share.sel(w=0.95),
            above=-0.05,
        )
        yield Claim(f"w=0.6 ranks better in {name} (synthetic)", measure, share.sel(w=0.6))
