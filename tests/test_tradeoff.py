import jax
import jax.numpy as jnp
import numpy as np
import pytest

import bandits_jax as bj
from bandits_jax import catalog
from bandits_jax.experiments.tradeoff import figures
from bandits_jax.experiments.tradeoff.settings import FIVE_MEANS, FIVE_STDS
from tests import agreement


def assert_regrets(results, learner, expected):
    """`expected` maps a step to an independent implementation's mean and standard error."""
    for step, (mean, error) in expected.items():
        values = results.regret_curve.sel(learner=learner, step=step).values.ravel()
        allowed = 4 * np.hypot(values.std() / len(values) ** 0.5, error) + 1e-5
        assert abs(values.mean() - mean) < allowed, (learner, step)


def test_agrees_with_the_reference_figures():
    table = agreement.compare_tradeoff(seeds=256)
    assert len(table) == 24 * 8
    assert table[table.used > 1].empty, table[table.used > 1]


@pytest.mark.slow
def test_both_confidence_bound_methods_fail_as_known():
    keys = {"seeds": 256, "curve_points": 10, "save_curves": True}
    optimism = bj.run_tradeoff({"x": bj.NaiveUCB(std_floor=[0.0, 0.01])}, w=0, **keys)
    assert_regrets(optimism, "x[std_floor=0]", {1000: (3.24, 0.06), 10_000: (12.6, 0.2)})
    assert_regrets(optimism, "x[std_floor=0.01]", {1000: (0.965, 1e-3), 10_000: (0.6879, 2e-4)})
    two = bj.run_tradeoff(
        ["naive_lcb", "forcing_balance"], means=[0.7, 0.5], stds=[0.5, 0.5], w=[1, 0.95], **keys
    )
    assert_regrets(two.sel(w=1), "naive_lcb", {1000: (0.063, 4e-3), 10_000: (0.063, 4e-3)})
    assert_regrets(two.sel(w=1), "forcing_balance", {1000: (0.0105, 9e-4), 10_000: (0.0025, 2e-4)})
    assert_regrets(two.sel(w=0.95), "naive_lcb", {1000: (5.8e-4, 1e-4), 10_000: (5.6e-5, 3e-6)})


@pytest.mark.slow
def test_the_synthetic_instance_gives_the_known_table():
    keys = catalog.read_conf("instance", "synthetic64") | {"curve_points": 1, "seeds": 32}
    found = bj.run_tradeoff(["forcing_balance"], **keys).sel(w=0.95).squeeze()
    measures = {
        "error": (found.error / found.true_std.max(), 6.775),
        "reward": (found.reward / found.true_mean.max(), 0.94),
        "regret": (found.rescaled_regret, 1.88),
        "RelDCG": (100 * found.rel_dcg, 0.075),
        "RankErr": (found.rank_error, 5.83),
    }
    for name, (values, known) in measures.items():
        assert abs(values.mean() - known) < 4 * values.std() * (1 / 32 + 1 / 100) ** 0.5, name


@pytest.mark.slow
def test_a_large_offset_changes_only_the_reward():
    keys = {
        "learners": ["forcing_balance", "no_tracking"],
        "stds": FIVE_STDS,
        "seeds": 8,
        "steps": 3000,
    }
    near, far = (bj.run_tradeoff(means=np.add(FIVE_MEANS, x), **keys) for x in (0, 1e6))
    np.testing.assert_array_equal(far.allocation, near.allocation)
    np.testing.assert_allclose(far.reward - 1e6, near.reward, atol=1e-8)
    # Both learners' shares approach the optimum, which forcing holds at or above √n/n.
    np.testing.assert_allclose(near.allocation.mean("seed")[0, :, -1], 0.87, atol=0.04)


@pytest.mark.slow
def test_bernoulli_arms_without_variance_and_a_floor():
    keys = {"rewards": "bernoulli", "means": [0, 0.5, 1], "w": [0, 1], "lambda_min": 0.1}
    results = bj.run_tradeoff(seeds=4, steps=2000, **keys)
    assert np.isfinite(results.regret).all()
    shares = results.allocation.sel(learner="forcing_balance").mean("seed")
    np.testing.assert_allclose(shares, [[0.1, 0.8, 0.1], [0.1, 0.1, 0.8]], atol=0.01)
    np.testing.assert_allclose(results.optimal_allocation, [[0, 1, 0], [0, 0, 1]], atol=1e-6)


@pytest.mark.slow
def test_outcomes_are_resampled_within_their_arm(tmp_path):
    (tmp_path / "pilot.csv").write_text("arm,outcome\nnew,1\nold,7\nnew,17\nold,9\n")
    results = bj.run_tradeoff(
        ["forcing_balance"], outcomes=str(tmp_path / "pilot.csv"), w=0, seeds=4
    )
    assert results.arm.values.tolist() == ["new", "old"]
    np.testing.assert_allclose(results.allocation.mean("seed").squeeze(), [0.8, 0.2], atol=0.005)
    np.testing.assert_allclose(results.reward, 8.8, atol=0.01)


def test_a_million_steps_keep_their_accuracy_in_level_memory():
    arms = bj.GaussianArms(jnp.zeros(2), jnp.array([1.0, 8.0]))
    inputs = jax.random.key(0), arms, {"x": bj.ForcingBalance()}, bj.Goal(w=0.0, warm=True)
    # The steps are data to the compiled program, so they cannot change its memory.
    program = jax.jit(bj.simulate_tradeoff).lower(*inputs, jnp.array([1000])).compile()
    assert program(*inputs, jnp.array([1_000_000])).regret < 1e-5


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"means": [1, 2], "stds": [1]}, "means has 2 values and stds has 1"),
        ({"means": [1], "stds": [1]}, "means.*2 to 1024 arms"),
        ({"means": [], "stds": []}, "means.*2 to 1024 arms"),
        ({"means": [1, 2], "stds": [1, -1]}, "stds"),
        ({"w": 1.5}, "w=1.5"),
        ({"lambda_min": 0.3}, "lambda_min=0.3: must be at most 1/5"),
        ({"lambda_min": [0.1, 0.2]}, "lambda_min=.*one share for each of the 5 arms"),
        ({"control": 0}, "control=0: must be one of 1, 2, 3, 4, 5"),
        ({"batch": 200, "steps": 100}, "batch=200: must be at most steps=100"),
        ({"arm": "group"}, "arm and outcome name the columns of a table"),
        ({"steps": 9}, "steps=9: must be at least 10"),
        ({"rewards": "bernoulli", "means": [0.5, 2]}, "means.*0 to 1"),
        ({"outcomes": "x.csv", "means": [1, 2]}, "outcomes.*leave out means"),
    ],
)
def test_bad_settings_are_refused_by_name(keys, message):
    with pytest.raises(bj.InputError, match=message):
        bj.run_tradeoff(**keys)


@pytest.mark.slow
def test_an_offset_only_shifts_the_rewards_that_are_drawn_and_printed(cli, tmp_path):
    drawn = []
    for offset in (0, 10**9):
        words = [f"means=[{offset + 1},{offset + 2}]", "stds=[1,3]", "w=[0,0.5,0.9]", "steps=50"]
        printed = cli("tradeoff", *words, "seeds=4", "learners=[uniform]", f"out=o{offset}").stdout
        results = bj.load_results(tmp_path / f"o{offset}")
        curve = figures.over_time({"": results.isel(w=0)}, name="reward")
        lines = [*figures.frontier({"": results}).axes[0].lines, curve.axes[0].lines[0]]
        drawn.append(np.concatenate([line.get_ydata() for line in lines]) - offset)
    np.testing.assert_allclose(drawn[1], drawn[0], atol=1e-5)
    assert " 1000000001 " in printed and " 1000000002 " in printed


@pytest.mark.slow
def test_close_weights_stay_apart_in_every_table_and_on_the_plan(cli, tmp_path):
    weights = ["0.9999999", "0.99999999"]
    words = [f"w=[{','.join(weights)}]", "steps=50", "seeds=4", "learners=[forcing_balance]"]
    printed = cli("tradeoff", *words, "out=o").stdout.replace("w=", "").split()
    assert [printed.count(w) for w in weights] == [3, 3]
    plan = bj.plot(bj.load_results(tmp_path / "o"))["plan"]
    assert ", ".join(x.get_text() for x in plan.axes[0].texts) == ", ".join(weights)
