"""The `benchmark` command: the four shapes and ForcingBalance, each checked and then timed."""

import logging
from typing import Any, NamedTuple

import jax
import pandas as pd
import xarray as xr

from bandits_jax.benchmark import BenchmarkSettings, agreement
from bandits_jax.benchmark.timing import SHAPES, isolated, time_job
from bandits_jax.catalog import PAPER_LEARNERS
from bandits_jax.command import Request
from bandits_jax.errors import BanditsError
from bandits_jax.results.ownership import claim, write_csv
from bandits_jax.simulation.cdm import REFERENCE_ROWS

log = logging.getLogger(__name__)
RESULT_FILE = "benchmark.csv"


class Case(NamedTuple):
    name: str
    experiment: str
    keys: dict[str, Any]
    reference: pd.DataFrame


def benchmark(settings: BenchmarkSettings, request: Request) -> str:
    """Save the table, and return it for printing."""
    folder = request.folder
    claim(folder, [RESULT_FILE])
    rows = []
    for case in cases():
        log.info("Checking and timing %s", case.name)
        rows.append(isolated(measure, case, settings.model_dump()))
    table = pd.DataFrame(rows)
    write_csv(folder / RESULT_FILE, table.assign(jax=jax.__version__))
    rates: Any = dict.fromkeys(("runs_per_s", "steps_per_s"), "{:,.0f}".format)
    shown = table.drop(columns=["device", "figures_checked"])
    lines = [
        f"\nAll {table.figures_checked.sum()} reference figures agree.",
        shown.to_string(index=False, float_format="{:.2f}".format, formatters=rates),
        f"On {table.device[0]}, with JAX {jax.__version__}. Saved in {folder / RESULT_FILE}",
    ]
    return "\n".join(lines)


def cases() -> list[Case]:
    plain = agreement.cdm_rows().query("options == '' and configuration == 'homogeneous'")
    plain = plain[plain.learner.isin([*PAPER_LEARNERS, *REFERENCE_ROWS])]
    shapes = [
        Case(
            f"cdm arms={arms} experts={experts}",
            "cdm",
            {"learners": PAPER_LEARNERS, "arms": arms, "experts": experts},
            plain[(plain.arms == arms) & (plain.experts == experts)],
        )
        for arms, experts in SHAPES
    ]
    name = "forcing_balance"
    rows = agreement.tradeoff_rows().query(f"learner == '{name}' and w == 0.9 and n == 10000")
    return [*shapes, Case(name, "tradeoff", {"learners": [name]}, rows)]


def measure(case: Case, keys: dict[str, Any]) -> dict[str, Any]:
    """A run is one seed at one Δ, or at one w. A wrong result gets an error and no rate."""
    found: dict[str, Any] = {}
    judge = agreement.judge_cdm if case.experiment == "cdm" else agreement.judge_tradeoff

    def check(results: xr.Dataset) -> None:
        table = judge(results, case.reference)
        if not (wrong := table[~(table.used <= 1)]).empty:
            raise BanditsError(
                f"{case.name} on {results.device} disagrees with the reference figures; "
                f"try backend=reference, and please report this:\n{wrong.to_string(index=False)}"
            )
        found.update(figures=len(table), runs=results.sizes.get("delta", 1), steps=results.step[-1])

    timing = time_job(case.experiment, check=check, **case.keys, **keys)
    return {
        "case": case.name,
        "runs_per_s": timing.seeds_per_s * found["runs"],
        "steps_per_s": timing.seeds_per_s * found["runs"] * int(found["steps"]),
        "compile_s": timing.compile_s,
        "peak_gb": timing.peak_gb,
        "chunk_seeds": timing.chunk_seeds,
        "figures_checked": found["figures"],
        "device": timing.plan,
    }
