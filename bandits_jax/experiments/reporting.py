"""Running one experiment's job, then writing its tables and figures and making its printout."""

import logging
from typing import Any

from bandits_jax import experiments
from bandits_jax.command import Request
from bandits_jax.experiments.plotting import job_figures
from bandits_jax.figures.style import save
from bandits_jax.results.ownership import claim, write_csv
from bandits_jax.results.statistics import summarize
from bandits_jax.sweeps.runner import run_job

log = logging.getLogger(__name__)


def run_and_report(command: str, settings: Any, request: Request) -> str:
    experiment, (folder, learners, swept) = experiments.named(command), request
    job = experiment.make_job(settings, learners)
    figures = [f"{name}.png" for name in ("figure", *experiment.figures)]
    claim(folder, ["summary.csv", *figures, *experiment.tables])
    if reading := job.fixed.attrs.get("reading"):
        log.info("%s", reading)
    results = run_job(job, folder, progress=True, swept=swept)
    summary = summarize(results, swept)
    write_csv(folder / "summary.csv", summary)
    body = experiment.report(results, summary, folder)
    for name, figure in job_figures(results).items():
        save(figure, folder / name, ["png"])
    heading = [f"{key}={value}" for key, value in swept.items()]
    footer = f"{results.sizes['seed']} seeds on {results.attrs['device']}. Saved in {folder}"
    return "\n".join(["", *([" ".join(heading)] if heading else []), body, footer])
