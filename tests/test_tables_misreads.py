"""Tables that invite a wrong reading: each gives the right one, or a message with the cause."""

import numpy as np
import pandas as pd
import pytest

import bandits_jax as bj
from bandits_jax.experiments.replay.settings import ReplaySettings
from bandits_jax.tables.answers import read_answers
from bandits_jax.tables.outcomes import read_outcomes
from tests.test_tables import LABELS, VALUES, read, saved  # noqa: F401

# ruff: noqa: F811
HEADER = "task,worker,label,gold\n"
BY_POSITION = {"task": 0, "worker": 1, "label": 2, "gold": 3}
ANSWERS = "task,worker,label\nt1,Zoë,yes\nt1,NA,no\nt2,NA,no\nt3,Zoë,no\n"


def outcomes(path):
    return {arm: values.tolist() for arm, values in read_outcomes(path).outcomes.items()}


def labelled(*pairs):
    """A table with one task for each pair of label and gold."""
    return HEADER + "".join(f'{t},w,"{label}","{gold}"\n' for t, (label, gold) in enumerate(pairs))


def right(panel):
    return (panel.arrays.advice[:, 0] * panel.arrays.rewards).sum(1).tolist()


@pytest.mark.parametrize("name", ["€5", "Ñuño", "≥65", "−9.75", "Ã", "田中", "😀"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32"])
def test_text_is_read_as_written(saved, name, encoding):
    panel = read(saved(f"{HEADER}1,{name},a,a\n2,{name},a,b\n".encode(encoding)))
    assert panel.experts == [name] and len(panel.notes) == 1


def test_the_line_under_a_markdown_header_is_no_task(saved):
    text = (
        "| task | worker | label | gold |\n|---|:---|---|---|\n| 1 | w | a | a |\n| 2 | w | a | b |"
    )
    panel = read(saved(text.encode()))
    assert panel.experts == ["w"] and right(panel) == [1, 0]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_only_accent_may_come_late_and_a_code_page_is_reported(saved, encoding):
    rows = "".join(f"{t},w,0,{t % 2}\n" for t in range(30_000))
    panel = read(saved(f"{HEADER}{rows}0,Ñuño,0,0\n".encode(encoding)))
    assert panel.experts == ["w", "Ñuño"]
    assert ("read as Windows-1252" in panel.notes[-1]) == (encoding == "cp1252")


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("worker", ["auth0|7", '"red;blue"', '"a;b;c;d;e"', "a\tb", "A B C D E"])
def test_the_separator_is_the_one_that_yields_the_columns(saved, worker, header):
    rows = "".join(f"{t},{worker},0,{t % 2}\n" for t in range(6))
    panel = read(saved(HEADER + rows)) if header else read(saved(rows), header=False, **BY_POSITION)
    assert panel.experts == [worker.strip('"')] and right(panel) == [1, 0] * 3


@pytest.mark.parametrize("note", ['["a","b","c","d"]', 'I said "no" to it', "0,1,2,3"])
def test_tabs_win_over_the_commas_and_quotes_in_a_note(saved, note):
    rows = "".join(f"{t}\tw\t0\t{t % 2}\t{note}\n" for t in range(6))
    assert right(read(saved(rows), header=False, **BY_POSITION)) == [1, 0] * 3


def test_two_separators_that_both_fit_are_refused_unless_one_is_a_decimal_comma(saved):
    with pytest.raises(bj.InputError, match=r"separated by '\|' or by ','"):
        read(saved("1,a|b|c|d,0,0\n2,a|b|c|d,0,1\n"), header=False, **BY_POSITION)
    panel = read(saved("1;w;0,5;0,5;1,5\n2;w;0,5;1,5;1,5\n"), header=False, **BY_POSITION)
    assert panel.arms == ["0,5", "1,5"]


@pytest.mark.parametrize("name", ["Lee, Ann\nlab 2", "x" * 140_000], ids=["lines", "long"])
def test_a_quoted_cell_may_hold_anything(saved, name):
    table = f'{HEADER}1,"{name}",a,a\n2,"{name}",a,b\n'
    assert read(saved(table)).experts == [name]
    with pytest.raises(bj.InputError, match=f"row {table.count(chr(10)) + 1}: worker '' is empty"):
        read(saved(table + "3,,a,a\n"))


@pytest.mark.parametrize("rest", ['t4,"x,no,no\nt5,"y,no,no\n', 't4,"x,no,no\n', 't4,"x,no,no'])
def test_a_stray_quote_swallows_no_rows(saved, rest):
    with pytest.raises(bj.InputError, match="row 6: a quote is not closed"):
        read(saved(LABELS + rest))


@pytest.mark.parametrize(
    ("gold", "keys"),
    [
        ("task,difficulty,gold\nt1,hard,yes\nt2,easy,no\nt3,easy,no\n", {}),
        ("Gold,Task\nyes,t1\nno,t2\nno,t3\n", {}),
        ("answer,task\nyes,t1\nno,t2\nno,t3\n", {}),
        ("answer,task\nyes,t1\nno,t2\nno,t3\n", {"task": 0}),
        (",item,gold\n0,t1,yes\n1,t2,no\n2,t3,no\n", {}),
        ("task,gold,truth\nt1,no,yes\nt2,no,no\nt3,yes,no\n", {"gold": "truth"}),
        ("t1,hard,yes\nt2,easy,no\nt3,easy,no\n", {"gold": 2}),
        ("t1,yes\nt2,no,checked\nt3,no,checked\n", {"gold": 1}),
        ("t9,gold\nt1,yes\nt2,no\nt3,no\n", {}),
        ("Key\nt1 yes\nt2 no\nt3 no\n", {}),
    ],
)
def test_a_gold_table_gives_the_named_columns(saved, gold, keys):
    panel = read(saved(ANSWERS), gold_table=saved(gold, "gold.csv"), **keys)
    assert panel.fingerprint == read(saved(LABELS)).fingerprint


def test_a_gold_table_without_a_header_keeps_its_first_row(saved):
    answers = saved("task,worker,label\na|1,w,gold\na|2,w,gold\n")
    panel = read(answers, gold_table=saved("a|1,gold\na|2,silver\n", "gold.csv"))
    assert panel.tasks == ["a|1", "a|2"] and right(panel) == [1, 0]


@pytest.mark.parametrize(
    ("gold", "message"),
    [
        ("task,difficulty,answer\nt1,hard,yes\n", "2 columns that may hold the gold.*difficulty"),
        ("t1,hard,yes\nt2,easy,no\n", "2 columns that may hold the gold"),
        ("pair,item,gold\nt2,t1,yes\nt1,t2,no\n", "tasks in several columns"),
        ("task,gold\nt1,1,5\n", "row 2: has 3 cells"),
        ("task,difficulty\nt1,hard\nt2,easy\n", "no label that is ever gold"),
    ],
)
def test_a_doubtful_gold_table_is_refused(saved, gold, message):
    with pytest.raises(bj.InputError, match=message):
        read(saved(ANSWERS), gold_table=saved(gold, "gold.csv"))


@pytest.mark.parametrize("short", [2, 500])
def test_first_rows_without_their_last_cell_are_read(saved, short):
    rows = [f"1,w{i},a" for i in range(short)] + ["1,z,b,a", "2,z,b,b", "3,z,b,b"]
    panel = read(saved("\n".join(rows)), header=False, **BY_POSITION)
    assert len(panel.experts) == short + 1 and f"Read {short + 3} rows" in panel.notes[0]


def test_an_answer_is_never_taken_for_the_header(saved):
    rows = "1,ann,leg,leg\n1,bob,arm,leg\n2,ann,arm,arm\n"
    assert read(saved("a,b,c,d\n" + rows), **BY_POSITION).notes[0].startswith("Read 3 rows")
    with pytest.raises(bj.InputError, match="starts with an answer, not a header"):
        read(saved(rows), **BY_POSITION)


def test_titles_are_skipped_and_counted_and_joined_files_are_one(saved):
    clean = read(saved(LABELS)).fingerprint
    panel = read(saved("Export,,,\nSaved,2024-03-01,,\n" + LABELS), **BY_POSITION)
    assert panel.fingerprint == clean and "skipped 2 title rows" in panel.notes[-1]
    assert read(saved(LABELS.encode("utf-8-sig") * 2)).fingerprint == clean


@pytest.mark.parametrize(
    "table", ["arm,outcome\na,1,5\na,2,5\nb,3,5\nb,4,5\n", "arm,outcome,\na,1,5,\na,2,\n"]
)
def test_a_row_wider_than_the_header_is_refused(saved, table):
    with pytest.raises(bj.InputError, match=r"row 2: has \d cells where the header has 2"):
        read_outcomes(saved(table))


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


def test_a_code_fence_and_a_row_of_dashes_are_no_answers(saved):
    for table in (f"```csv\n{LABELS}```\n", LABELS.replace("\n", "\n-,-,-,-\n", 1)):
        assert read(saved(table)).fingerprint == read(saved(LABELS)).fingerprint


@pytest.mark.parametrize("title", ["Pilot,spring,2024,final\n", HEADER, "a,b,c,d\n" + HEADER])
def test_a_title_as_wide_as_a_table_without_a_header_is_refused(saved, title):
    rows = LABELS.removeprefix(HEADER)
    with pytest.raises(bj.InputError, match=r"row 1: .* looks like a title"):
        read(saved(title + rows), header=False, **BY_POSITION)
    panel = read(saved("t0,new,maybe,no\n" + rows), header=False, **BY_POSITION)
    assert panel.tasks == ["t0", "t1", "t2", "t3"]
