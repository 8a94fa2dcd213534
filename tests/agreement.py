"""Running what the reference figures describe. `python -m tests.agreement` checks every row."""

import sys

import pandas as pd
import yaml

import bandits_jax as bj
from bandits_jax.benchmark.agreement import cdm_rows, judge_cdm, judge_tradeoff, tradeoff_rows

YARDSTICKS = {"best_expert", "worst_expert", "linear_oracle"}
CASE = ["arms", "experts", "configuration", "options"]


def compare_cdm(rows, seeds, **keys):
    found = []
    for (arms, experts, configuration, options), group in rows.groupby(CASE):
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
            **keys,
        )
        found.append(judge_cdm(results, group))
    return pd.concat(found)


def compare_tradeoff(seeds, **keys):
    rows = tradeoff_rows()
    keys |= {"w": sorted(set(rows.w)), "seeds": seeds, "curve_points": 10, "save_curves": True}
    return judge_tradeoff(bj.run_tradeoff(sorted(set(rows.learner)), **keys), rows)


if __name__ == "__main__":
    bj.setup()
    tables = {"tradeoff": compare_tradeoff(1000), "cdm": compare_cdm(cdm_rows(), 256)}
    for name, table in tables.items():
        print(f"{name}: {(table.used <= 1).sum()} of {len(table)} agree; the least close:")
        print(table.nlargest(5, "used").to_string(index=False))
    sys.exit(not all((table.used <= 1).all() for table in tables.values()))
