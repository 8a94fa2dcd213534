"""Simulate what is missing, then draw every figure and write the tables."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from bandits_jax.command import Request
from bandits_jax.figures.style import FORMATS, save
from bandits_jax.reproduce import ReproduceSettings, paper_claims, poster
from bandits_jax.reproduce.paper_figures import FIGURE_NUMBERS, paper_figures
from bandits_jax.reproduce.study import Study
from bandits_jax.reproduce.verdicts import Claim, judge
from bandits_jax.results.digits import with_interval
from bandits_jax.results.files import RESULTS_FILE, markdown
from bandits_jax.results.ownership import claim, write_csv, write_report

Tables = dict[str, pd.DataFrame]


def reproduce(settings: ReproduceSettings, request: Request) -> str:
    """Write everything, and return the verdicts for printing."""
    folder = request.folder
    _claim_files(settings, folder)
    claims: Tables = {}
    sections = []
    if "paper" in settings.sources:
        claims |= _paper(Study(settings, folder / "runs"), folder / "figures")
    if "poster" in settings.sources:
        runs = poster.simulate_poster(settings, folder / "runs" / "tradeoff")
        for name, figure in poster.poster_figures(runs):
            save(figure, folder / "figures" / f"poster_{name}")
        claims["Poster"] = _judged(poster.poster_claims(runs))
        table = poster.educational_table(runs)
        write_csv(folder / "educational.csv", table)
        title = "The educational table, on the synthetic 64-arm instance"
        sections.append(f"### {title}\n\n{_markdown(table.drop(columns='instance'))}")

    write_csv(folder / "claims.csv", pd.concat(claims, names=["scope"]).reset_index("scope"))
    sections[:0] = [f"### {scope}\n\n{_markdown(_readable(x))}" for scope, x in claims.items()]
    write_report(folder / "claims.md", ("\n\n".join(sections) + "\n").encode())
    lines = []
    for scope, table in claims.items():
        lines += ["", scope, *(f"  {row.verdict:<21}{row.claim}" for row in table.itertuples())]
    return "\n".join([*lines, "", f"Figures and claims.md are in {folder}"])


def _claim_files(settings: ReproduceSettings, folder: Path) -> None:
    """Refuse before hours of work, and not after them, to replace a file of the user's."""
    tables, figures = ["claims.csv", "claims.md"], []
    if "paper" in settings.sources:
        figures += [f"figure_{number}" for number in FIGURE_NUMBERS]
    if "poster" in settings.sources:
        tables.append("educational.csv")
        figures += [f"poster_{name}" for name in poster.FIGURES]
    # Only version 0.2.0 left a `.lock` beside each run.
    runs = [x for x in (folder / "runs").rglob(RESULTS_FILE) if x.with_name(".lock").exists()]
    runs += [x for x in [folder / "claims.csv"] if runs and x.exists()]
    claim(folder, tables, runs)
    claim(folder / "figures", [f"{name}.{x}" for name in figures for x in FORMATS], runs)


def _paper(study: Study, figures: Path) -> Tables:
    for number, figure in paper_figures(study):
        save(figure, figures / f"figure_{number}")
    model = study.settings.expert_model
    claims = {
        f"Paper: all four sizes, {model} experts": _judged(
            paper_claims.main_claims(study, model, study.sizes)
        )
    }
    return claims | smallest_size(study, "kernel_ridge") | smallest_size(study, "kernel_ucb")


def smallest_size(study: Study, model: str) -> Tables:
    claims = [
        *paper_claims.main_claims(study, model, study.sizes[:1]),
        *paper_claims.remarks(study, model),
    ]
    return {f"Paper: 4 arms and 4 experts, {model} experts": _judged(claims)}


def _judged(claims: Iterable[Claim]) -> pd.DataFrame:
    return pd.DataFrame(map(judge, claims))


def _readable(claims: pd.DataFrame) -> pd.DataFrame:
    rows = [
        {
            "Claim": row["claim"],
            "Test": row["test"],
            "Mean [95% interval]": with_interval(row["mean"], row["low"], row["high"]),
            "Weakest cell": f"{row['weakest_cell']:.2g}",
            "Cells for / against / all": "{cells_for} / {cells_against} / {cells}".format(**row),
            "Verdict": f"**{row['verdict']}**",
        }
        for _, row in claims.iterrows()
    ]
    return pd.DataFrame(rows)


def _markdown(table: pd.DataFrame) -> str:
    return markdown(table.map(lambda x: f"{x:.4g}" if isinstance(x, float) else x))
