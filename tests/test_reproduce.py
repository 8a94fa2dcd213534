import numpy as np
import pandas as pd
import pytest
import xarray as xr

from bandits_jax.reproduce.verdicts import Claim, judge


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
def test_a_small_reproduction_has_every_figure_and_simulates_nothing_twice(cli, tmp_path):
    words = ["reproduce", "seeds=8", "many=5", "steps=100", "out=x"]
    cli(*words)
    numbers = [f"{n:02d}" for n in range(1, 11)] + [f"A{n:02d}" for n in range(1, 16)]
    drawn = {path.name for path in (tmp_path / "x" / "figures").iterdir()}
    assert drawn >= {f"figure_{n}.{suffix}" for n in numbers for suffix in ("png", "pdf")}
    claims = pd.read_csv(tmp_path / "x" / "claims.csv")
    assert claims.scope.nunique() == 4 and claims["mean"].notna().all()
    assert "seeds to a chunk" not in cli(*words).stderr
