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
from bandits_jax.results.digits import as_interval, rounded, with_error
from bandits_jax.results.files import as_text
from bandits_jax.results.ownership import write_csv

EXPERTS_SHOWN = 5


def report(results: xr.Dataset, summary: pd.DataFrame, folder: Path) -> str:
    gains, experts = gains_over_vote(results), expert_table(results)
    write_csv(folder / "gains.csv", gains)
    write_csv(folder / "experts.csv", experts, for_spreadsheets=True)
    errors = ((gains.high_over_orders - gains.low_over_orders) / 4).fillna(0)
    rewards = summary[summary.metric == "reward"].set_index("learner").loc[gains.learner]
    shown = gains[["learner"]].assign(
        reward=list(map(with_error, rewards["mean"], rewards["sem"], strict=True))
    )
    shown["gain over vote"] = list(map(rounded, gains.gain, errors, strict=True))
    for over in ("orders", "tasks"):
        ends = zip(gains[f"low_over_{over}"], gains[f"high_over_{over}"], strict=True)
        shown[f"95% over {over}"] = [as_interval(*pair) for pair in ends]
    best = results.arm.values[results.arm_reward.values.argmax()]
    lines = [
        shown.to_string(index=False),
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
            as_text(ends, ".2f"),
        ]
    return "\n".join(lines)
