"""The tables and the printout of `replay`."""

from pathlib import Path

import pandas as pd
import xarray as xr

from bandits_jax.experiments.replay.statistics import (
    expert_table,
    gains_over_vote,
    most_and_least_trusted,
    weighing_learners,
)
from bandits_jax.results.files import as_text
from bandits_jax.results.ownership import write_csv

EXPERTS_SHOWN = 5


def report(results: xr.Dataset, summary: pd.DataFrame, folder: Path) -> str:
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
        as_text(shown, ".4f"),
        f"The best constant answer is {best}. Use the interval over tasks to claim a winner.",
    ]
    if "best_expert" in results.learner:
        expert = results.expert.values[results.expert_overall_reward.values.argmax()]
        lines.insert(1, f"The best single expert is {expert}, with a guess for each task skipped.")
    if weighing_learners(results):
        label, ends = most_and_least_trusted(results, EXPERTS_SHOWN)
        lines += [
            "",
            f"Most and least trusted by {label} (experts.csv has all)",
            as_text(ends, ".3f"),
        ]
    return "\n".join(lines)
