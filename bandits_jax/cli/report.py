"""Running one experiment's job, then writing its tables and figure and making its printout."""

import logging
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

from bandits_jax.figures.style import save
from bandits_jax.figures.sweep import job_figures
from bandits_jax.results.identity import config_of
from bandits_jax.results.ownership import claim, write_csv
from bandits_jax.results.statistics import (
    expert_table,
    gains_over_vote,
    most_and_least_trusted,
    summarize,
    weighing_learners,
)
from bandits_jax.sweeps.experiments import JOBS
from bandits_jax.sweeps.runner import run_job

log = logging.getLogger(__name__)
EXPERTS_SHOWN = 5
REPORTS = ("summary.csv", "figure.png")
REPLAY_REPORTS = ("gains.csv", "gains.png", "experts.csv", "expert_weights.png")


def run_and_report(
    command: str, settings: Any, learners: Any, folder: Path, swept: dict[str, Any]
) -> str:
    job = JOBS[command](settings, learners)
    claim(folder, REPORTS + REPLAY_REPORTS * (command == "replay"))
    if reading := job.fixed.attrs.get("reading"):
        log.info("%s", reading)
    results = run_job(job, folder, progress=True, swept=swept)
    summary = summarize(results, swept)
    write_csv(folder / "summary.csv", summary)
    if command == "replay":
        body = _replay_report(results, folder)
    else:
        body = (_cdm_report if command == "cdm" else _tradeoff_report)(results, summary)
    for name, figure in job_figures(results).items():
        save(figure, folder / name, ["png"])
    heading = [f"{key}={value}" for key, value in swept.items()]
    footer = f"{results.sizes['seed']} seeds on {results.attrs['device']}. Saved in {folder}"
    return "\n".join(["", *([" ".join(heading)] if heading else []), body, footer])


def _cdm_report(results: xr.Dataset, summary: pd.DataFrame) -> str:
    rows = summary[summary.metric == "scaled_reward"]
    cases = [dim for dim in ("confidence_noise", "delta") if dim in results.dims]
    table = rows.pivot_table("mean", cases, "learner", sort=False).reset_index()
    errors = f" (standard errors up to {rows['sem'].max():.3f})" if len(results.seed) > 1 else ""
    return f"Mean scaled reward{errors}\n{_text(table, '.3f')}"


def _tradeoff_report(results: xr.Dataset, summary: pd.DataFrame) -> str:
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
        _text(table.reset_index(), ".6g"),
        "",
        "Optimal share of the pulls" + f", at least {config['lambda_min']:g} each" * restricted,
        _text(truth.join(shares).reset_index(), ".7g", dict.fromkeys(shares, "{:.4f}".format)),
    ]
    return "\n".join([config["title"], *lines] if config["title"] else lines)


def _replay_report(results: xr.Dataset, folder: Path) -> str:
    gains, experts = gains_over_vote(results), expert_table(results)
    write_csv(folder / "gains.csv", gains)
    # The byte-order mark makes spreadsheets read accents in the workers' names.
    write_csv(folder / "experts.csv", experts, "utf-8-sig")
    shown = gains[["learner", "reward", "gain"]].rename(columns={"gain": "gain over vote"})
    for over in ("orders", "tasks"):
        ends = zip(gains[f"low_over_{over}"], gains[f"high_over_{over}"], strict=True)
        shown[f"95% over {over}"] = [
            "-" if pd.isna(low) else f"[{low:+.4f}, {high:+.4f}]" for low, high in ends
        ]
    best = results.arm.values[results.arm_reward.values.argmax()]
    lines = [
        _text(shown, ".4f"),
        f"The best constant answer is {best}. Use the interval over tasks to claim a winner.",
    ]
    if weighing_learners(results):
        label, ends = most_and_least_trusted(results, EXPERTS_SHOWN)
        lines += [
            "",
            f"Most and least trusted by {label} (experts.csv has all)",
            _text(ends, ".3f"),
        ]
    return "\n".join(lines)


def _text(table: pd.DataFrame, spec: str, formatters: Any = None) -> str:
    return table.to_string(
        index=False, float_format=lambda x: format(x, spec), formatters=formatters
    )
