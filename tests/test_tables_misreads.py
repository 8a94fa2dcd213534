"""Files whose text, rows or columns invite a wrong reading: each is read right, or refused."""

import pytest

import bandits_jax as bj
from bandits_jax.tables.outcomes import read_outcomes
from tests.test_tables import LABELS, read, saved  # noqa: F401

# ruff: noqa: F811
HEADER = "task,worker,label,gold\n"
BY_POSITION = {"task": 0, "worker": 1, "label": 2, "gold": 3}
ANSWERS = "task,worker,label\nt1,Zoë,yes\nt1,NA,no\nt2,NA,no\nt3,Zoë,no\n"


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
