"""A live learner makes replay's decisions, and keeps what it learned as it grows."""

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest

import bandits_jax as bj
from bandits_jax import catalog
from tests.live_tables import ARMS, drive, examples_of, growing_table, replayed, sizes_of
from tests.marks import slow

BUILT_INS = sorted(set(catalog.learner_configs("replay")) - {"region_oracle"})
BY_SEAT = ("lin_ts", "square_cb_neural")
CONTEXT = ["topic", "length"]


def through(path, learner=None):
    def reload(live):
        live.save(path)
        return bj.Live.load(path, learner)

    return reload


@pytest.mark.slow
def test_every_built_in_makes_replays_decisions_with_joins_delay_and_a_reload(tmp_path):
    table, keys = growing_table(tasks=60), {"seed": 3, "root_seed": 5}
    expected = replayed(table, BUILT_INS, context=CONTEXT, delay=2, **keys)
    # Seats go by the order of joining, and a table's by name.
    ahead = {"experts": [f"w{i}" for i in range(9)]}
    for name in BUILT_INS:
        options = sizes_of(table) | keys | (ahead if name in BY_SEAT else {})
        live = bj.Live(ARMS, name, context=examples_of(table, CONTEXT), **options)
        _, earned = drive(live, table, CONTEXT, delay=2, reload=through(tmp_path / name))
        np.testing.assert_allclose(earned, expected.sel(learner=name), atol=1e-3, err_msg=name)


@pytest.mark.slow
def test_experts_who_all_answer_in_the_end_have_replays_rows(tmp_path):
    table, names = growing_table(workers=6, answers=7), ["meta_mab", "lin_ts", "pooled_cmab"]
    expected = replayed(table, names)
    for name in names:
        live = bj.Live(ARMS, name, **sizes_of(table))
        _, earned = drive(live, table, reload=through(tmp_path / name))
        np.testing.assert_allclose(earned, expected.sel(learner=name), atol=1e-4, err_msg=name)


@pytest.mark.slow
def test_the_default_learner_needs_only_replays_panel_whoever_joins_when(tmp_path):
    table = growing_table(workers=20, in_name_order=False)
    _, earned = drive(bj.Live(ARMS, panel=4), table, reload=through(tmp_path / "x"))
    expected = replayed(table, ["pooled_cmab"]).sel(learner="pooled_cmab")
    np.testing.assert_allclose(earned, expected, atol=1e-5)


@pytest.mark.slow
def test_growing_from_no_plan_at_all_changes_none_of_a_linear_learners_decisions(tmp_path):
    table = growing_table(tasks=60, in_name_order=False)
    live = bj.Live(ARMS, "meta_cmab", steps=40)
    _, earned = drive(live, table, delay=3, reload=through(tmp_path / "x"))
    expected = replayed(table, ["meta_cmab"], delay=3).sel(learner="meta_cmab")
    np.testing.assert_allclose(earned, expected, atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["meta_mab", "meta_mab_inverted", "discounted_ts"])
def test_growth_credits_the_experts_who_were_followed(name):
    live, _ = drive(bj.Live(ARMS, name), growing_table(workers=3), delay=5)
    before = live.expert_weights
    live.decide(dict.fromkeys(range(20), "cat"))
    assert len(set(before.values())) == 3
    assert {x: live.expert_weights[x] for x in before} == pytest.approx(before, abs=1e-6)


class Tally(bj.Learner):
    """Its memo has every awkward kind of part: one for each seat, a random key, a plain number."""

    def init(self, problem):
        return {"paid": jnp.zeros(problem.experts), "key": jax.random.key(1), "count": 0}

    def act(self, state, round, noise):
        memo = round.by_expert(round.advice), jax.random.key(2), 1
        return bj.greedy((1 + round.gather(state["paid"])) @ round.centred), memo

    def update(self, state, round, memo, arm, reward):
        paid = state["paid"] + memo[0][:, arm] * round.by_expert(round.present * reward)
        return state | {"paid": paid, "count": state["count"] + memo[2]}

    def expert_weights(self, state, problem):
        return state["paid"]


class EveryRow(Tally):
    """It takes a row to be an expert, as is so in simulated worlds."""

    def act(self, state, round, noise):
        memo = round.advice, None, 1
        return bj.greedy((1 + state["paid"]) @ round.centred), memo


@pytest.mark.parametrize("learner", [Tally(), slow(EveryRow())])
def test_a_users_learner_keeps_its_sums_through_growth_and_feedback_in_any_order(learner, tmp_path):
    live, rng = bj.Live(ARMS, learner), np.random.default_rng(0)
    paid, waiting = {}, []
    for task, rows in growing_table(tasks=60).groupby("task"):
        answers = dict(zip(rows.worker, rows.label, strict=True))
        waiting.append((live.decide(answers), answers, rng.random()))
        if task == 40:
            live = through(tmp_path / "x", learner)(live)
        if task % 3:
            choice, answers, reward = waiting.pop(rng.integers(len(waiting)))
            live.feedback(choice.id, reward)
            for name in (name for name, label in answers.items() if label == choice.arm):
                paid[name] = paid.get(name, 0) + reward
    assert live.expert_weights == pytest.approx(dict.fromkeys(live.experts, 0) | paid, abs=1e-5)
    assert live.pending == [choice.id for choice, *_ in waiting]


@pytest.mark.slow
def test_few_joins_compile(caplog):
    live, compiling = bj.Live(ARMS, "exp4ix"), []
    with jax.log_compiles():
        for count in range(3, 103):
            caplog.clear()
            live.feedback(live.decide(dict.fromkeys(range(count), "cat")).id, 1)
            compiling += [count] * ("Compiling" in caplog.text)
    assert set(compiling) <= {3, 8, 13, 20, 31, 47, 71} and 71 in compiling


@pytest.mark.slow
def test_new_categories_get_their_own_weights_and_the_old_keep_theirs():
    live, rng = bj.Live(["no", "yes"], context={"topic": ["a"]}), np.random.default_rng(0)

    def play(topic, count):
        right = []
        for gold, other in rng.permuted([["no", "yes"]] * count, axis=1):
            ann, bob = (gold, other) if topic in ("a", None) else (other, gold)
            choice = live.decide({"ann": ann, "bob": bob}, {"topic": topic})
            live.feedback(choice.id, choice.arm == gold)
            right.append(choice.arm == gold)
        return np.mean(right)

    play("a", 40)
    for topic in rng.choice(np.array(["a", "B", "b", None]), 200):
        play(topic, 1)
    for topic in "cdefgh":
        live.decide({}, {"topic": topic})
    assert [play(topic, 1) for topic in ["a", "b", None, "b"] * 5] == [1] * 20


@pytest.mark.slow
def test_a_table_leaves_the_weights_that_replay_ends_with():
    table = growing_table()
    table.loc[table.task < 9, CONTEXT] = None
    keys = {"context": CONTEXT, "root_seed": 2}
    results = bj.run_replay(table, ["pooled_cmab"], seeds=1, devices=1, **keys)
    expected = results.expert_weight.sel(learner="pooled_cmab").squeeze().to_series().to_dict()
    live = bj.Live.from_table(table, steps=120, **keys)
    assert live.expert_weights == pytest.approx(expected, abs=1e-4)


@pytest.mark.slow
def test_a_table_of_values_sets_the_scale():
    rng = np.random.default_rng(0)
    table = pd.MultiIndex.from_product([range(40), ["x", "y"], ["a", "b"]]).to_frame(
        index=False, name=["task", "worker", "arm"]
    )
    table["value"] = rng.integers(-50, 51, len(table))
    table["reward"] = table.groupby(["task", "arm"]).value.transform("first")
    keys = {"scale": (-50, 50)}
    results = bj.run_replay(table, ["meta_cmab"], seeds=1, devices=1, **keys)
    live = bj.Live.from_table(table, "meta_cmab", **keys)
    expected = results.expert_weight.sel(learner="meta_cmab").squeeze()
    np.testing.assert_allclose(list(live.expert_weights.values()), expected, atol=1e-5)
    assert live.decide({"x": [-40, 40], "y": {"a": 10}}).arm == "b"
    with pytest.raises(bj.InputError, match="rewards only for"):
        bj.Live.from_table(table, arms=["a", "b", "c"], **keys)


def test_a_table_of_labels_may_be_given_more_arms():
    table = pd.DataFrame({"task": range(9), "worker": "ann", "label": [1, 0, 1] * 3})
    live = bj.Live.from_table(table.assign(gold=table.label), "meta_cmab", arms=[2, 1, 0])
    assert live.expert_weights["ann"] > 0
    assert [live.decide({"ann": label}).arm for label in (0, 1, 2)] == [0, 1, 2]
    with pytest.raises(bj.InputError, match="all the table's"):
        bj.Live.from_table(table.assign(gold=table.label), arms=[2, 1])
