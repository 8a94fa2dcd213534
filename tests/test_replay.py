import numpy as np
import pandas as pd
import pytest

import bandits_jax as bj

RNG = np.random.default_rng(0)
GOLD = RNG.integers(3, size=150)
ANSWERS = np.where(
    RNG.random((150, 4)) < [0.9, 0.6, 0.3, 0], GOLD[:, None], RNG.integers(3, size=(150, 4))
)
ADVICE, REWARDS = np.eye(3)[ANSWERS], np.eye(3)[GOLD]
LEARNERS = ["wmv", "meta_mab", "exp4p", "meta_cmab", "pooled_cmab", "exp4ix_inverted", "lin_ts"]


@pytest.fixture(scope="module")
def results():
    return bj.run_arrays(ADVICE, REWARDS, LEARNERS, seeds=8)


def test_a_dense_table_equals_the_same_advice_as_arrays(results):
    rows = [(t, w, ANSWERS[t, w], GOLD[t]) for t, w in np.ndindex(150, 4)]
    table = pd.DataFrame(rows, columns=["task", "worker", "label", "gold"]).sample(
        frac=1, random_state=0
    )
    np.testing.assert_array_equal(bj.run_replay(table, LEARNERS, seeds=8).reward, results.reward)


def test_an_expert_who_is_always_absent_changes_nothing(results):
    advice = np.insert(ADVICE, 1, np.nan, axis=1)
    padded = bj.run_arrays(advice, REWARDS, LEARNERS, present=np.isfinite(advice[..., 0]), seeds=8)
    np.testing.assert_array_equal(padded.reward, results.reward)
    assert padded.expert.values.tolist() == [0, 2, 3, 4]


def test_the_vote_and_the_constant_answer_are_exact(results):
    votes = ADVICE.sum(1)
    top = votes == votes.max(1, keepdims=True)
    by_task = (top * REWARDS).sum(1) / top.sum(1)
    np.testing.assert_allclose(results.task_reward_mean.sel(learner="wmv"), by_task, atol=1e-6)
    np.testing.assert_allclose(results.reward.sel(learner="wmv"), by_task.mean(), atol=1e-6)
    np.testing.assert_allclose(
        results.reward.sel(learner="best_constant_arm"), REWARDS.mean(0).max(), atol=1e-6
    )


def test_the_report_finds_the_reliable_expert_and_gives_both_intervals(results):
    experts = bj.expert_table(results)
    assert experts.weight_pooled_cmab.idxmax() == experts.weight_meta_cmab.idxmax() == 0
    np.testing.assert_allclose(experts.expert_reward, (GOLD[:, None] == ANSWERS).mean(0))
    gain = bj.gains_over_vote(results).set_index("learner").loc["pooled_cmab"]
    assert 0 < gain.low_over_tasks < gain.low_over_orders < gain.gain < gain.high_over_tasks


@pytest.mark.parametrize("bad", [np.nan, np.inf, 1.5])
def test_bad_numbers_are_refused_with_their_place(bad):
    rewards = REWARDS.copy()
    rewards[7, 2] = bad
    with pytest.raises(bj.InputError, match=r"rewards\[7, 2\] is"):
        bj.run_arrays(ADVICE, rewards)
    with pytest.raises(bj.InputError, match=r"advice\[7, 0, 2\] is"):
        bj.run_arrays(rewards[:, None], REWARDS)


def test_the_best_expert_is_the_best_over_all_tasks_with_guesses_where_absent():
    """The first is always right but answers one task of four, so earns 5/8 to the second's 6/8."""
    gold, answers = [0, 1, 0, 1], [[0, 0], [0, 1], [0, 1], [0, 1]]
    present = [[True, False], [False, True], [False, False], [False, True]]
    found = bj.run_arrays(np.eye(2)[answers], np.eye(2)[gold], ["wmv"], present=present, seeds=2)
    assert found.expert_overall_reward.values.tolist() == [0.625, 0.75]
    assert found.task_reward_mean.sel(learner="best_expert").values.tolist() == [0.5, 1, 0.5, 1]
    assert bj.gains_over_vote(found).set_index("learner").gain["best_expert"] == -0.125


def test_a_negative_weight_need_not_mark_someone_who_is_mostly_wrong():
    gold, place = np.arange(1000) % 2, np.arange(1000) // 2 % 50
    answers = np.stack([np.where(place < share, gold, 1 - gold) for share in (40, 29)], 1)
    results = bj.run_arrays(np.eye(2)[answers], np.eye(2)[gold], ["meta_cmab"], seeds=8)
    follower = bj.expert_table(results).set_index("expert").loc[1]
    assert follower.expert_reward == pytest.approx(0.58) and follower.weight_meta_cmab < 0
