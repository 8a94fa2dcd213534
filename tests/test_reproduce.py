from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from bandits_jax.reproduce import ReproduceSettings, poster
from bandits_jax.reproduce.run import smallest_size
from bandits_jax.reproduce.study import Study
from bandits_jax.reproduce.verdicts import Claim, judge

PAGE = Path(__file__).parent.parent / "docs" / "claims.md"


def published():
    """The page's claims by scope: each one's statement, test, mean with interval, and verdict."""
    found = {}
    for section in PAGE.read_text("utf-8").split("### ")[1:]:
        scope, *lines = section.splitlines()
        rows = [line.strip("| ").split(" | ") for line in lines if line.endswith("** |")]
        found[scope] = [(*row[:3], row[-1].strip("*")) for row in rows]
    return {scope: rows for scope, rows in found.items() if rows}


@pytest.mark.parametrize(
    ("means", "keys", "verdict"),
    [
        ([1, 2], {}, "holds"),
        ([1, 0], {}, "holds where decided"),
        ([1, 1, -1], {}, "fails in part"),
        ([1, 1, -1], {"mostly": True}, "holds"),
        ([-1, 0], {}, "fails"),
        ([0], {}, "undecided"),
        ([-1], {"above": -2}, "holds"),
        ([0.5, -0.5], {"within": 1}, "holds"),
        ([0.5, -2], {"within": 1}, "fails in part"),
    ],
)
def test_verdicts_follow_the_intervals(means, keys, verdict):
    samples = xr.DataArray(np.add.outer(np.linspace(-0.1, 0.1, 20), means), dims=("seed", "cell"))
    assert judge(Claim("", "", samples, **keys))["verdict"] == verdict


@pytest.mark.slow
@pytest.mark.thorough
def test_a_small_reproduction_has_every_figure_and_simulates_nothing_twice(cli, tmp_path):
    words = ["reproduce", "seeds=8", "many=5", "steps=100", "out=x"]
    cli(*words)
    numbers = [f"{n:02d}" for n in range(1, 11)] + [f"A{n:02d}" for n in range(1, 16)]
    drawn = {path.name for path in (tmp_path / "x" / "figures").iterdir()}
    assert drawn >= {f"figure_{n}.{suffix}" for n in numbers for suffix in ("png", "pdf")}
    claims = pd.read_csv(tmp_path / "x" / "claims.csv")
    assert claims.scope.nunique() == 4 and claims["mean"].notna().all()
    assert "seeds to a chunk" not in cli(*words).stderr
    listed = [(scope, row[0]) for scope, rows in published().items() for row in rows]
    assert listed == list(zip(claims.scope, claims.claim, strict=True))


@pytest.mark.slow
@pytest.mark.optimised
def test_the_claims_page_is_not_stale(tmp_path):
    """Two of its tables are made again. Rounding may move a mean, but not out of its interval."""
    settings = ReproduceSettings()
    tables = smallest_size(Study(settings, tmp_path), "kernel_ridge")
    claims = poster.poster_claims(poster.simulate_poster(settings, tmp_path / "poster"))
    for scope, table in (tables | {"Poster": pd.DataFrame(map(judge, claims))}).items():
        for (claim, test, figures, verdict), row in zip(
            published()[scope], table.itertuples(), strict=True
        ):
            assert (claim, test, verdict) == (row.claim, row.test, row.verdict)
            reach = max((row.high - row.low) / 2, 1e-3 * abs(row.mean))
            assert float(figures.split()[0]) == pytest.approx(row.mean, abs=reach), claim
