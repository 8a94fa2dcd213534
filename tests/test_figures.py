"""Figures, LaTeX tables and printed digits."""

import io
import math
import re
import shutil
import subprocess
import warnings

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgb

import bandits_jax as bj
from bandits_jax.cli.overrides import plot_words
from bandits_jax.experiments.plotting import plot_folder
from bandits_jax.figures.colours import look
from bandits_jax.results.digits import with_error

AWKWARD = r"_a&b% $x$ #1 {~^\} <|>"
KEYS = {"expert_model": "oracle", "steps": 60, "seeds": 12, "deltas": [0.0, 0.3, 1.0]}


@pytest.fixture(scope="module")
def results():
    learners = {AWKWARD: "wmv", "same": "wmv", "ucb": bj.MetaCMAB(ridge=[100.0, 1.0, 10.0])}
    return bj.run_cdm(learners, save_curves=True, **KEYS)


def lines_of(axes):
    return {line.get_label(): line for line in axes.lines}


@pytest.mark.parametrize(
    ("mean", "error", "text"),
    [
        (0.81234, 0.0034, "0.812±0.003"),
        (0.81234, 0.0014, "0.8123±0.0014"),
        (1234.5, 46, "1230±50"),
        (-0.0001, 0.03, "0.00±0.03"),
        (1e6 + 0.2, 0.5, "1000000.2±0.5"),
        (1e9 + 2.3751, 0.006, "1000000002.375±0.006"),
        (1e9 + 2.3751, 0, "1000000002.38"),
        (0.5000001, 1e-9, "0.5"),
        (0.81234, math.nan, "0.8123"),
        (math.nan, math.nan, "-"),
    ],
)
def test_digits_end_where_the_error_begins(mean, error, text):
    assert with_error(mean, error) == text


def test_learners_have_distinct_colours_under_any_labels():
    labels = [
        "Vote",
        "meta-CMAB",
        "meta_cmab",
        "forcing_balance",
        *(f"x[rate={i}]" for i in range(30)),
    ]
    colours = np.array([to_rgb(look(label, labels)["color"]) for label in labels])
    gaps = np.linalg.norm(colours[:, None] - colours, axis=-1) + np.eye(len(labels))
    assert gaps.min() > 0.1
    assert look("meta_cmab", labels) == look("meta_cmab")


def test_the_regret_curve_adds_up_what_each_step_lost(results):
    np.testing.assert_allclose(results.regret_curve.isel(window=-1), results.regret, atol=1e-4)
    # At Δ=0 the vote takes the best arm, and at Δ=1 the worst: the two ends of the scale.
    vote = results.sel(learner="same")
    curve, lost = vote.scaled_reward_curve, vote.regret.sel(delta=1, drop=True) / KEYS["steps"]
    expected = ((curve.sel(delta=0) - curve.sel(delta=1)) * lost).cumsum("step")
    np.testing.assert_allclose(
        vote.regret_curve.sel(delta=1), expected.sel(step=vote.window), atol=1e-3
    )


def test_plot_draws_the_chosen_metric_learners_band_and_range(results):
    figures = bj.plot(results, metric="regret", learners=["ucb", "same"], band="ci", ylim=(0, 9))
    axes = figures["regret_by_ucb.ridge"].axes[1]
    assert list(lines_of(axes)) == ["ucb", "same"] and axes.get_xscale() == "log"
    chosen = results.regret.sel(delta=0.3, learner=[f"ucb[ridge={x}]" for x in (1, 10, 100)])
    np.testing.assert_allclose(
        lines_of(axes)["ucb"].get_xydata().T, [[1, 10, 100], chosen.mean("seed")], 1e-5
    )
    top = chosen.mean("seed") + 2.201 * chosen.std("seed", ddof=1) / 12**0.5
    assert axes.collections[0].get_paths()[0].vertices[:, 1].max() == pytest.approx(
        float(top.max()), 1e-4
    )
    ranges = {name: figure.axes[0].get_ylim() == (0, 9) for name, figure in figures.items()}
    assert [name for name, set_ in ranges.items() if not set_] == ["reward_over_time"]
    whole = lines_of(bj.plot(results)["reward_by_bias"].axes[0])
    assert (
        lines_of(figures["regret_by_bias"].axes[0])["same"].get_color() == whole["same"].get_color()
    )


@pytest.mark.slow
def test_a_key_swept_over_jobs_becomes_an_axis():
    jobs = [bj.run_cdm(["wmv"], **KEYS | {"deltas": 0.3, "experts": n}) for n in (5, 2)]
    line = lines_of(bj.plot(jobs)["reward_by_experts"].axes[0])["wmv"]
    means = [job.scaled_reward.sel(learner="wmv").mean() for job in reversed(jobs)]
    np.testing.assert_allclose(line.get_xydata().T, [[2, 5], means], 1e-5)


@pytest.mark.slow
def test_a_swept_learners_label_may_hold_a_space_or_a_slash(tmp_path):
    bj.run_cdm({"our UCB/2": bj.MetaCMAB(ridge=[1, 100])}, **KEYS | {"deltas": 0.3}, out=tmp_path)
    axes = bj.plot(bj.load_results(tmp_path))["reward_by_our_UCB_2.ridge"].axes[0]
    assert lines_of(axes)["our UCB/2"].get_xdata().tolist() == [1, 100]


@pytest.mark.parametrize(
    "keys",
    [{"metric": "regrets"}, {"learners": ["usb"]}, {"band": "iqr"}, {"ylim": [1, 0]}, {"y": 1}],
)
def test_bad_choices_are_refused_by_key(results, keys):
    with pytest.raises(bj.InputError, match=next(iter(keys))):
        bj.plot(results, **keys)


def test_the_command_reads_labels_as_they_are_printed():
    words = ["a=1", "learners=[ucb[ridge=1,floor=0], my vote,'x,y']", "ylim=[0,1.5]"]
    learners = ["ucb[ridge=1,floor=0]", "my vote", "x,y"]
    assert plot_words(words) == ("a=1", {"learners": learners, "ylim": [0, 1.5]})


def test_every_name_is_drawn_or_named_in_one_line(results, caplog):
    names = ["_first", "Голос", "投票", "\U0010fffd"]
    renamed = results.isel(learner=slice(4)).assign_coords(learner=names).drop_vars("ucb.ridge")
    with warnings.catch_warnings(action="error"):  # matplotlib warns of each missing glyph
        figure = bj.plot(renamed)["reward_by_bias"]
        figure.savefig(io.BytesIO())
    shown = [text.get_text().strip("\u200b") for text in figure.legends[0].texts]
    assert shown[:2] == names[:2] and shown[3] == "<10FFFD>"
    (line,) = caplog.messages
    assert repr(names[3]) in line and (shown[2] == names[2]) != (names[2] in line)


@pytest.mark.parametrize("metric", ["scaled_reward", "regret"])
def test_the_best_and_those_tied_with_it_are_bold(results, metric):
    results = results.assign_coords(learner=["vote", *results.learner.values[1:]])  # to fit a page
    rows = [x.split(" & ") for x in bj.latex_table(results, metric=metric).splitlines() if "$" in x]
    bold = np.array([["boldmath" in cell for cell in row[1:]] for row in rows])
    assert bold[:, 0].tolist() == [True, True] + [False] * 6  # best_expert is no rival
    assert not bold[:2, 2].any()
    labels, inverted = results.learner.values[2:5], results.sel(delta=1)
    best = labels[inverted.scaled_reward.sel(learner=labels).mean("seed").values.argmax()]
    assert bold[2:5, 2].tolist() == [bj.compare(inverted, best, x)["low"] <= 0 for x in labels]


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex and pdftotext")
def test_the_table_compiles_with_no_package_and_keeps_users_text(results, tmp_path):
    labels = [AWKWARD, "[1]--* ε≥λ", *results.learner.values[2:]]
    table = bj.latex_table(results.assign_coords(learner=labels))
    (tmp_path / "t.tex").write_text(
        rf"\documentclass{{article}}\begin{{document}}{table}\end{{document}}"
    )
    assert b"Overfull" not in subprocess.check_output(
        ["pdflatex", "-halt-on-error", "t.tex"], cwd=tmp_path
    )
    text = subprocess.check_output(["pdftotext", "-layout", "t.pdf", "-"], cwd=tmp_path, text=True)
    assert re.search(r"a&b% \$x\$ #1 .*<\|>", text) and "[1]--*" in text


@pytest.mark.parametrize("learners", [None, ["same", "ucb"]])
def test_a_learner_has_one_colour_in_every_figure(results, learners):
    figures = bj.plot(results, learners=learners)
    by_bias, by_ridge = (lines_of(figures[f"reward_by_{x}"].axes[0]) for x in ("bias", "ucb.ridge"))
    assert by_ridge["same"].get_color() == by_bias["same"].get_color()
    assert by_ridge["ucb"].get_color() == by_bias["ucb[ridge=100]"].get_color()


@pytest.mark.slow
def test_the_shares_of_every_w_lie_within_the_axis():
    keys = {"means": [1, 2, 2.5], "stds": [1, 3, 1], "w": [0.2, 0.95], "steps": 200, "seeds": 4}
    results = bj.run_tradeoff(["forcing_balance"], **keys)
    low, high = bj.plot(results)["allocation"].axes[0].get_ylim()
    assert low < results.optimal_allocation.min() and results.optimal_allocation.max() < high


def scores_in(table):
    """By the name of each row, its cells, from however many parts the table was cut into."""
    found = {}
    for line in table.splitlines():
        name, *cells = line.removesuffix(r" \\").split(" & ")
        if cells:
            found.setdefault(name.replace(r"\_", "_"), []).extend(cells)
    return found


def test_learners_from_separate_jobs_are_ranked_as_in_one(results):
    apart = [results.isel(learner=rows) for rows in ([1, 2, 5, 6, 7], [2, 3, 4, 5, 6, 7])]
    assert bj.latex_table(apart) == bj.latex_table(results.isel(learner=slice(1, None)))


def test_jobs_of_the_same_settings_never_share_a_cell(results):
    results = results.sel(delta=[0.3])
    one, other = (results.isel(learner=[i]).assign_coords(learner=["ours"]) for i in (1, 2))
    for key, jobs in [
        ("seed_range", [one.isel(seed=slice(6)), one.isel(seed=slice(6, None))]),
        ("part", [one.isel(seed=[0, 1, 2, 11]), one.isel(seed=[0, 3, 4, 11])]),
        ("part", [one, other]),
    ]:
        alone = [scores_in(bj.latex_table(job))["ours"][0] for job in jobs]
        together = "".join(bj.latex_table(jobs).splitlines())
        assert alone[0] != alone[1] and all(cell in together for cell in alone)
        assert key.replace("_", r"\_") in together


def test_close_settings_keep_their_own_cells(results):
    table = bj.latex_table(results.assign_coords(delta=[1 / 3, 0.9999999, 1.0]))
    assert scores_in(table)["delta"] == ["0.333333", "0.9999999", "1"]


@pytest.mark.slow
def test_a_baseline_joins_each_job_of_a_sweep():
    keys = KEYS | {"deltas": 0.3}
    swept = [{"ucb": bj.MetaCMAB(ridge=x)} for x in (1.0, 50.0)]
    apart = [bj.run_cdm(x, **keys) for x in [{"wmv": "wmv"}, *swept]]
    together = [bj.run_cdm({"wmv": "wmv"} | x, **keys) for x in swept]
    assert bj.latex_table(apart) == bj.latex_table(together)
    lines = lines_of(bj.plot(apart)["reward_by_learners.ucb.ridge"].axes[0])
    assert lines["ucb"].get_xdata().tolist() == [1, 50] and "wmv" in lines


@pytest.mark.slow
def test_a_swept_field_shows_beside_a_world_that_lacks_it():
    worlds = [bj.Drifting(period=20), bj.Drifting(period=100), bj.Correlated()]
    jobs = [bj.run_cdm(["wmv"], world=x, steps=60, seeds=4) for x in worlds]
    found = scores_in(bj.latex_table(jobs))
    alone = [scores_in(bj.latex_table(job))["wmv"][0] for job in jobs]
    assert dict(zip(found["world.period"], found["wmv"], strict=True)) == dict(
        zip(["20", "100", ""], alone, strict=True)
    )
    assert "reward_by_world.period" in bj.plot(jobs)


@pytest.mark.slow
def test_replays_of_an_edited_table_stay_apart(tmp_path):
    path, jobs = tmp_path / "t.csv", []
    for last in "ab":
        rows = [f"{task},w,{x},{y}" for task, (x, y) in enumerate(["aa", "bb", "aa", f"{last}b"])]
        path.write_text("\n".join(["task,worker,label,gold", *rows]))
        jobs.append(bj.run_replay(path, ["wmv"], seeds=2))
    titles = [axes.get_title("left") for axes in bj.plot(jobs)["learning_curves"].axes]
    assert len(set(titles)) == 2 and not any("part" in x for x in titles)
    assert all(f"${x}$" in bj.latex_table(jobs) for x in (0.75, 1))


@pytest.mark.slow
@pytest.mark.parametrize(("control", "ranked"), [(1, True), (2, False)])
def test_false_alarms_are_never_bold(control, ranked):
    keys = {"means": [1, 2], "stds": [1, 1], "steps": 40, "seeds": 8, "control": control}
    results = bj.run_tradeoff(["uniform", "ucb"], **keys)
    assert ("boldmath" in bj.latex_table(results, metric="power")) == ranked


@pytest.mark.slow
def test_jobs_whose_lists_of_w_overlap_keep_their_own_cells():
    keys = {"means": [1, 2], "stds": [1, 3], "steps": 40}
    jobs = [
        bj.run_tradeoff(["ucb"], w=w, seeds=seeds, **keys)
        for w, seeds in (([0.3, 0.9], 6), ([0.6, 0.9], 3), ([0.1, 0.2], 6))
    ]
    cells = [re.findall(r"\$.*?\$", bj.latex_table(job)) for job in jobs]
    assert sorted(re.findall(r"\$.*?\$", bj.latex_table(jobs))) == sorted(np.concatenate(cells))
    assert "list" not in bj.latex_table(jobs[::2])


@pytest.mark.slow
def test_a_folder_of_joined_jobs_has_the_summary_of_one(tmp_path):
    bj.run_cdm(["wmv"], out=tmp_path / "a", **KEYS)
    bj.run_cdm(["wmv", "exp4p"], out=tmp_path / "b", save_curves=True, linear_oracle=True, **KEYS)
    merged, alone = (pd.read_csv(plot_folder(x)[-2]) for x in (tmp_path, tmp_path / "b"))
    order = ["learner", "delta", "metric"]
    pd.testing.assert_frame_equal(
        *(x.set_index(order).sort_index() for x in (merged, alone)), atol=1e-5
    )
