import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special

import bandits_jax as bj
from bandits_jax.command import Request
from bandits_jax.prediction import PredictSettings, features, regression
from bandits_jax.prediction.groups import Grouping
from bandits_jax.prediction.report import report
from bandits_jax.tables.records import Cells
from benchmarks import crowds
from benchmarks.prediction import calibration_error


def reported(folder, **keys):
    return report(PredictSettings(**keys), Request(folder, {}, {}))


def answered(table, share=0.2, **keys):
    """The answers when the first tasks keep their gold, and whether each is right."""
    column = "gold" if "gold" in table else "reward"
    shown = table.task < share * table.task.nunique()
    found = bj.predict(table.assign(**{column: table[column].where(shown)}), **keys)
    assert found.task.tolist() == sorted(set(table.task[~shown]))
    if "arm" in table:
        rewards = table.groupby(["task", "arm"]).reward.first().unstack().to_numpy()
        found["right"] = rewards[found.task, found.answer] == rewards.max(1)[found.task]
    else:
        found["right"] = table.groupby("task")[column].first()[found.task].array == found.answer
    return found


def dawid_skene(table, share=0.2):
    """The accuracy of the plain method, in float64."""
    gold = table.groupby("task").gold.first().to_numpy()
    shown, arms = np.arange(len(gold)) < share * len(gold), gold.max() + 1
    votes = np.zeros((len(gold), table.worker.max() + 1, arms))
    votes[table.task, table.worker, table.label] = 1
    beliefs = votes.sum(1) / votes.sum((1, 2))[:, None]
    for _ in range(30):
        beliefs[shown] = np.eye(arms)[gold[shown]]
        counts = np.tensordot(votes, beliefs, (0, 0)) + 1e-10
        logits = np.tensordot(votes, np.log(counts / counts.sum(1, keepdims=True)), 2)
        beliefs = special.softmax(logits + np.log(beliefs.mean(0)), 1)
    return (beliefs.argmax(1) == gold)[~shown].mean()


@pytest.fixture(scope="module")
def small():
    table = crowds.confusing(np.random.default_rng(0), 60, 5, 4, 3)
    return table.assign(gold=table.gold.where(table.task < 25))


def test_counts_leave_out_the_tasks_own_answers():
    rng = np.random.default_rng(0)
    votes = Cells(*(rng.integers(n, size=40) for n in (6, 3, 3)), rng.random(40))
    beliefs = rng.dirichlet(np.ones(3), 6)
    counts = Grouping.of(votes.expert, votes, (6, 3)).counts(beliefs, beliefs[votes.task].T)
    for k, a in np.ndindex(3, 40):
        others = (votes.expert == votes.expert[a]) & (votes.task != votes.task[a])
        weight = others * votes.value * beliefs[votes.task, k]
        side, label = (votes.arm == k) == (votes.arm[a] == k), votes.arm == votes.arm[a]
        expected = weight.sum(), weight @ side, weight @ label
        assert [x[k, a] for x in counts] == pytest.approx(expected, abs=1e-5)


def test_the_regression_finds_the_most_probable_weight():
    rng = np.random.default_rng(1)
    score = rng.normal(size=(2000, 3))
    gold = np.eye(3)[(2 * score + rng.gumbel(size=score.shape)).argmax(1)]
    weight = optimize.minimize_scalar(
        lambda w: (w / 0.1) ** 2 / 2 - (gold * special.log_softmax(w * score, 1)).sum()
    ).x
    found = regression.regress(0 * score, [features.scores(0.1, score)], gold, np.zeros(3), rng)
    np.testing.assert_allclose(found, special.softmax(weight * score, 1), atol=2e-3)


def test_layout_order_and_format_change_nothing(small, tmp_path):
    expected = bj.predict(small)
    wide = small.pivot(index=["task", "gold"], columns="worker", values="label").iloc[::-1, ::-1]
    pd.testing.assert_frame_equal(bj.predict(wide, workers="?"), expected)
    small.sample(frac=1, random_state=0).to_parquet(path := tmp_path / "t.parquet")
    found = bj.predict(path)
    pd.testing.assert_frame_equal(found.astype({"task": int, "answer": int}), expected)
    assert found.attrs == expected.attrs


def test_every_task_without_gold_is_answered_under_its_own_names(tmp_path):
    rows = [f"{t:03},a/b,{x},{x},{x}.0" for t, x in enumerate([1, 2, 1] * 4)]
    rows += ["NA,é,2,2,", "1.2E+01,x,1,,", "-1,x,,,"]
    (path := tmp_path / "t.csv").write_text("\n".join(["id,task,ann,bob,gold", *rows]), "utf-8")
    printed = reported(tmp_path, table=path, task="id", workers=["ann", "bob"])
    found = pd.read_csv(tmp_path / "predictions.csv", dtype=str, keep_default_na=False)
    assert list(found) == ["task", "answer", "probability"] and "12 tasks with gold" in printed
    assert found.set_index("task").answer.to_dict() == {"NA": "2", "1.2E+01": "1", "-1": "1"}
    joined = bj.predict(path, task=["id", "task"], workers="*").set_index("task")
    assert joined.loc["NA/é", ["answer", "id", "task_task"]].tolist() == ["2", "NA", "é"]


def test_a_table_may_have_no_gold_or_nothing_else(small, tmp_path):
    found = bj.predict(small.drop(columns="gold"))
    assert len(found) == 60 and found.attrs["gold_tasks"] == 0 and np.isnan(found.attrs["gain"])
    found = bj.predict(small.dropna())
    assert found.empty and found.attrs["gold_tasks"] == 25
    with pytest.raises(bj.InputError, match=r"no gold \(gold=truth\)"):
        bj.predict(small, gold="truth")
    with pytest.raises(bj.InputError, match="no column for reward=reward"):
        bj.predict(small.rename(columns={"label": "value"}), scale=[0, 2])


def test_neither_an_input_nor_a_users_file_is_replaced(small, tmp_path):
    small.to_csv(path := tmp_path / "predictions.csv")
    small.to_csv(other := tmp_path / "t.csv")
    for table, message in ((path, "is an input"), (other, "did not write")):
        with pytest.raises(bj.StorageError, match=message):
            reported(tmp_path, table=table)
    assert path.read_bytes() == other.read_bytes()


def test_only_the_same_table_replaces_its_predictions(small, tmp_path):
    table, other, out = tmp_path / "t.csv", tmp_path / "u.csv", tmp_path / "out"
    small = small.assign(gold=None, second=small.label)
    for rows in (small[small.task < 50], small):
        rows.to_csv(table)
        reported(out, table=table)
    saved = pd.read_csv(out / "predictions.csv")
    assert len(saved) == 60
    small.to_csv(other)
    small.assign(task=small.task + 10).to_csv(table)
    for keys, message in (
        ({"table": other}, r"t\.csv"),
        ({"table": table, "label": "second"}, "label=label"),
        ({"table": table}, "10 tasks that are gone"),
    ):
        with pytest.raises(bj.StorageError, match=message):
            reported(out, **keys)
    pd.testing.assert_frame_equal(pd.read_csv(out / "predictions.csv"), saved)
    (out / "predictions.csv").unlink()
    assert "Answered 60 tasks" in reported(out, table=other)


@pytest.mark.parametrize(
    ("code", "tasks", "answered_too"),
    [("NA", 30, False), ("n/a", 1, False), ("unchecked", 30, False), ("NA", 30, True)],
)
def test_gold_that_may_mean_none_is_refused(small, code, tasks, answered_too):
    table = small.astype({"gold": object, "label": object})
    table.loc[table.task >= 60 - tasks, "gold"] = code
    if answered_too:
        table.loc[::7, "label"] = code
    with pytest.raises(bj.InputError, match=f"for {tasks} tasks.*missing=.*{code}"):
        bj.predict(table)
    assert len(bj.predict(table, missing=[code])) == 35


def test_a_real_class_may_be_called_na_or_be_rare_and_unnamed():
    places = ["NA", "EU"] * 10
    table = pd.DataFrame({"ann": places, "bob": places, "gold": ["AS", *places[1:18], None, None]})
    assert bj.predict(table, workers=["ann", "bob"]).answer.tolist() == ["NA", "EU"]


def test_a_table_past_the_limit_is_refused():
    table = pd.DataFrame({"task": range(11_000), "worker": "w", "label": np.arange(11_000) % 1000})
    with pytest.raises(bj.InputError, match="the limit is 50,000,000"):
        bj.predict(table)


@pytest.mark.slow
def test_the_cross_validation_sees_no_held_out_gold():
    """The gold is noise, and there are enough workers to memorise it."""
    rng = np.random.default_rng(0)
    table = crowds.confusing(rng, 600, 400, 6, 2)
    found = bj.predict(table.assign(gold=rng.integers(2, size=600)[table.task]))
    assert abs(found.attrs["accuracy"] - 0.5) < 3 * found.attrs["accuracy_sem"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("crowd", "lead"),
    [
        ("confusing, binary", -0.01),
        ("confusing, 4 classes, dense", -0.01),
        ("confusing, rare class", -0.01),
        ("confusing, very sparse", 0.02),
        ("ratings", 0.02),
        ("models, 10 classes", 0.02),
    ],
)
@pytest.mark.thorough_after(3)
def test_it_keeps_up_with_dawid_skene_and_is_calibrated(crowd, lead):
    tables = [crowds.CROWDS[crowd](np.random.default_rng(seed)) for seed in (50, 51, 52)]
    found = pd.concat(map(answered, tables), ignore_index=True)
    assert found.right.mean() >= np.mean(list(map(dawid_skene, tables))) + lead
    assert calibration_error(found) < 0.05


@pytest.mark.slow
@pytest.mark.parametrize("crowd", ["forecasts", "values"])
def test_values_and_forecasts_beat_their_mean(crowd):
    found = [answered(crowds.CROWDS[crowd](np.random.default_rng(seed)), 0.4) for seed in range(6)]
    assert np.mean([x.attrs["gain"] for x in found]) > 0
    assert calibration_error(pd.concat(found, ignore_index=True)) < 0.05


@pytest.mark.slow
@pytest.mark.parametrize("keys", [{"context": "topic"}, {"context": "size"}, {"order_by": "size"}])
def test_it_learns_where_each_expert_is_right(keys):
    rng = np.random.default_rng(0)
    gold, size = rng.integers(3, size=500), rng.random(500)
    guesses, large = rng.integers(3, size=(2, 500)), size > 0.6
    table = pd.DataFrame({"gold": gold, "size": size, "topic": np.where(large, "big", "small")})
    table = table.assign(a=np.where(large, gold, guesses[0]), b=np.where(large, guesses[1], gold))
    table.loc[100:, "gold"] = None
    found = bj.predict(table, workers=["a", "b"], **keys)
    assert (found.answer == gold[found.task - 1]).mean() > 0.93


@pytest.mark.slow
@pytest.mark.parametrize("keys", [{"order_by": "task"}, {"context": "topic"}])
@pytest.mark.parametrize("share", [1 / 3, 0.49])
@pytest.mark.thorough_after(2)
def test_gold_from_elsewhere_does_not_vouch_for_an_expert_who_has_changed(keys, share):
    for seed in range(3):
        table = crowds.drifting(np.random.default_rng(seed), 900)
        table["topic"] = "t" + (table.task // 150).astype(str)
        found, vote = answered(table, share, **keys), pd.crosstab(table.task, table.label)
        voted = (vote.idxmax(axis=1) == table.groupby("task").gold.first())[found.task]
        assert found.right.mean() > voted.mean() - 0.02 and found.attrs["unchecked_tasks"] >= 450
        assert found.probability.mean() < found.right.mean() + 0.05


@pytest.mark.slow
def test_early_gold_still_counts_where_nothing_has_changed():
    table = crowds.models(np.random.default_rng(0), 900, 7, 5)
    found = answered(table, 1 / 3, order_by="task")
    assert found.right.mean() > answered(table, 1 / 3).right.mean() - 0.02


@pytest.mark.slow
def test_a_rare_event_follows_its_one_good_forecaster():
    followed = []
    for seed in range(6):
        table = crowds.rare_event(np.random.default_rng(seed), 1500)
        found = answered(table, 0.1)
        best = table[table.worker == 0].set_index("task").loc[found.task]
        assert found.right.mean() > ((best.value > 0.5) == best.reward).mean() - 0.015
        followed.extend(found.answer[best.value.to_numpy() > 0.9])
    assert np.mean(followed) > 0.9


@pytest.mark.slow
def test_gold_for_one_class_alone_does_not_make_it_every_answer():
    table = crowds.confusing(np.random.default_rng(3), 600, 10, 5, 2, own=0.3)
    found = bj.predict(table.assign(gold=table.gold.where((table.gold == 1) & (table.task < 200))))
    gold = table.groupby("task").gold.first()[found.task].array
    assert (found.answer == gold).mean() > dawid_skene(table, 0) - 0.03


@pytest.mark.slow
def test_the_command_writes_what_the_function_returns(small, tmp_path):
    small.to_excel(tmp_path / "t.xlsx", index=False)
    command = [sys.executable, "-m", "bandits_jax", "predict", "table=t.xlsx", "out=x"]
    printed, expected = subprocess.check_output(command, cwd=tmp_path, text=True), bj.predict(small)
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "x" / "predictions.csv"), expected)
    assert f"vote      {expected.attrs['vote_accuracy']:.2f} ± " in printed
