"""The files and the printout of `allocate`."""

import math
from pathlib import Path

import pandas as pd

from bandits_jax.command import Request
from bandits_jax.errors import require
from bandits_jax.live.study import AllocateSettings
from bandits_jax.live.study.allocate import allocation_table
from bandits_jax.results.digits import as_setting
from bandits_jax.results.ownership import claim, write_csv

ALLOCATION_FILE, ESTIMATES_FILE = "allocation.csv", "intervals.csv"
MEASURED = ["estimate", "low", "high", "least_lead"]


def run_and_report(settings: AllocateSettings, request: Request) -> str:
    folder = request.folder
    written = [(folder / name).resolve() for name in (ALLOCATION_FILE, ESTIMATES_FILE)]
    own_output = Path(settings.outcomes or "").expanduser().resolve() in written
    require(not own_output, "outcomes", settings.outcomes, "another file than those written in out")
    claim(folder, [ALLOCATION_FILE, ESTIMATES_FILE])
    table = allocation_table(settings, request.learners)
    write_csv(folder / ALLOCATION_FILE, table[["arm", "count"]], for_spreadsheets=True)
    # Written out in full, since eight digits may all go to an offset.
    estimates = _rounded(table, 6, "").drop(columns="count")
    write_csv(folder / ESTIMATES_FILE, estimates, for_spreadsheets=True)

    shown = _rounded(table, 3, "-")
    if isinstance(least := settings.least_shares(table.arm.tolist()), list):
        shown.insert(1, "lambda_min", least)
    control, w = table.attrs["control"], as_setting(settings.w)
    lines = [
        f"The next {settings.batch} participants, by {table.attrs['learner']} at w={w}",
        shown.to_string(index=False),
        "low and high bound a 95% interval that allows for adaptive sampling.",
        "For least_lead, name the arm to beat with control=NAME."
        if control is None
        else f"An arm with least_lead above 0 is shown to beat {control}.",
        f"Saved in {folder / ALLOCATION_FILE}",
    ]
    return "\n".join(lines)


def _rounded(table: pd.DataFrame, digits: int, missing: str) -> pd.DataFrame:
    """With the decimals that give the narrowest interval's width `digits` digits."""
    widths = (table.high - table.low).loc[lambda x: x > 0]
    decimals = max(digits - 1 - math.floor(math.log10(widths.min())), 0) if len(widths) else None

    def written(x: float) -> str:
        return (
            missing if math.isnan(x) else f"{x:z.15g}" if decimals is None else f"{x:z.{decimals}f}"
        )

    return table.assign(**{name: table[name].map(written) for name in MEASURED})
