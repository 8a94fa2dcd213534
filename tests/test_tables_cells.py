"""Labels, ids and numbers that invite a wrong reading: each is read right, or refused."""

import numpy as np
import pandas as pd
import pytest

import bandits_jax as bj
from bandits_jax.experiments.replay.settings import ReplaySettings
from bandits_jax.tables.answers import read_answers
from bandits_jax.tables.outcomes import read_outcomes, read_study
from tests.test_tables import LABELS, VALUES, read, saved  # noqa: F401
from tests.test_tables_misreads import ANSWERS, HEADER, right

# ruff: noqa: F811


def labelled(*pairs):
    """A table with one task for each pair of label and gold."""
    return HEADER + "".join(f'{t},w,"{label}","{gold}"\n' for t, (label, gold) in enumerate(pairs))


def outcomes(path):
    return {arm: values.tolist() for arm, values in read_outcomes(path).outcomes.items()}


@pytest.mark.parametrize(
    "arms", [("1.1", "1.10"), ("1", "1,000"), ("1", "1.000"), ("01", "1"), ("102", "10²")]
)
def test_arms_that_look_alike_stay_apart(saved, arms):
    rows = "".join(f'"{arm}",{i}\n' * 2 for i, arm in enumerate(arms))
    assert outcomes(saved("arm,outcome\n" + rows)) == {arms[0]: [0, 0], arms[1]: [1, 1]}
    values = VALUES.replace(",x,", f',"{arms[0]}",').replace(",y,", f',"{arms[1]}",')
    assert set(read(saved(values)).arms) == set(arms)


@pytest.mark.parametrize(
    "pairs",
    [
        [("1", "1"), ("1,000", "2")],
        [("1,000", "1"), ("2", "2")],
        [("1,000", "1000"), ("2", "2")],
        [("1.000", "1000"), ("2", "2")],
        [("1.1", "1.1"), ("1.10", "2")],
        [("2", "01"), ("2", "1")],
    ],
)
def test_labels_that_may_be_the_same_are_refused(saved, pairs):
    with pytest.raises(bj.InputError, match=r"row \d: (label|gold) '.*' is ambiguous beside '"):
        read(saved(labelled(*pairs)))


@pytest.mark.parametrize(
    ("labels", "golds"),
    [
        (("True", "FALSE"), ("1", "0")),
        (("1.0", "0.0"), ("true", "false")),
        (("0.50", "1.00"), ("0,5", "1")),
        (("−1", "1E+00"), ("-1", "+1")),
        (("Yes.", "ｎｏ"), ("yes", "no")),
        (("1,000", "2,000"), ("1,000", "2,000")),
        (("1" * 20, "1" * 19 + "2"), ("1" * 20, "1" * 19 + "2")),
    ],
)
def test_labels_match_gold_in_another_spelling(saved, labels, golds):
    panel = read(saved(labelled(*zip(labels, golds, strict=True), (labels[0], golds[1]))))
    assert set(panel.arms) == set(golds) and right(panel) == [1, 1, 0]


def test_true_and_false_are_numbers(saved):
    table = "arm,outcome\na,TRUE\na,FALSE\nb,true\nb,−9.75\n"
    assert outcomes(saved(table)) == {"a": [0, 1], "b": [-9.75, 1]}
    frame = pd.DataFrame(
        {"task": 1, "worker": "w", "arm": ["x", "y"], "value": 0.5, "reward": [False, True]}
    )
    assert read_answers(ReplaySettings(), frame).arrays.rewards.tolist() == [[0, 1]]


def test_the_label_key_makes_a_label_table(saved):
    table = "task,worker,says,gold,arm,value,reward\n1,w,a,a,x,1,0.05\n2,w,a,b,y,1,0.05\n"
    assert read(saved(table), label="says").arms == ["a", "b"]


def test_a_label_that_is_never_gold_is_wrong_unless_missing_lists_it(saved, tmp_path):
    rows = [
        f"{t},{w},{'other' if w != 'c' and t < 10 else t % 2},{t % 2}\n"
        for t in range(20)
        for w in "abc"
    ]
    saved(HEADER + "".join(rows))
    for missing, accuracy in (([], 0.5), (["other"], 1)):
        results = bj.run_replay(tmp_path / "table.csv", ["wmv"], seeds=2, missing=missing)
        assert results.expert_reward.values.tolist() == [accuracy, accuracy, 1]
        np.testing.assert_allclose(results.reward.sel(learner="wmv"), accuracy, atol=1e-6)


@pytest.mark.parametrize("key", ["label", "gold"])
def test_thousands_of_labels_are_the_wrong_column(saved, key):
    rows = "".join(f"{t},w,{t % 2},{t % 2},{t}\n" for t in range(3000))
    with pytest.raises(bj.InputError, match=f"3,000 distinct labels for {key}=id.*wrong column"):
        read(saved("task,worker,label,gold,id\n" + rows), **{key: "id"})


@pytest.mark.parametrize(
    ("table", "fingerprint"),
    [
        (LABELS, "730b13d5d87f"),
        (VALUES, "7c217c50e5cc"),
        (labelled(("TRUE", "true"), ("maybe", "maybe"), ("true", "false")), "5576467bfef2"),
        (
            labelled(("1,125", "1,125"), ("1,5", "1,5"), ("-2.0", "-2"), ("10", "10")),
            "5b56ea80092d",
        ),
    ],
)
def test_fingerprints_are_those_in_saved_sweeps(saved, table, fingerprint):
    assert read(saved(table)).fingerprint == f"sha256:{fingerprint}"


def with_tasks(*tasks):
    return HEADER + "".join(f'"{task}",w,0,{i % 2}\n' for i, task in enumerate(tasks))


@pytest.mark.parametrize(
    "tasks",
    [
        ("1", "01"),
        ("1.1", "1.10"),
        ("1.0", "2.0"),
        ("1.101", "1.102"),
        ("1e-05", "1E5"),
        ("102", "10²"),
        ("問１", "問２"),
        ("A", "a"),
        ("v1", "v1.0"),
    ],
)
def test_ids_stay_as_written(saved, tasks):
    assert set(read(saved(with_tasks(*tasks))).tasks) == set(tasks)


def test_ids_in_exponent_form_are_whole_numbers(saved):
    panel = read(saved(with_tasks("1.204E+03", "2E+00", "1,0E+01", "7")))
    assert panel.tasks == ["2", "7", "10", "1204"] and right(panel) == [0, 0, 1, 1]


@pytest.mark.parametrize(
    ("tasks", "message"),
    [
        (("1", "１"), "is ambiguous beside '1'"),
        (("1", "1.0"), "is ambiguous beside '1'"),
        (("1.0", "1.00"), "is ambiguous beside '1.0'"),
        (("10", "1.0E+01"), "is ambiguous beside '10'"),
        (("a b", "a\xa0b"), "is ambiguous beside 'a b'"),
        (("1", "1.23457E+15"), "may have been rounded"),
        *((("1", f"1{mark}204"), "may hold a thousands separator") for mark in ",.\xa0"),
    ],
)
def test_ids_that_may_be_split_or_joined_are_refused(saved, tasks, message):
    with pytest.raises(bj.InputError, match=f"row 3: task '.*' {message}"):
        read(saved(with_tasks(*tasks)))
    with pytest.raises(bj.InputError, match=f"row 3: worker '.*' {message}"):
        read(saved(with_tasks(*tasks)), task="worker", worker="task")


@pytest.mark.parametrize(("answered", "known"), [("1", "1.0"), ("1.0", "1"), ("1", "１")])
def test_a_gold_table_may_have_its_own_number_format(saved, answered, known):
    answers = saved(f"task,part,worker,label\n{answered},x,w,a\n2,x,w,a\n")
    gold = saved(f"task,part,gold\n{known},x,a\n2,x,b\n01,x,b\n", "gold.csv")
    for task, suffix in (("task", ""), (["task", "part"], "/x")):
        panel = read(answers, gold_table=gold, task=task)
        assert panel.tasks == [answered + suffix, "2" + suffix] and right(panel) == [1, 0]
        assert "1 gold rows matched" in panel.notes[1] and "1 gold rows dropped" in panel.notes[2]


def test_gold_that_a_gold_table_replaces_is_counted(saved):
    answers = saved("task,worker,label,gold\nt1,w,a,a\nt1,v,b,a\nt2,w,a,\nt3,w,b,b\n")
    panel = read(answers, gold_table=saved("task,gold\nt1,b\nt2,a\n", "gold.csv"))
    assert panel.tasks == ["t1", "t2"] and any("2 tasks whose gold" in x for x in panel.notes)


@pytest.mark.parametrize(("named", "written"), [("01", "1"), ("0.50", "0.5")])
def test_an_arm_that_a_spreadsheet_renumbered_is_refused(saved, named, written):
    path = saved(f"arm,outcome\nb,3\n{written},4\n")
    with pytest.raises(bj.InputError, match=f"row 3: arm '{written}' may be '{named}'"):
        read_study(path, "arm", "outcome", [named, "b"])
    assert len(read_study(path, "arm", "outcome", [named, written, "b"]).outcomes) == 3


def test_a_gold_table_of_other_tasks_shows_both_kinds_of_id(saved):
    with pytest.raises(bj.InputError, match="tasks include '3', and those answered 't3'"):
        read(saved(ANSWERS), gold_table=saved("task,gold\n1,yes\n3,no\n", "gold.csv"))


def test_a_stray_no_break_space_does_not_name_an_arm(saved):
    table = "arm,outcome\na\xa0b,1\na b,2\nc\xa0d,3\nc\xa0d,4\n"
    assert outcomes(saved(table)) == {"a b": [1, 2], "c\xa0d": [3, 4]}


def of_one_arm(*cells):
    return "arm;outcome\n" + "".join(f"a;{cell}\n" for cell in cells)


@pytest.mark.parametrize(
    "cells",
    [
        ("-1,234.5", "0.125", "12,000"),
        ("−1.234,5", "0,125", "12.000"),
        ("-1\xa0234,5", "0,125", "12\u202f000"),
        ("－１２３４．５", "０．１２５", "12000"),
    ],
)
def test_thousands_separators_and_full_width_digits_are_read(saved, cells):
    assert outcomes(saved(of_one_arm(*cells))) == {"a": [-1234.5, 0.125, 12000]}


@pytest.mark.parametrize(
    "cells",
    [("1,234.5", "1,5"), ("1.234,5", "0.125"), ("1,234.5", "1.234,5"), ("1 2", "3"), ("10²", "3")],
)
def test_numbers_in_no_one_format_are_refused(saved, cells):
    with pytest.raises(bj.InputError, match="row 2: outcome"):
        read_outcomes(saved(of_one_arm(*cells)))
