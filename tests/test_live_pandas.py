"""A live learner takes labels, forecasts and gaps as the user's table has them."""

import numpy as np
import pandas as pd
import pytest

import bandits_jax as bj
from tests.test_live_input import contents


@pytest.mark.parametrize(
    ("labels", "from_file"),
    [
        ([1, 2], [1, 2]),
        ([False, True], [False, True]),
        ([0.5, 1.5], [0.5, 1.5]),
        (["0", "1"], [0, 1]),
        (["01", "02"], ["01", "02"]),
        (["1", "unsure"], ["1", "unsure"]),
    ],
)
def test_labels_keep_their_types(labels, from_file, tmp_path):
    table = pd.DataFrame({"ann": labels * 2, "bob": [*labels, None, None], "gold": labels * 2})
    table.to_csv(tmp_path / "past.csv", index=False)
    table.to_parquet(typed := tmp_path / "past.parquet")
    for source, expected in ((table, labels), (typed, labels), (tmp_path / "past.csv", from_file)):
        live = bj.Live.from_table(source, "wmv", workers=["ann", "bob"])
        chosen = [live.decide({"ann": label}).arm for label in labels]
        assert repr(chosen) == repr(expected)


@pytest.mark.slow
def test_forecasts_are_numbers_and_their_rewards_are_right_or_wrong(tmp_path):
    table = pd.DataFrame({"a": [100, 0, 75, 25], "b": [25, 50, 0, 100], "reward": [1, 0, 1, 0]})
    keys, weights = {"learner": "meta_cmab", "workers": ["a", "b"]}, []
    for unit in (1, 100):
        past = table.assign(a=table.a * unit / 100, b=table.b * unit / 100)
        bj.Live.from_table(past, scale=(0, unit), **keys).save(tmp_path / f"{unit}.live")
        live = bj.Live.load(tmp_path / f"{unit}.live")
        for percent, reward in ((1, 1), (2, True), (99, 1)):
            choice = live.decide({"a": percent * unit / 100})
            assert choice.arm == (percent > 50)
            live.feedback(choice.id, reward)
        weights.append(live.expert_weights)
    assert weights[1] == pytest.approx(weights[0], abs=1e-5)
    with pytest.raises(bj.InputError, match="reward=100: must be a number from 0 to 1"):
        live.feedback(live.decide({"a": 50}).id, 100)
    for forecast in (101, "1"):
        with pytest.raises(bj.InputError, match="must be a number from 0 to 100"):
            live.decide({"a": forecast})
    with pytest.raises(bj.InputError, match="in that order"):
        bj.Live.from_table(table, scale=(0, 100), arms=[1, 0], **keys)


def test_true_is_the_highest_reward_on_any_scale():
    weights = []
    for reward in (True, 100):
        live = bj.Live(["cat", "dog"], "meta_cmab", scale=(0, 100))
        live.feedback(live.decide({"ann": "cat", "bob": "cat"}).id, reward)
        weights.append(live.expert_weights)
    assert weights[0] == weights[1]


def test_a_gap_in_a_row_is_no_answer(tmp_path, monkeypatch):
    monkeypatch.setattr("secrets.randbits", lambda _: 0)
    saved = []
    for gap in (None, np.nan, np.float32("nan"), pd.NA, pd.NaT, " "):
        live = bj.Live([1, 2], "wmv", context={"topic": ["art"], "length": [1, 5]})
        row = pd.Series({"ann": 2.0, "bob": gap, "topic": gap, "length": gap}, dtype=object)
        assert live.decide(row[["ann", "bob"]], row[["topic", "length"]]).arm == 2
        values = {"ann": pd.Series({1: 0.9, 2: gap}, dtype=object), "cy": {1: gap}}
        assert live.decide(values, row[["topic", "length"]]).arm == 1
        assert live.experts == ["ann"]
        saved.append(contents(live, tmp_path / str(len(saved))))
    assert all(x == saved[0] for x in saved)
