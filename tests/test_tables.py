import unicodedata

import numpy as np
import pandas as pd
import pytest

import bandits_jax as bj
from bandits_jax.experiments.replay.settings import ReplaySettings
from bandits_jax.tables.answers import read_answers
from bandits_jax.tables.outcomes import read_outcomes

LABELS = "task,worker,label,gold\nt1,Zoë,yes,yes\nt1,NA,no,yes\nt2,NA,no,no\nt3,Zoë,no,no\n"
VALUES = "task,worker,arm,value,reward\n1,a,x,0.5,1\n1,a,y,0,0.25\n2,b,x,0,0\n2,b,y,0,0.5\n"
OUTCOMES = "arm,outcome\nb,1.5\na,2\nb,-0.25\na,30\n"
AS_SAVED = {
    "semicolons and decimal commas": lambda x: x.replace(",", ";").replace(".", ",").encode(),
    "tabs in UTF-16": lambda x: x.replace(",", "\t").encode("utf-16"),
    "aligned with spaces": lambda x: x.replace(",", "   ").encode(),
    "byte-order mark": lambda x: x.encode("utf-8-sig"),
    "decomposed accents": lambda x: unicodedata.normalize("NFD", x).encode(),
    "Windows": lambda x: x.replace("\n", "\r\n").encode("cp1252"),
    "old Mac line ends": lambda x: x.replace("\n", "\r").encode(),
    "empty rows": lambda x: ("\n" + x.replace("\n", "\n,,\n\n")).encode(),
    "title": lambda x: ("Pilot study, spring; final\n" + x).encode(),
    "padded title": lambda x: ("Pilot" + "," * x.split()[0].count(",") + "\n" + x).encode(),
    "header in capitals": lambda x: (
        x[:20].split()[0].upper() + x[len(x[:20].split()[0]) :]
    ).encode(),
    "spaces after commas": lambda x: x.replace(",", ", ").encode(),
    "quoted": lambda x: "".join(f'"{row}"\n'.replace(",", '","') for row in x.split()).encode(),
    "trailing separators": lambda x: x.replace("\n", ",\n").encode(),
}


@pytest.fixture
def saved(tmp_path):
    def save(content, name="table.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return str(tmp_path / name)

    return save


def read(path, **keys):
    return read_answers(ReplaySettings.parse({"table": path} | keys))


@pytest.mark.parametrize("way", AS_SAVED)
def test_files_as_people_save_them_read_like_clean_ones(saved, way):
    for table in (LABELS, VALUES):
        assert read(saved(AS_SAVED[way](table))).fingerprint == read(saved(table)).fingerprint
    outcomes = read_outcomes(saved(AS_SAVED[way](OUTCOMES))).outcomes
    assert {arm: x.tolist() for arm, x in outcomes.items()} == {"a": [2, 30], "b": [-0.25, 1.5]}
    gold = saved(AS_SAVED[way]("task,answer\nt1,yes\nt2,no\nt3,no\n"), "gold.csv")
    assert read(saved(LABELS), gold_table=gold).fingerprint == read(saved(LABELS)).fingerprint


def test_labels_are_dropped_merged_and_counted(saved):
    rows = [
        "0001 a 1 1", "0001 a 1.0 1", "0001 a 0 1", "0001 b 7 1",
        "1 b 0 0", "1 NA -1 0", "42_0 a 1 -1", "420 b -1 0",
    ]  # fmt: skip
    panel = read(
        saved("\n".join(rows)), header=False, task=0, worker=1, label=2, gold=3, missing=-1
    )
    assert (sorted(panel.tasks), panel.experts, panel.arms) == (
        ["0001", "1", "420"],
        ["a", "b"],
        ["0", "1", "7"],
    )
    np.testing.assert_allclose(panel.arrays.advice[0], [[1 / 3, 2 / 3, 0], [0, 0, 1]])
    assert panel.arrays.advice[1, 1].tolist() == [1, 0, 0]
    assert panel.arrays.present.tolist() == [[True, True], [False, True], [False, False]]
    assert panel.arrays.rewards.tolist() == [[0, 1, 0], [1, 0, 0], [1, 0, 0]]
    notes = "\n".join(panel.notes)
    for count in (
        "1 tasks dropped without gold",
        "2 rows dropped without an answer",
        "1 answers counted wrong, as their label is never gold ('7')",
        "2 repeated answers",
        "1 tasks played without any answer",
    ):
        assert count in notes


def test_values_are_scaled_and_zero_advice_is_no_absence(saved):
    arrays = read(saved(VALUES), scale=[0, 2]).arrays
    assert arrays.advice[:, 0].tolist() == [[0.25, 0], [0, 0]]
    assert arrays.rewards.tolist() == [[0.5, 0.125], [0, 0.25]]
    assert arrays.present is None


def test_composite_tasks_and_a_dataframe():
    frame = pd.DataFrame(
        {"A": ["x/y", "x"], "B": ["z", "y/z"], "worker": 7, "label": [1, None], "gold": [1, 2]}
    )
    panel = read_answers(ReplaySettings.parse({"task": ["a", "b"]}), frame)
    assert (len(panel.tasks), panel.experts, panel.arms) == (2, ["7"], ["1", "2"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (LABELS.replace("worker", "who"), "no column for worker=worker. Columns found: task, who,"),
        (LABELS.replace("label", "says"), "label=label.*Columns found: task, worker, says, gold"),
        (LABELS.replace("gold", "note"), "has no gold"),
        (LABELS + "t1,x,no,no\n", "row 6: task 't1' has conflicting gold; row 2"),
        (LABELS + "t1,,no,yes\n", "row 6: worker '' is empty"),
        (LABELS + "t1,x,no,yes,more\n", "row 6: has 5 cells"),
        (LABELS + 't1,"x,no,yes\nt2,y,no,no\n', "row 6: a quote is not closed"),
        (LABELS.replace(",no", ",yes"), "1 arms"),
        (VALUES + "3,a,x,1.5,1\n", "row 6: value '1.5' is outside scale"),
        (VALUES + "3,a,x,1,inf\n", "row 6: reward 'inf' is not a finite number"),
        (VALUES + "3,a,x,NaN,1\n", "row 6: value 'NaN' is not a finite number"),
        (VALUES + "1,b,x,0,0\n", "row 6: task '1', arm 'x' has conflicting reward"),
        (VALUES + '3,a,x,"1,000",1\n', "row 6: .*thousands separator"),
        ("task,worker,label,gold\n", "no rows"),
        ("", "no columns"),
        (b"PK\x03\x04\0\0\x81\xff\x90\0", "not text"),
    ],
)
def test_faults_are_named_with_their_place(saved, content, message):
    with pytest.raises(bj.InputError, match=f"table.csv.*{message}"):
        read(saved(content))


def test_a_row_of_totals_is_no_arm(saved):
    with pytest.raises(bj.InputError, match="row 6: arm 'Total' has under two outcomes"):
        read_outcomes(saved(OUTCOMES + "Total,33.25\n"))


def test_too_many_workers_are_refused(saved):
    rows = "".join(f"{i},w{i},0,{i % 2}\n" for i in range(10_001))
    with pytest.raises(bj.InputError, match="10,001 workers; the limit is 10,000"):
        read(saved("task,worker,label,gold\n" + rows))
