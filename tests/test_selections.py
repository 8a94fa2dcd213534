"""Statistics and figures of any selection of results are those of what it holds."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.stats

import bandits_jax as bj
from bandits_jax.figures.curves import NO_BAND
from bandits_jax.results.windows import windows

FORMAT_1 = Path(__file__).parent / "format_1"
SEEDS, TEN = 30, {"seed": slice(20, 30)}
CURVE = "scaled_reward_curve"


@pytest.fixture(scope="module")
def cdm():
    keys = {"expert_model": "oracle", "configuration": "heterogeneous", "deltas": [0, 0.25, 1]}
    return bj.run_cdm(["wmv", "meta_cmab"], steps=200, seeds=SEEDS, save_curves=True, **keys)


@pytest.fixture(scope="module")
def replay():
    rng = np.random.default_rng(0)
    rewards = rng.random((70, 3))
    advice = np.clip(rewards[:, None] + rng.normal(0, 0.4, (70, 3, 3)), 0, 1)
    return bj.run_arrays(advice, rewards, ["meta_cmab", "exp4p"], seeds=SEEDS, save_curves=True)


def moments_only(results):
    """As a job saves them by default."""
    return results.drop_vars([name for name in results if f"{name}_m2" in results])


def select_seeds(results, rng):
    """A random way of selecting seeds, and the places that it picks."""
    start = rng.integers(SEEDS - 2)
    some = np.sort(rng.choice(SEEDS, rng.integers(2, SEEDS), replace=False))
    again = rng.integers(SEEDS, size=SEEDS)
    shuffled = rng.permutation(SEEDS)
    return [
        (results.isel(seed=slice(start, None)), np.arange(start, SEEDS)),
        (results.sel(seed=some), some),
        (results.where(results.seed.isin(some), drop=True), some),
        (results.where(results.seed.isin(some)), some),
        (results.isel(seed=again), again),
        (results.isel(seed=shuffled), shuffled),
    ][rng.integers(6)]


def student(values):
    reach = scipy.stats.t.ppf(0.975, len(values) - 1) * scipy.stats.sem(values)
    return [np.mean(values) - reach, np.mean(values) + reach]


def test_where_selects_without_dropping_and_scattered_masks_are_refused(cdm, replay):
    masked, picked = cdm.where(cdm.seed > 5), cdm.isel(seed=slice(6, None))
    np.testing.assert_allclose(
        *(bj.compare(x, "meta_cmab", "wmv")["sem"] for x in (masked, picked))
    )
    rest = bj.gains_over_vote(replay.where(replay.learner != "wmv"))
    expected = bj.gains_over_vote(replay.drop_sel(learner="wmv"))
    pd.testing.assert_frame_equal(rest, expected, rtol=1e-12, atol=0)  # sums in another order
    with pytest.raises(bj.InputError, match="scattered"):
        bj.summarize(cdm.where(cdm.reward > 0.5))


def band_of(figure, index):
    """The centre and the half width of a line's band, from left to right."""
    x, y = figure.axes[0].collections[index].get_paths()[0].vertices.T
    low, high = np.array([(y[x == at].min(), y[x == at].max()) for at in np.unique(x)]).T
    return (high + low) / 2, (high - low) / 2


@pytest.mark.parametrize("case", range(12))
def test_statistics_of_a_selection_equal_numpys(cdm, case):
    rng = np.random.default_rng(case)
    selection, seeds = select_seeds(moments_only(cdm) if case % 2 else cdm, rng)
    selection = selection.sel(delta=[0.25, [1, 0], [0.25]][rng.integers(3)])
    picked = selection.sel(learner=["wmv", ["random", "meta_cmab"]][rng.integers(2)])

    def values(metric, learner, delta):
        return cdm[metric].sel(learner=learner, delta=delta).values[seeds].astype(float)

    summary = bj.summarize(picked)
    assert len(summary) == 4 * picked.learner.size * picked.delta.size
    for _, row in summary.iterrows():
        own = values(row.metric, row.learner, row.delta)
        expected = [own.mean(), own.std(ddof=1), scipy.stats.sem(own), len(seeds)]
        np.testing.assert_allclose(list(row[["mean", "std", "sem", "seeds"]]), expected, atol=1e-12)
    gap = bj.compare(selection, "meta_cmab", "wmv", "regret")
    assert gap.low.dims == selection.delta.dims
    expected = [
        student(values("regret", "meta_cmab", delta) - values("regret", "wmv", delta))
        for delta in np.atleast_1d(selection.delta)
    ]
    np.testing.assert_allclose(np.column_stack([gap.low, gap.high]), expected)


@pytest.mark.parametrize("case", range(6))
def test_a_replays_tables_of_a_selection_equal_numpys(replay, case):
    selection, seeds = select_seeds(replay, np.random.default_rng(case))
    by_task = replay.task_reward.isel(seed=seeds).astype(float)
    learners = ["meta_cmab", ["exp4p", "meta_cmab"], slice(None)][case % 3]
    gain = (by_task.sel(learner="meta_cmab") - by_task.sel(learner="wmv")).values
    row = bj.gains_over_vote(selection.sel(learner=learners)).set_index("learner").loc["meta_cmab"]
    expected = [gain.mean(), *student(gain.mean(1)), *student(gain.mean(0))]
    np.testing.assert_allclose(row.iloc[1:], expected, atol=1e-6)

    gap = (by_task.sel(learner="meta_cmab") - by_task.sel(learner="exp4p")).values
    found = bj.compare(selection, "meta_cmab", "exp4p")
    for over, axis in (("orders", 1), ("tasks", 0)):
        ends = [found[f"low_over_{over}"], found[f"high_over_{over}"]]
        np.testing.assert_allclose(ends, student(gap.mean(axis)), atol=1e-6)

    experts = bj.expert_table(selection.sel(learner=learners))
    weights = replay.expert_weight.sel(learner="meta_cmab").values[seeds]
    np.testing.assert_allclose(experts.weight_meta_cmab, weights.mean(0, dtype=float))
    assert experts.answers.tolist() == [70] * 3


def test_moments_over_all_seeds_are_not_passed_off_as_a_selections(cdm, replay, caplog, tmp_path):
    gains = bj.gains_over_vote(moments_only(replay).isel(TEN))
    assert gains.low_over_tasks.isna().all() and gains.low_over_orders.notna().all()
    assert bj.compare(moments_only(replay).isel(TEN), "exp4p", "wmv").low_over_tasks.isnull()
    ten = moments_only(cdm).isel(TEN)
    figures = bj.plot(ten)
    assert list(figures) == ["reward_by_bias"] and "save_curves=true" in caplog.text
    own = ten.scaled_reward.sel(learner="wmv").values.astype(float)
    np.testing.assert_allclose(
        band_of(figures["reward_by_bias"], 0), [own.mean(0), own.std(0, ddof=1)]
    )
    with pytest.raises(bj.InputError, match="save_curves=true"):
        bj.crossover_step(ten)
    with pytest.raises(bj.InputError, match="save_curves=true"):
        bj.plot(bj.load_results(FORMAT_1 / "finished" / "tradeoff").isel(seed=[0, 1]))
    ten.to_netcdf(tmp_path / "results.nc", engine="h5netcdf")
    saved = bj.load_results(tmp_path)
    assert saved.seed_count == 10 and f"{CURVE}_mean" not in saved and "crossover_step" not in saved


@pytest.mark.parametrize("selection", [{}, TEN, TEN | {"step": slice(100, None)}])
def test_a_smoothed_curve_has_the_band_of_the_line_that_is_drawn(cdm, selection):
    chosen = cdm.sel(delta=0.25).isel(selection)
    figure = bj.plot(chosen if selection else moments_only(chosen))["reward_over_time"]
    curves = chosen[CURVE].sel(learner="meta_cmab").values.astype(float)
    lines = np.stack([curves[:, span].mean(1) for span in windows(curves.shape[1])], 1)
    np.testing.assert_allclose(
        band_of(figure, 1), [lines.mean(0), scipy.stats.sem(lines)], rtol=1e-4
    )
    assert figure.axes[0].lines[0].get_xdata()[0] == chosen.step[0]


def test_a_curve_saved_without_its_smoothed_spread_has_no_band():
    figure = bj.plot(bj.load_results(FORMAT_1 / "own_learner"))["reward_over_time"]
    assert not any(band.get_paths() for band in figure.axes[0].collections)
    assert NO_BAND in [text.get_text() for text in figure.legends[0].texts]


@pytest.mark.parametrize("selection", [{}, TEN, {"seed": slice(4)}])
def test_the_crossover_is_that_of_the_selected_seeds(cdm, selection):
    curves = cdm[CURVE].isel(selection).astype(float)
    lead = (curves - curves.sel(learner="best_expert", drop=True)).values
    late, mean = lead[..., -20:].mean(-1), lead.mean(0)
    leads = late.mean(0) > 2 * scipy.stats.sem(late)
    expected = np.where(leads, cdm.step.values[(mean.cumsum(-1) - mean).argmin(-1)], np.nan)
    assert leads.any()
    np.testing.assert_array_equal(bj.crossover_step(cdm.isel(selection)), expected)


def test_the_vote_gains_exactly_nothing_over_itself(replay):
    assert (replay.gain_over_vote.sel(learner="wmv") == 0).all()
    rounded = replay.assign(gain_over_vote=replay.gain_over_vote - 3e-8)  # as 0.2.0 saved it
    assert bj.gains_over_vote(rounded).set_index("learner").loc["wmv"].tolist()[1:] == [0] * 5
    summary = bj.summarize(rounded).query("learner == 'wmv' and metric == 'gain_over_vote'")
    assert summary["mean"].item() == 0


@pytest.mark.parametrize(
    ("experiment", "selection", "names"),
    [
        ("cdm", {"delta": 0.5, "learner": "wmv"}, {"reward_over_time", "reward_by_bias"}),
        ("cdm", {"seed": 1}, {"reward_by_bias"}),
        (
            "tradeoff",
            {"w": 0.9, "learner": "ucb"},
            {"rescaled_regret", "regret_over_time", "allocation"},
        ),
        ("replay", {"learner": "wmv"}, {"learning_curves"}),
        ("replay", {"seed": 0}, {"gains", "expert_weights"}),
    ],
)
def test_one_value_of_an_axis_can_be_drawn_and_summarized(experiment, selection, names):
    results = bj.load_results(FORMAT_1 / "finished" / experiment)
    assert set(bj.plot(results.sel(selection))) == names
    as_lists = results.sel({dim: [value] for dim, value in selection.items()})
    assert bj.summarize(results.sel(selection)).equals(bj.summarize(as_lists))


@pytest.mark.slow
def test_figures_that_need_every_arm_or_expert_are_left_out_of_a_selection():
    study = bj.run_tradeoff(["uniform"], w=[0.2, 0.9], steps=50, seeds=2)
    crowd = bj.run_cdm(["meta_cmab"], world=bj.Correlated(arms=2, experts=4), steps=10, seeds=2)
    for results, selection, left_out in (
        (study, {"arm": [0, 2]}, {"frontier", "plan"}),
        (study, {"arm": 0}, {"frontier", "plan", "allocation"}),
        (crowd, {"expert": [1, 2]}, {"weight_by_expert"}),
    ):
        assert set(bj.plot(results)) - set(bj.plot(results.isel(selection))) == left_out


def test_selections_that_cannot_be_described_are_refused_by_cause(cdm):
    for results, cause in (
        (cdm.isel(seed=[]), "holds no seed"),
        (cdm.isel(seed=0, drop=True), "drop=True"),
        (cdm.mean("seed", keep_attrs=True), "no seed coordinate"),
    ):
        with pytest.raises(bj.InputError, match=cause):
            bj.summarize(results)
    with pytest.raises(bj.InputError, match="needs the results of replay"):
        bj.gains_over_vote(cdm)


def test_selections_within_a_run_never_pass_for_metrics_of_that_part(cdm, replay):
    for describe, results, cause in (
        (bj.gains_over_vote, replay.isel(task=slice(35)), "over all tasks"),
        (bj.summarize, replay.isel(task=slice(35), step=slice(35)), "over all tasks"),
        (bj.plot, replay.isel(task=1), "over all tasks"),
        (bj.plot, cdm.isel(step=1), "whole runs"),
        (bj.summarize, cdm.where(cdm.expert < 2, drop=True), "each expert: use sel"),
        (bj.crossover_step, cdm.isel(TEN | {"step": slice(9, None, 10)}), "every step"),
    ):
        with pytest.raises(bj.InputError, match=cause):
            describe(results)


def test_axes_that_were_dropped_leave_no_column(cdm):
    summary = bj.summarize(cdm.sel(delta=0, learner="wmv", drop=True))
    assert list(summary) == ["metric", "mean", "std", "sem", "seeds"]
    assert summary["mean"][0] == pytest.approx(cdm.scaled_reward.values[:, 0, 0].mean())
