"""Columns that give a task's context or its place in time."""

import numpy as np
import pytest

import bandits_jax as bj
from bandits_jax.experiments.replay.settings import ReplaySettings
from bandits_jax.tables.answers import read_answers

TABLE = """task,worker,label,gold,topic,length,when
c,ann,y,y,Sport,30,2024-03-01
c,bob,n,y,sport,30.0,2024-01-05 10:00+02:00
a,ann,n,n,art,1000,2024-02-01
b,ann,y,n,,,2024-01-05 09:00Z
d,bob,y,y,art,5,2024-02-01
"""


@pytest.fixture
def read(tmp_path):
    def panel(text=TABLE, **keys):
        (path := tmp_path / "answers.csv").write_text(text)
        return read_answers(ReplaySettings.parse({"table": path} | keys))

    return panel


def test_categories_get_codes_and_numbers_ranks(read):
    panel = read(context=["topic", "length"])
    assert (panel.tasks, panel.categories) == (list("abcd"), (3, 0))
    np.testing.assert_allclose(panel.arrays.context * 6, [[3, 5], [1, 3], [5, 3], [3, 1]])
    assert panel.fingerprint != read().fingerprint


def with_column(cells):
    rows = [f"{task},ann,y,{task},{cell}" for task, cell in zip("wxyz", cells, strict=False)]
    return "\n".join(["task,worker,label,gold,c", *rows])


@pytest.mark.parametrize("lengths", [("３０", "１０００", "５"), ("3\xa0000", "9\xa0000", "5")])
def test_numbers_stay_numbers_in_any_digits(read, lengths):
    panel = read(with_column(lengths), context="c")
    np.testing.assert_allclose(panel.arrays.context[:, 0] * 6, [3, 5, 1])


def test_a_number_that_means_no_answer_is_a_value_in_the_context_and_the_order(read):
    panel = read(with_column([1, 0, "NA", -1]), context="c", missing=[0, -1, "NA"])
    np.testing.assert_allclose(panel.arrays.context[:, 0] * 6, [5, 3, 3, 1])
    assert read(with_column([1, 0, 2, -1]), order_by="c", missing=[0, -1]).tasks == list("zxwy")


def test_many_gaps_do_not_turn_numbers_into_categories(read):
    with pytest.raises(bj.InputError, match="row 2: context c 'n/a' is not a finite number"):
        read(with_column(["n/a", 10, "n/a", 2]), context="c")


def test_times_keep_all_their_digits(read):
    times = [1_700_000_000_000_000_000 + late for late in (3, 1, 2, 0)]
    assert read(with_column(times), order_by="c").tasks == list("zxyw")


@pytest.mark.parametrize(("column", "order"), [("row", "cabd"), ("when", "cbad")])
def test_tasks_go_by_their_earliest_time_and_then_by_row(read, column, order):
    panel = read(order_by=column)
    assert panel.tasks == list(order)
    assert panel.arrays.rewards[:, 1].tolist() == [task in "cd" for task in order]


@pytest.mark.parametrize(
    ("old", "new", "keys", "message"),
    [
        ("sport,", "art,", {"context": "topic"}, "row 3: task 'c' has conflicting context topic"),
        (",5,", ",short,", {"context": "length"}, "row 6: context length 'short' is not a"),
        ("art,5", "#N/A,5", {"context": "topic"}, "row 6: .* spreadsheet's error"),
        ("d,bob,y,y", "d,bob,y,#REF!", {}, "row 6: gold '#REF!' is a spreadsheet's error"),
        ("2024-03-01", "01/03/2024", {"order_by": "when"}, "row 2: order_by '01/03/2024' is no"),
        ("", "", {"order_by": "length"}, "row 5: order_by '' is empty"),
        ("", "", {"context": "size"}, "no column for context=size"),
        ("", "", {"order_by": "row", "shuffle": True}, "left out with order_by"),
    ],
)
def test_slips_are_refused_by_row(read, old, new, keys, message):
    with pytest.raises(bj.InputError, match=message):
        read(TABLE.replace(old, new), **keys)


@pytest.mark.slow
def test_learners_meet_the_context_in_that_order(tmp_path):
    class ByTopic(bj.Learner):
        def act(self, state, round, noise):
            yes = (round.context[0] > 0.7) & (round.step == 0)
            return bj.greedy(np.array([0.0, 2.0]) * yes + np.array([1.0, 0.0])), None

    (path := tmp_path / "answers.csv").write_text(TABLE)
    results = bj.run_replay(path, {"x": ByTopic()}, context="topic", order_by="row", seeds=3)
    assert results.reward_curve_mean.sel(learner="x").values.tolist() == [1, 1, 1, 0]
