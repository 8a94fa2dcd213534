"""The tables and the printout of `tradeoff`."""

from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from bandits_jax.experiments.tradeoff.planning import UNIFORM, arm_table, candidates, plan_table
from bandits_jax.live.study.keys import StudyKeys
from bandits_jax.results.digits import as_setting, rounded, with_error, with_interval
from bandits_jax.results.files import as_text
from bandits_jax.results.identity import config_of
from bandits_jax.results.ownership import write_csv

IN_THE_PLAN = ("bias", "rmse", "coverage", "power")


def report(results: xr.Dataset, summary: pd.DataFrame, folder: Path) -> str:
    config, plan, arms = config_of(results), plan_table(results), arm_table(results)
    write_csv(folder / "plan.csv", plan)
    write_csv(folder / "estimates.csv", arms)
    means = summary[~summary.metric.isin(IN_THE_PLAN)]
    means = means.assign(score=list(map(with_error, means["mean"], means["sem"], strict=True)))
    table = means.pivot_table("score", ["w", "learner"], "metric", "first", sort=False).sort_index(
        level="w", sort_remaining=False
    )
    least = StudyKeys(lambda_min=config["lambda_min"]).least_shares(results.arm.values.tolist())
    shares = results.restricted_allocation.to_pandas().T.rename(columns=as_setting).add_prefix("w=")
    truth = pd.DataFrame(
        {"mean": results.true_mean.to_pandas(), "std": results.true_std.to_pandas()}
        | ({"lambda_min": least} if np.ndim(least) else {})
    )
    floor = f", at least {least:g} each" if not isinstance(least, list) and least > 0 else ""
    formats = dict.fromkeys(shares, "{:.4f}".format)
    formats["mean"] = f"{{:.{_digits(truth['mean'])}g}}".format
    lines = [
        f"Means after {config['steps']} steps" + " ± standard error" * (results.sizes["seed"] > 1),
        as_text(table.reset_index(), ".6g", {"w": as_setting}),
        "",
        f"Optimal share of the pulls{floor}",
        as_text(truth.join(shares).reset_index(), ".7g", formats),
        "",
        f"The plan, with 95% intervals; power is against arm {results.attrs['control']}",
        _plan_as_text(plan, arms, candidates(results), results.sizes["seed"]),
        *[f"Add {UNIFORM} to learners for its power."] * (UNIFORM not in results.learner),
    ]
    return "\n".join([config["title"], *lines] if config["title"] else lines)


def _digits(means: pd.Series) -> int:
    """Seven, or enough that an offset leaves four for the means' differences."""
    spread = means.max() - means.min()
    return int(np.clip(5 + np.log10(means.abs().max() / spread), 7, 15)) if spread else 7


def _plan_as_text(plan: pd.DataFrame, arms: pd.DataFrame, labels: list[str], seeds: int) -> str:
    worst = arms.groupby(["learner", "w"], as_index=False).coverage.min()
    plan = plan[plan.learner.isin(labels)].merge(worst, how="left")
    even = plan.learner == UNIFORM
    plan = pd.concat([plan[~even], plan[even][:1]])
    shown = plan[["learner"]].assign(w=plan.w.map(as_setting).mask(even, "any"))
    for name in ("reward_given_up", "error", "rmse", "power"):
        cells = plan[[name, f"{name}_low", f"{name}_high"]].to_numpy()
        shown[name] = [with_interval(*row) for row in cells]
    shown["least coverage"] = [rounded(x, (0.05 * 0.95 / seeds) ** 0.5) for x in plan.coverage]
    return shown.to_string(index=False)


def unranked(results: xr.Dataset) -> tuple[str, ...]:
    """Where no arm beats the control, `power` counts false alarms."""
    means = results.true_mean
    control = means.where(means.arm == results.attrs.get("control")).max()
    return ("bias", "coverage") if means.max() > control else ("bias", "coverage", "power")
