"""Comparing results with the reference figures. `python -m tests.agreement` checks every row."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

import bandits_jax as bj

REFERENCE = Path(__file__).parent / "reference"
YARDSTICKS = {"best_expert", "worst_expert", "linear_oracle"}
ALLOCATORS = {
    "ForcingBalance": "forcing_balance",
    "UCB": "ucb",
    "GAFS-MAX": "gafs_max",
    "Uniform": "uniform",
}


def cdm_rows():
    rows = pd.concat(
        pd.read_csv(REFERENCE / name, keep_default_na=False)
        for name in ("cdm.csv", "cdm_authors.csv")
    )
    noise = r" ?confidence_noise=(\S+)"
    rows["noise"] = rows.options.str.extract(noise)[0].astype(float).fillna(0)
    return rows.assign(options=rows.options.str.replace(noise, "", regex=True))


def compare_cdm(rows, seeds):
    """The rows, with what we measure and the share of the allowed gap that it uses."""
    found = []
    for (arms, experts, configuration, options), group in rows.groupby(
        ["arms", "experts", "configuration", "options"]
    ):
        results = bj.run_cdm(
            sorted(set(group.learner) - YARDSTICKS),
            arms=arms,
            experts=experts,
            configuration=configuration,
            deltas=sorted(set(group.delta)),
            confidence_noise=sorted(set(group.noise)),
            linear_oracle="linear_oracle" in set(group.learner),
            seeds=seeds,
            curve_points=1,
            **{k: yaml.safe_load(v) for k, v in (x.split("=") for x in options.split())},
        )
        for row in group.itertuples(index=False):
            values = results.scaled_reward.sel(delta=row.delta, learner=row.learner)
            if "confidence_noise" in values.dims:
                values = values.sel(confidence_noise=row.noise)
            found.append(row._asdict() | _judge(values, row.mean, row.sem, 0.003))
    return pd.DataFrame(found)


def compare_tradeoff(seeds):
    rows = pd.read_csv(REFERENCE / "tradeoff.csv")
    results = bj.run_tradeoff(
        list(ALLOCATORS.values()), w=[0.1, 0.6, 0.9], seeds=seeds, curve_points=10, save_curves=True
    )
    found = []
    for _, row in rows.iterrows():
        at = results.sel(learner=ALLOCATORS[row.algorithm], w=row.w, step=row.n)
        measures = {"regret": at.regret_curve, "rho": at.reward_curve, "eps": at.error_curve}
        measures |= {f"lambda{arm}": at.allocation_curve.sel(arm=arm) for arm in at.arm.values}
        for name, values in measures.items():
            verdict = _judge(values, row[f"{name}_mean"], row[f"{name}_se"], 1e-5)
            found.append({**row[["algorithm", "w", "n"]], "measure": name} | verdict)
    return pd.DataFrame(found)


def _judge(values, mean, sem, slack):
    values = np.asarray(values, float)
    allowed = 4 * np.hypot(values.std(ddof=1) / len(values) ** 0.5, sem) + slack
    return {"ours": values.mean(), "used": abs(values.mean() - mean) / allowed}


if __name__ == "__main__":
    bj.setup()
    tables = {"tradeoff": compare_tradeoff(1000), "cdm": compare_cdm(cdm_rows(), 256)}
    for name, table in tables.items():
        print(f"{name}: {(table.used <= 1).sum()} of {len(table)} agree; the least close:")
        print(table.nlargest(5, "used").to_string(index=False))
    sys.exit(not all((table.used <= 1).all() for table in tables.values()))
