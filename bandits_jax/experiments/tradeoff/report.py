"""The printout of `tradeoff`."""

from pathlib import Path

import pandas as pd
import xarray as xr

from bandits_jax.results.files import as_text
from bandits_jax.results.identity import config_of


def report(results: xr.Dataset, summary: pd.DataFrame, folder: Path) -> str:
    config = config_of(results)
    table = summary.pivot_table("mean", ["w", "learner"], "metric", sort=False).sort_index(
        level="w", sort_remaining=False
    )
    restricted = config["lambda_min"] > 0
    shares = results.restricted_allocation.to_pandas().T.rename(columns=lambda w: f"w={w:g}")
    truth = pd.DataFrame(
        {"mean": results.true_mean.to_pandas(), "std": results.true_std.to_pandas()}
    )
    lines = [
        f"Means after {config['steps']} steps",
        as_text(table.reset_index(), ".6g"),
        "",
        "Optimal share of the pulls" + f", at least {config['lambda_min']:g} each" * restricted,
        as_text(truth.join(shares).reset_index(), ".7g", dict.fromkeys(shares, "{:.4f}".format)),
    ]
    return "\n".join([config["title"], *lines] if config["title"] else lines)
