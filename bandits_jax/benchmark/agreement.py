"""Comparing results with the reference figures, which come from other implementations."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from omegaconf import OmegaConf

from bandits_jax import catalog

REFERENCE = Path(__file__).parent / "reference"
ALLOCATORS = {
    "ForcingBalance": "forcing_balance",
    "UCB": "ucb",
    "GAFS-MAX": "gafs_max",
    "Uniform": "uniform",
}


def cdm_rows() -> pd.DataFrame:
    rows = pd.concat(
        pd.read_csv(REFERENCE / name, keep_default_na=False)
        for name in ("cdm.csv", "cdm_authors.csv", "cdm_oracle.csv")
    )
    noise = r" ?confidence_noise=(\S+)"
    rows["noise"] = rows.options.str.extract(noise)[0].astype(float).fillna(0)
    return rows.assign(options=rows.options.str.replace(noise, "", regex=True))


def world_rows() -> pd.DataFrame:
    return pd.read_csv(REFERENCE / "worlds.csv", keep_default_na=False)


def world_case(row: dict[Any, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The learners and the keys of `run_cdm` that a row of `world_rows` describes."""
    keys, own = (
        OmegaConf.from_dotlist(row[x].replace("world=", "name=").split())
        for x in ("options", "learner_options")
    )
    keys.world = {**catalog.world_config(keys.pop("name")), **keys.world}
    name = row["learner"]
    return {name: {**catalog.learner_configs("cdm")[name], **own}}, OmegaConf.to_object(keys)  # type: ignore[return-value]


def judge_world(results: xr.Dataset, row: dict[Any, Any]) -> dict[Any, float]:
    return _judge(results[row["metric"]].sel(learner=row["learner"]), row["mean"], row["sem"], 3e-3)


def tradeoff_rows() -> pd.DataFrame:
    rows = pd.read_csv(REFERENCE / "tradeoff.csv")
    return rows.assign(learner=rows.algorithm.map(ALLOCATORS))


def judge_cdm(results: xr.Dataset, rows: pd.DataFrame) -> pd.DataFrame:
    """The rows, with what `results` measure and the share of the allowed gap that it uses."""
    found = []
    for row in rows.to_dict("records"):
        values = results.scaled_reward.sel(delta=row["delta"], method="nearest", tolerance=1e-4)
        if "confidence_noise" in values.dims:
            values = values.sel(confidence_noise=row["noise"])
        found.append(
            row | _judge(values.sel(learner=row["learner"]), row["mean"], row["sem"], 3e-3)
        )
    return pd.DataFrame(found)


def judge_tradeoff(results: xr.Dataset, rows: pd.DataFrame) -> pd.DataFrame:
    """As `judge_cdm`. A row for a step before the last needs each seed's curves."""
    found = []
    for row in rows.to_dict("records"):
        at, suffix = results.sel(learner=row["learner"], w=row["w"]), ""
        if row["n"] != results.step[-1]:
            at, suffix = at.sel(step=row["n"]), "_curve"
        names = {"regret": "regret", "rho": "reward", "eps": "error"}
        measures = {theirs: at[ours + suffix] for theirs, ours in names.items()}
        measures |= {f"lambda{x}": at["allocation" + suffix].sel(arm=x) for x in at.arm.values}
        for name, values in measures.items():
            case = {key: row[key] for key in ("learner", "w", "n")} | {"measure": name}
            found.append(case | _judge(values, row[f"{name}_mean"], row[f"{name}_se"], 1e-5))
    return pd.DataFrame(found)


def _judge(samples: xr.DataArray, mean: float, sem: float, slack: float) -> dict[Any, float]:
    values = np.asarray(samples, float)
    allowed = 4 * np.hypot(values.std(ddof=1) / len(values) ** 0.5, sem) + slack
    return {"ours": values.mean(), "used": abs(values.mean() - mean) / allowed}
