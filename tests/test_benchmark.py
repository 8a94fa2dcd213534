import pandas as pd
import pytest

import bandits_jax as bj
from bandits_jax.benchmark import run, timing


@pytest.mark.slow
def test_the_benchmark_checks_times_and_saves_every_case(cli, tmp_path):
    printed = cli("benchmark", "seconds=0.2", "out=x").stdout
    table = pd.read_csv(tmp_path / "x" / "benchmark.csv")
    assert table.case.tolist() == [case.name for case in run.cases()]
    assert table.figures_checked.tolist() == [58, 12, 42, 42, 8]
    assert (table[["runs_per_s", "compile_s", "peak_gb"]] > 0).all(axis=None)
    assert (table.steps_per_s / table.runs_per_s).round().tolist() == [1000] * 4 + [10_000]
    assert "All 162 reference figures agree" in printed


@pytest.mark.slow
def test_a_case_that_disagrees_gets_an_error_and_no_rate():
    case = run.cases()[-1]
    wrong = case._replace(keys=case.keys | {"eta": 3.0})
    with pytest.raises(bj.BanditsError, match=r"forcing_balance on .* disagrees"):
        timing.isolated(run.measure, wrong, {})
