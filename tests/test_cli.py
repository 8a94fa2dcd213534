import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bandits_jax as bj
from bandits_jax.cli.job import folder_name
from bandits_jax.cli.overrides import prepare

QUICK = ["tradeoff", "learners=ucb", "steps=200", "curve_points=4", "chunk_seeds=2", "seeds=8"]


@pytest.mark.slow
def test_a_multirun_names_its_folders_and_plots(cli, tmp_path):
    words = ["configuration=homogeneous,heterogeneous", "deltas=[0,0.5]", "seeds=4", "steps=50"]
    learners = ["learners=[meta_cmab,wmv]", "learners.meta_cmab.ridge=5"]
    done = cli("cdm", "-m", *words, *learners, "out=mes résultats")
    assert done.stdout.count("Mean scaled reward") == 2 and " x cpu" in done.stderr
    job = tmp_path / "mes résultats" / "configuration=heterogeneous"
    summary, results = pd.read_csv(job / "summary.csv"), bj.load_results(job)
    assert " ".join(summary) == "configuration learner delta metric mean std sem seeds"
    row = summary.query("learner == 'wmv' and delta == 0.5 and metric == 'scaled_reward'").iloc[0]
    values = results.scaled_reward.sel(learner="wmv", delta=0.5).values
    np.testing.assert_allclose(
        [row["mean"], row["sem"]], [values.mean(), values.std(ddof=1) / 2], rtol=1e-4
    )
    assert json.loads(results.attrs["config"])["learners.meta_cmab.ridge"] == 5
    assert (job / "figure.png").read_bytes().startswith(b"\x89PNG")
    written = cli("plot", "mes résultats").stdout.split("\n")
    assert {Path(x).name for x in written} >= {"reward_by_bias.pdf", "reward_over_time.png"}


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("arms=0", "arms=0: Input should be greater than or equal to 2"),
        ("deltas=[1.5]", "deltas=[1.5]: Input should be less than or equal to 1"),
        ("configuration=polarised", "'homogeneous', 'heterogeneous' or 'polarized'"),
        ("learners=[nope]", "learners 'nope'. Allowed: corral"),
        ("+seedz=3", "'seedz'. Did you mean seeds?"),
        ("arms=4,32", "add -m"),
        ("arms", "arms"),
        ("learners.meta_cmab.ridg=1", "ridg"),
    ],
)
@pytest.mark.slow_after(3)
def test_bad_input_gets_a_short_message_and_leaves_nothing(cli, tmp_path, word, message):
    error = cli("cdm", word, status=1).stderr
    assert message in error and len(error) < 500
    assert not list(tmp_path.iterdir())


def test_help_lists_keys_and_choices(cli):
    assert "reproduce" in cli("--help").stdout
    text = cli("cdm", "--help").stdout
    assert "confidence_noise=[0]" in text and "square_cb_neural" in text


def test_words_are_quoted_only_where_hydra_needs_it():
    words = ["table=d'été, 2.csv", "task=[sujet,numéro]", "worker=!id", "learners=wmv", "seeds=3"]
    assert prepare("replay", words) == (
        [
            r"table='d\'été, 2.csv'",
            "task=[sujet,'numéro']",
            "worker='!id'",
            "learners=[wmv]",
            "seeds=3",
        ],
        [],
    )
    assert prepare("replay", ["-m", "table=a.csv,b.csv", "seeds=range(1,3)"])[1] == [
        "table",
        "seeds",
    ]


def test_folder_names_stay_apart_and_inside_the_sweep():
    assert folder_name({"arms": 4, "deltas": [0, 0.5]}) == "arms=4,deltas=0+0.5"
    names = {folder_name({"table": path}) for path in ("../a/b.csv", "../a_b.csv")}
    assert len(names) == 2 and not any("/" in name for name in names)


@pytest.mark.slow
def test_one_failed_job_leaves_the_others_usable(cli, tmp_path):
    done = cli(*QUICK, "-m", "w=0.1,7,0.9", "out=x", status=1)
    assert "error in w=7: w=7" in done.stderr
    assert [float(x.w[0]) for x in bj.load_sweep(tmp_path / "x")] == [0.1, 0.9]


@pytest.mark.slow
@pytest.mark.parametrize("launcher", ["joblib", "submitit_local"])
def test_launchers_match_one_plain_job(cli, tmp_path, launcher):
    cli(*QUICK, "-m", "first_seed=0,8", f"launcher={launcher}", "out=x")
    expected = bj.run_tradeoff("ucb", steps=200, curve_points=4, chunk_seeds=2, seeds=16)
    np.testing.assert_array_equal(bj.load_results(tmp_path / "x").regret, expected.regret)


def test_the_slurm_config_composes(cli):
    assert "gpus_per_node: 1" in cli("cdm", "launcher=slurm", "--cfg", "hydra").stdout


@pytest.mark.slow
def test_workers_names_stay_text(cli, tmp_path):
    names = ["=1+1", "$x^$", "Zoë", "-5"]
    rows = [
        f"{t},{name},{(t + (i == 1)) % 2},{t % 2}"
        for t in range(20)
        for i, name in enumerate(names)
    ]
    (tmp_path / "a.csv").write_text("\n".join(["task,worker,label,gold", *rows]), "utf-8")
    printed = cli("replay", "table=a.csv", "learners=meta_cmab", "seeds=2", "out=x").stdout
    assert all(name in printed for name in names)
    experts = pd.read_csv(tmp_path / "x" / "experts.csv", dtype=str).expert
    assert set(experts) == {"'=1+1", "$x^$", "Zoë", "-5"}
    results = bj.load_results(tmp_path / "x")
    assert set(results.expert.values) == set(names)
    labels = [x.get_text() for x in bj.plot(results)["expert_weights"].axes[0].get_yticklabels()]
    assert labels[-1] == r"\$x^\$ (20)" and "=1+1 (20)" in labels
