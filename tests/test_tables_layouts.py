"""The same table, long or wide and in each format, reads the same."""

import gzip

import numpy as np
import pandas as pd
import pytest

import bandits_jax as bj
from bandits_jax.tables import formats
from bandits_jax.tables.outcomes import read_outcomes
from tests.test_tables import LABELS, VALUES, read, saved  # noqa: F401

# ruff: noqa: F811
WIDE = pd.DataFrame(
    {
        "task": ["t3", "NA", "007", "t1", "t9"],
        "day": pd.to_datetime(
            ["2024-03-01", "2024-01-05", "2024-02-01", "2024-02-02", "2024-04-01"]
        ),
        "urgent": [True, False, True, True, False],
        "net_b": pd.array([1, None, 2, 0, None], "Int64"),
        "net_a": [2.0, 0.0, np.nan, 0.0, np.nan],
        "gold": pd.array([1, 0, 2, None, 1], "Int64"),
    }
)
FACTS = {"context": "urgent", "order_by": "day"}
FORECASTS = "task,worker,value,reward\n1,a,0.75,1\n1,b,0.5,1\n2,a,0.25,0\n3,b,1,\n"
WRITERS = {
    "csv": lambda x, path: x.to_csv(path, index=False),
    "CSV.GZ": lambda x, path: x.to_csv(path, index=False, compression="gzip"),
    "parquet": lambda x, path: x.to_parquet(path),
    "indexed.parquet": lambda x, path: x.set_index(x.columns[0]).to_parquet(path),
    "xlsx": lambda x, path: x.to_excel(path, index=False),
    "jsonl": lambda x, path: x.to_json(path, orient="records", lines=True, date_format="iso"),
    "jsonl.gz": lambda x, path: x.to_json(path, orient="records", lines=True, date_format="iso"),
}


def long(wide):
    rows = wide.melt(["task", "day", "urgent", "gold"], var_name="worker", value_name="label")
    return rows.sample(frac=1, random_state=0)


def written(frame, folder, ending):
    WRITERS[ending](frame, path := folder / f"table.{ending}")
    return str(path)


@pytest.mark.parametrize("ending", WRITERS)
def test_every_format_and_layout_gives_the_same_panel(tmp_path, ending):
    panel = read(written(WIDE, tmp_path, ending), workers="net_*", **FACTS)
    assert panel.tasks == ["NA", "007", "t3", "t9"]
    assert (panel.experts, panel.arms) == (["net_a", "net_b"], ["0", "1", "2"])
    given = np.where(panel.arrays.present, panel.arrays.advice.argmax(2), -1)
    assert given.tolist() == [[0, -1], [-1, 2], [2, 1], [-1, -1]]
    assert panel.arrays.rewards.argmax(1).tolist() == [0, 2, 1, 1]
    assert panel.arrays.context[:, 0].tolist() == [0.25, 0.75, 0.75, 0.25]
    assert read(written(long(WIDE), tmp_path, ending), **FACTS).fingerprint == panel.fingerprint


@pytest.mark.parametrize("ending", WRITERS)
def test_gold_tables_and_outcomes_take_every_format(tmp_path, saved, ending):
    gold = pd.DataFrame({"task": ["t1", "t2", "t3"], "answer": ["yes", "no", "no"]})
    path = saved(LABELS, "answers.csv")
    assert (
        read(path, gold_table=written(gold, tmp_path, ending)).fingerprint == read(path).fingerprint
    )
    rows = pd.DataFrame({"arm": [1, 1, 2, 2], "outcome": np.float32([0.1, 2, 3, 4])})
    found = read_outcomes(written(rows, tmp_path, ending)).outcomes
    assert list(found) == ["1", "2"] and found["1"] == pytest.approx([0.1, 2])


@pytest.mark.parametrize("ending", ["csv", "parquet", "jsonl"])
def test_long_ids_beside_an_empty_row_keep_their_digits(tmp_path, ending):
    ids = pd.array([2**60 + 1, None, 2**60 + 2], "Int64")
    frame = pd.DataFrame({"task": ids, "a": ["x", None, "y"], "gold": ["x", None, "y"]})
    panel = read(written(frame, tmp_path, ending), workers="a")
    assert panel.tasks == [str(2**60 + 1), str(2**60 + 2)]


@pytest.mark.parametrize("ending", ["csv", "parquet", "xlsx", "jsonl"])
def test_rows_are_numbered_alike_without_a_task_column(tmp_path, ending):
    frame = pd.DataFrame({"a": ["x", None, "y"], "b": ["x", None, "x"], "gold": ["x", None, "y"]})
    panel = read(written(frame, tmp_path, ending), workers="*")
    assert (panel.tasks, panel.experts) == (["1", "3"], ["a", "b"])


def test_a_workbook_may_have_titles_and_other_sheets(tmp_path):
    clean = read(written(WIDE, tmp_path, "csv"), workers="net_*").fingerprint
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        pd.DataFrame({"About": ["A pilot"], "By": ["us"]}).to_excel(book, sheet_name="Notes")
        WIDE.to_excel(book, sheet_name="May", index=False, startrow=3, startcol=1)
        book.sheets["May"]["A1"] = "net_results, spring"
    assert read(str(path), workers="net_*").fingerprint == clean
    with pd.ExcelWriter(path, mode="a") as book:
        WIDE.assign(net_a="#DIV/0!").to_excel(book, sheet_name="June", index=False)
    with pytest.raises(bj.InputError, match=r"several sheets .*May, June.*book.xlsx#May"):
        read(str(path), workers="net_*")
    assert read(f"{path}#may", workers="net_*").fingerprint == clean
    with pytest.raises(bj.InputError, match=r"#June, row 2: .* spreadsheet's error"):
        read(f"{path}#June", workers="net_*")
    with pytest.raises(bj.InputError, match=r"no sheet 'July'\. Sheets: Notes, May, June"):
        read(f"{path}#July", workers="net_*")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.xlsx", LABELS, "is no Excel file"),
        ("t.parquet", LABELS, "is no Parquet file"),
        ("t.csv.gz", gzip.compress(LABELS.encode())[:-9], "cut short"),
        ("t.jsonl", '{"task": 1}\n\n[1, 2]\n', "row 3: is no object"),
        ("t.jsonl", '{"task": 1}\n{"task": \n', "row 2: is no object"),
        ("t.jsonl", "\n", "is empty|no columns"),
        ("t.xls", b"\xd0\xcf\x11\xe0\0\0\0\0", "save it as CSV"),
        ("t.csv.gz", gzip.compress(bytes(2000)), "over the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damaged_files_are_named(saved, monkeypatch, name, content, message):
    monkeypatch.setattr(formats, "MAX_FILE_BYTES", 1000)
    with pytest.raises(bj.InputError, match=f"{name}.*({message})"):
        read(saved(content, name))


def test_forecasts_are_advice_on_two_arms(saved):
    panel = read(saved(FORECASTS))
    assert panel.arrays.advice[0].tolist() == [[0.25, 0.75], [0.5, 0.5]]
    assert panel.arrays.rewards.tolist() == [[0, 1], [1, 0]]
    assert panel.arrays.present.tolist() == [[True, True], [True, False]]
    wide = saved("task,b,a,rain\n2,,25,0\n1,50,75,1\n")
    keys = {"workers": ["b", "a"], "reward": "rain", "scale": [0, 100]}
    assert read(wide, **keys).fingerprint == panel.fingerprint
    worded = read(saved("task,b,a,rain\n2,,25,No\n1,50,75,Yes\n"), **keys)
    assert worded.arms == ["No", "Yes"] and worded.arrays.rewards.tolist() == [[0, 1], [1, 0]]


def test_a_wide_value_table_equals_the_long_one(saved):
    wide = "task,arm,a,b,reward\n1,y,0,,0.25\n1,x,0.5,,1\n2,x,,0,0\n2,y,,0,0.5\n"
    assert read(saved(wide), workers="?").fingerprint == read(saved(VALUES)).fingerprint


@pytest.mark.parametrize(
    ("content", "keys", "message"),
    [
        (
            "id,a,b,truth\n1,x,y,x\n",
            {},
            r"(?s)task=task, nor for worker=worker.*id, a, b.*workers=",
        ),
        ("task,a,gold\n1,x,x\n", {"workers": "net_*"}, r"no column for workers=net_\*"),
        ("task,a,gold\n1,x,x\n", {"workers": ["a", "gold"]}, "another key names that column"),
        ("task,a,a,gold\n1,x,x,x\n", {"workers": "*"}, "2 columns named 'a'"),
        ("task,a,gold\n1,x,x\n", {"workers": "a", "label": "a"}, "left out with workers"),
        ("a,gold\nx,x\n", {"workers": "a", "task": "id"}, "no column for task=id"),
        ("a,b\nx,x\n", {"workers": "*", "gold_table": "g.csv"}, "needs task=COLUMN"),
        ("task,a,b,gold\n1,x,x,x\n2,y,y,y\n1,x,x,y\n", {"workers": "*"}, "row 4: .*; row 2 says"),
        (
            "task,a,b,reward\n1,0,1,1\n2,0.5,70,0\n",
            {"workers": "*"},
            "row 3: value '70' is outside",
        ),
        ("a,b,gold\n.1,.2,1\n.3,.4,0\n.5,.6,0\n", {"workers": "*"}, "forecasts.*reward=gold"),
        (
            "a,gold\n" + "".join(f"{x},{x // 50}\n" for x in range(99)),
            {"workers": "a"},
            "forecasts",
        ),
        ("id,a,gold\n" + "".join(f"i{x},x,x\n" for x in range(30)), {"workers": "*"}, "ids.*'id'"),
        (VALUES.replace("arm", "option"), {}, "row 3: reward '0.25' is no outcome.*arm=COLUMN"),
        (FORECASTS + "1,c,0,0\n", {}, "row 6: task '1' has conflicting reward.*arm=COLUMN"),
    ],
)
def test_a_layout_that_cannot_be_read_names_the_keys(saved, content, keys, message):
    with pytest.raises(bj.InputError, match=message):
        read(saved(content), **keys)
