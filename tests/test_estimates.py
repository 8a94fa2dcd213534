"""The intervals, the measures of the final estimates, and the plan."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.stats

import bandits_jax as bj
from bandits_jax.experiments.tradeoff.instance import instance_of
from bandits_jax.experiments.tradeoff.planning import arm_table, plan_table
from bandits_jax.experiments.tradeoff.settings import TradeoffSettings
from benchmarks.allocators import PAIR, TEST_BED, WEIGHTS


def test_running_skewness_is_the_samples():
    outcomes = np.random.default_rng(0).lognormal(size=200)
    seen, _ = jax.lax.scan(lambda x, y: (x.after(1, y), None), bj.Estimates.empty(2), outcomes)
    np.testing.assert_allclose(seen.skews, [0, scipy.stats.skew(outcomes)], rtol=1e-4)


def test_two_values_get_wilsons_interval_and_newcombes_lead():
    groups = {"a": [1] * 30 + [0] * 70, "b": [0] * 100}
    table = bj.allocate(groups, control="b")

    def wilson(events, widening):
        level = 2 * scipy.stats.norm.cdf(scipy.stats.norm.ppf(0.975) + widening) - 1
        return scipy.stats.binomtest(events, 100).proportion_ci(level, "wilson")

    a, b = wilson(30, 0.3), wilson(0, 0.06)
    np.testing.assert_allclose(table[["low", "high"]], [a, b], atol=1e-6)
    assert table.least_lead[0] == pytest.approx(0.3 - np.hypot(0.3 - a.low, b.high), abs=1e-6)
    coded = bj.allocate({arm: 5 + 10 * np.array(x) for arm, x in groups.items()})
    np.testing.assert_allclose(coded.high, 5 + 10 * table.high, atol=1e-5)
    one_event = bj.allocate({"a": [1] + [0] * 999, "b": [0] * 9}).low[0]
    assert 0 < one_event <= scipy.stats.binomtest(1, 1000).proportion_ci().low


def test_other_outcomes_get_students_interval_with_a_longer_side_where_skewed():
    even, skewed = np.arange(12.0), np.arange(12.0) ** 4
    for outcomes, longer in ((even, 1), (skewed, 1.5)):
        row = bj.allocate({"a": outcomes, "b": outcomes + 1}).iloc[0]
        reach = (scipy.stats.t.ppf(0.975, 11) + 0.3) * scipy.stats.sem(outcomes)
        assert row.estimate - row.low == pytest.approx(reach, rel=1e-3)
        assert (row.high - row.estimate) / reach == pytest.approx(longer, rel=0.05)


@pytest.fixture(scope="module")
def even_design():
    keys = {"means": 1e9 + np.array([0, 0.3, 0.1]), "stds": [1, 1, 2], "w": [0.9, 0.5]}
    return bj.run_tradeoff(["uniform"], steps=300, seeds=2000, curve_points=1, **keys)


@pytest.mark.slow
def test_the_uniform_designs_measures_are_those_on_paper(even_design):
    arms, errors = arm_table(even_design).query("w == 0.9"), np.array([0.1, 0.1, 0.2])
    np.testing.assert_allclose(arms.rmse, errors, rtol=0.06)
    assert (abs(arms.bias) < 4 * errors / 2000**0.5).all()
    np.testing.assert_allclose(arms.coverage, 0.976, atol=0.014)
    deviations = even_design.estimated_mean - even_design.true_mean
    np.testing.assert_allclose(even_design.bias, deviations.mean("arm"), atol=1e-6)
    np.testing.assert_allclose(even_design.rmse, (deviations**2).mean("arm") ** 0.5, atol=1e-6)
    assert even_design.coverage.mean() == pytest.approx(arms.coverage.mean(), abs=1e-3)
    critical = scipy.stats.t.ppf(1 - 0.05 / 3, 99) + 0.3
    power = scipy.stats.norm.cdf(0.3 / 0.02**0.5 - critical)
    assert even_design.power.mean() == pytest.approx(power, abs=0.045)


@pytest.mark.slow
def test_the_plan_always_has_the_uniform_design(even_design):
    plan = plan_table(even_design.assign_coords(learner=["mine"])).set_index(["learner", "w"])
    exact = ["reward_given_up", "error"]
    np.testing.assert_allclose(plan.loc["uniform"][exact], [[1 / 6, 4 / 3**0.5]] * 2, rtol=1e-5)
    np.testing.assert_allclose(plan.loc["mine"][exact], plan.loc["uniform"][exact], rtol=1e-5)
    row = plan.loc["mine", 0.5]
    ends = scipy.stats.binomtest(round(row.power * 2000), 2000).proportion_ci()
    np.testing.assert_allclose([row.power_low, row.power_high], ends, atol=1e-6)


@pytest.mark.slow
def test_the_plans_figure_gives_coinciding_points_one_label(even_design):
    for axes in bj.plot(even_design.assign_coords(learner=["mine"]))["plan"].axes:
        assert [text.get_text() for text in axes.texts] == ["0.5, 0.9"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "rows", ["a,0 a,0 a,0 b,1 b,0 b,1", "a,.1 a,.1 a,.1 b,1 b,5 b,2", "a,3 a,3 a,3 b,7 b,7 b,7"]
)
def test_a_pilots_equal_outcomes_leave_no_arm_without_a_share(rows, tmp_path):
    (path := tmp_path / "pilot.csv").write_text("\n".join(["group,score", *rows.split()]))
    keys = {"arm": "group", "outcome": "score", "w": [0, 0.9], "steps": 200, "seeds": 16}
    results = bj.run_tradeoff(["pooled_balance"], outcomes=path, curve_points=1, **keys)
    for name in ("optimal_allocation", "restricted_allocation", "estimated_allocation"):
        assert results[name].min() > 0.005, name


@pytest.mark.parametrize("swapped", [False, True])
def test_made_up_outcomes_keep_a_pilots_ranking(swapped, tmp_path, caplog):
    pilot = {"a": [0] * 3, "b": [0] * 10, "c": [1] + [0] * 19, "d": [1, 1]}
    rows = [f"{arm},{x ^ swapped}" for arm, outcomes in pilot.items() for x in outcomes]
    (path := tmp_path / "pilot.csv").write_text("\n".join(["arm,outcome", *rows]))
    means = instance_of(TradeoffSettings.parse({"outcomes": path})).truth.true_mean
    np.testing.assert_allclose(abs(swapped - means), [1 / 41, 1 / 41, 1 / 20, 4 / 5])
    assert "once in 41: a, b" in caplog.text


@pytest.mark.slow
@pytest.mark.parametrize("batch", [1, 50])
@pytest.mark.parametrize("instance", ["five arms", "Bernoulli"])
def test_intervals_cover_under_adaptive_sampling(instance, batch):
    keys = {"w": WEIGHTS, "steps": 500, "batch": batch, "seeds": 2000, "curve_points": 1}
    results = bj.run_tradeoff(PAIR, **keys, **TEST_BED[instance])
    arms = arm_table(results)
    plain = (3.92 * results.estimated_std / (500 * results.allocation) ** 0.5).median("seed")
    assert arms.coverage.min() >= 0.935
    assert (arms.median_width <= 1.5 * plain.transpose("learner", ...).values.ravel()).all()


@pytest.mark.slow
@pytest.mark.parametrize("arms", [2, 6])
def test_equal_arms_seldom_beat_the_control(arms):
    keys = {"w": [0, 0.9, 0.99, 1], "steps": 2000, "seeds": 2000, "curve_points": 1, "control": 2}
    results = bj.run_tradeoff(PAIR, rewards="bernoulli", means=jnp.full(arms, 0.5), **keys)
    assert 0 < results.power.mean("seed").max() <= 0.06
