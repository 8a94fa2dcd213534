"""`allocate`: a real study, one group at a time."""

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest

import bandits_jax as bj
from bandits_jax.allocation.step import draws_after

MEANS, STDS = np.array([0.25, 0.5, 0.75]), np.array([0.5, 1.0, 0.25])
SO_FAR = {"a": [1.0, 2, 4, 3, 9, 2], "b": [5.0, 5, 5, 5], "c": [4.0, 8, 6, 7, 5]}


def as_frame(groups):
    rows = [(arm, x) for arm, values in groups.items() for x in values]
    return pd.DataFrame(rows, columns=["arm", "outcome"])


class Recorder(bj.Allocator):
    """Takes the arms in an order that shows what it was told, and when."""

    def choose(self, view, goal):
        return (view.observed.sum().astype(int) // 6) % 3, view.level


def test_outcomes_arrive_only_after_each_group():
    arms, stops = bj.GaussianArms(MEANS, STDS), (6, 12, 18, 20)
    key, allocators = jax.random.key(0), {"x": Recorder()}
    trial = jax.jit(
        lambda: bj.simulate_tradeoff(key, arms, allocators, bj.Goal(), stops, batch=6)
    )()
    pulls = trial.allocation[0] * np.array(stops)[:, None]
    np.testing.assert_allclose(pulls, [[2, 2, 2], [2, 8, 2], [2, 8, 8], [4, 8, 8]], atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("learner", "batch", "rewards"),
    [
        ("pooled_balance", 1, "gaussian"),
        ("pooled_balance", 4, "bernoulli"),
        ("pooled_balance", 20, "bernoulli"),
        ("forcing_balance", 20, "gaussian"),
        ("no_tracking", 4, "gaussian"),
    ],
)
def test_a_study_makes_the_simulators_allocations_and_intervals(learner, batch, rewards):
    steps, seed = 100 if batch < 20 else 400, 3
    shared = {"w": 0.8, "batch": batch, "lambda_min": [0.15, 0, 0], "root_seed": 5, "control": 2}
    stds = STDS if rewards == "gaussian" else None
    own = {"means": MEANS, "stds": stds, "rewards": rewards, "steps": steps, "save_curves": True}
    results = bj.run_tradeoff(
        [learner], seeds=1, first_seed=seed, curve_points=steps // batch, **own, **shared
    ).squeeze()
    bits, _ = draws_after(jax.random.fold_in(jax.random.key(5), seed), jnp.arange(steps))
    arms = bj.BernoulliArms(MEANS) if stds is None else bj.GaussianArms(MEANS, STDS)
    noise = np.asarray(arms.noise(bits), float)
    # A draw belongs to a step, so the order within each group comes from the kernel.
    goal = bj.Goal(0.8, lambda_min=jnp.array(shared["lambda_min"]))
    allocator = {"x": getattr(bj, learner.title().replace("_", ""))()}
    key, every = jax.random.fold_in(jax.random.key(5), seed), tuple(range(1, steps + 1))
    shares = jax.jit(lambda: bj.simulate_tradeoff(key, arms, allocator, goal, every, batch=batch))()
    pulls = np.round(shares.allocation[0] * np.array(every)[:, None])
    order = np.diff(pulls, axis=0, prepend=0).argmax(1)
    outcomes = noise < MEANS[order] if stds is None else MEANS[order] + STDS[order] * noise
    rows = pd.DataFrame({"arm": order + 1, "outcome": outcomes.astype(float)})

    for done in range(0, steps + 1, batch):
        table = bj.allocate(rows[:done], learner, arms=[1, 2, 3], seed=seed, **shared)
        if done < steps:
            simulated = np.bincount(order[done : done + batch], minlength=3)
            assert table["count"].tolist() == simulated.tolist(), done
    np.testing.assert_allclose(table.outcomes / steps, results.allocation, atol=1e-6)
    simulated = [results.estimated_mean, results.interval_low, results.interval_high]
    np.testing.assert_allclose(table[["estimate", "low", "high"]].T, simulated, atol=1e-5)
    assert (table.least_lead[2] > 0) == results.power


@pytest.mark.parametrize(("unit", "offset"), [(1e-12, 0), (1e12, 0), (0.1, 1e9), (7, -3)])
def test_unit_offset_and_row_order_change_nothing(unit, offset):
    rows = as_frame(SO_FAR)
    plain = bj.allocate(rows, batch=200, w=0.7)
    moved = bj.allocate(rows.assign(outcome=rows.outcome * unit + offset)[::-1], batch=200, w=0.7)
    assert moved["count"].tolist() == plain["count"].tolist()
    measured = ["estimate", "low", "high"]
    np.testing.assert_allclose((moved[measured] - offset) / unit, plain[measured], atol=1e-4)


@pytest.mark.parametrize("value", [0.1, 5.0])
def test_an_arm_whose_outcomes_are_all_equal_keeps_a_share_and_an_interval(value):
    table = bj.allocate(SO_FAR | {"b": [value] * 7}, batch=300, w=0).set_index("arm")
    assert table["count"]["b"] > 60
    assert table.low["b"] < value - 1 and table.high["b"] > value + 1


def test_arms_without_outcomes_go_first_and_have_no_estimate():
    first = bj.allocate(arms=["old", "new", "other"], batch=9)
    assert first.arm.tolist() == ["old", "new", "other"] and first["count"].tolist() == [3, 3, 3]
    assert first[["estimate", "low", "high", "least_lead"]].isna().all(axis=None)
    later = bj.allocate(as_frame({"a": [1, 2, 4], "b": [3]}), arms=["C"], batch=5)
    assert later[["arm", "count"]].values.tolist() == [["a", 0], ["b", 2], ["C", 3]]
    assert later.estimate.notna().tolist() == [True, True, False]
    assert later.low.notna().tolist() == [True, False, False]


@pytest.mark.slow
def test_ties_favour_no_arm_for_its_place():
    tied = dict.fromkeys("abc", (0, 1, 0, 0, 1))
    counts = sum(bj.allocate(tied, root_seed=seed)["count"] for seed in range(45))
    assert counts.sum() == 45 and counts.min() >= 7


@pytest.mark.slow
def test_least_shares_follow_the_order_of_the_named_arms():
    keys = {"arms": ["C", "b", "a"], "lambda_min": [0, 0.1, 0.4], "w": 1, "batch": 985}
    table = bj.allocate(SO_FAR, **keys)
    assert (table["count"] + table.outcomes).tolist() == [500, 100, 400]


@pytest.mark.parametrize(
    ("outcomes", "keys", "message"),
    [
        (None, {}, "give outcomes=FILE"),
        (None, {"arms": 3}, "arms=3: must list the arms' names"),
        (None, {"arms": ["a", "A"]}, "arms=.*distinct names"),
        ({"a": [1, 2]}, {}, "arms=.*2 to 1024 arms"),
        (SO_FAR, {"control": "d"}, "control=d: must be one of a, b, c"),
        (SO_FAR, {"lambda_min": [0.1, 0.1]}, "lambda_min=.*each of the 3 arms: a, b, c"),
        (SO_FAR, {"lambda_min": [0.5, 0.5, 0.1]}, "lambda_min=.*sum to at most 1"),
        (SO_FAR, {"batch": 0}, "batch=0"),
        (SO_FAR, {"w": [0.5, 0.9]}, "w="),
        (SO_FAR, {"learners": ["ucb", "uniform"]}, "learners=.*one allocator"),
        (as_frame(SO_FAR | {"Total": [66]}), {}, "'Total' looks like a summary"),
        (as_frame(SO_FAR), {"outcome": "arm"}, "outcome=arm: must be another column"),
        (pd.DataFrame({"old": [1, 2], "new": [3, 4]}), {}, "old, new.*the keys arm and outcome"),
    ],
)
def test_bad_input_is_refused_by_name(outcomes, keys, message):
    with pytest.raises(bj.InputError, match=message):
        bj.allocate(outcomes, **keys)


def test_a_file_with_only_its_header_is_a_new_study(tmp_path):
    (path := tmp_path / "study.csv").write_text("arm,outcome\n")
    assert bj.allocate(path, arms=["a", "b", "c"], batch=6)["count"].tolist() == [2, 2, 2]


@pytest.mark.slow
def test_the_command_writes_what_the_function_returns(cli, tmp_path):
    rows = as_frame(SO_FAR).set_axis(["Group", "Score"], axis=1)
    rows.assign(Score=rows.Score + 1e10).to_csv(tmp_path / "study.csv", index=False, sep=";")
    keys = {"arm": "group", "outcome": "score", "batch": 20, "control": "c"}
    words = ["allocate", "outcomes=study.csv", "out=next", *(f"{k}={x}" for k, x in keys.items())]
    printed, table = cli(*words).stdout, bj.allocate(tmp_path / "study.csv", **keys)
    assert pd.read_csv(tmp_path / "next" / "allocation.csv").equals(table[["arm", "count"]])
    saved = pd.read_csv(tmp_path / "next" / "intervals.csv")
    np.testing.assert_allclose(saved.low, table.low, rtol=0, atol=1e-4)
    assert f"{table.low[0]:.2f}" in printed and "beat c." in printed
    (tmp_path / "next" / "allocation.csv").write_text("mine")
    assert "did not write" in cli(*words, status=1).stderr


TRIAL = {"Placebo": [1.0, 2, 3, 2], "drug": [5.0, 6, 7, 6]}


def test_the_control_is_never_a_guess():
    table = bj.allocate(as_frame(TRIAL))
    assert table.attrs["control"] == "Placebo" and table.least_lead[0] > 0
    for names in (["old", "new"], ["placebo", "baseline"]):
        rows = as_frame(dict(zip(names, TRIAL.values(), strict=True)))
        assert bj.allocate(rows).least_lead.isna().all()
        assert bj.allocate(rows, arms=names).least_lead[1] > 0
        assert bj.allocate(rows, control=names[0]).least_lead[0] > 0


def test_least_shares_in_an_ambiguous_order_are_refused(tmp_path):
    (rows := as_frame(TRIAL)).to_csv(path := tmp_path / "o.csv", index=False)
    for run, outcomes in ((bj.allocate, rows), (bj.allocate, rows[::-1]), (bj.run_tradeoff, path)):
        with pytest.raises(bj.InputError, match=r"lambda_min=.*ambiguous"):
            run(outcomes=outcomes, lambda_min=[0.45, 0])
    for shares in ({"plasebo": 0.4}, {"drug": 0.1, "Drug": 0.2}):
        with pytest.raises(bj.InputError, match="different arms among drug, Placebo"):
            bj.allocate(rows, lambda_min=shares)


@pytest.mark.slow
@pytest.mark.parametrize("drug", ["drug", "médicament"])
def test_both_commands_take_least_shares_by_name(cli, tmp_path, drug):
    as_frame(TRIAL).replace("drug", drug).to_csv(tmp_path / "o.csv", index=False)
    words = ["outcomes=o.csv", "w=1", f"lambda_min={{placebo:0.45,{drug}:0.1}}"]
    cli("allocate", *words, "batch=92", "out=next")
    assert pd.read_csv(tmp_path / "next" / "allocation.csv")["count"].tolist() == [51, 41]
    printed = cli(
        "tradeoff", *words, "steps=20", "seeds=2", "learners=[uniform]", "out=plan"
    ).stdout
    assert "against arm Placebo" in printed
    shares = bj.load_results(tmp_path / "plan").restricted_allocation.squeeze()
    np.testing.assert_allclose(shares, [0.55, 0.45], atol=1e-5)


@pytest.mark.slow
def test_a_multirun_sweeps_least_shares_by_name(cli, tmp_path):
    as_frame(TRIAL).to_csv(tmp_path / "o.csv", index=False)
    words = ["outcomes=o.csv", "w=1", "steps=20", "seeds=2", "learners=[uniform]", "out=plan"]
    cli("tradeoff", "-m", *words, "lambda_min=0.1,{placebo:0.25},{drug:0.2,placebo:0.4}")
    shares = [x.restricted_allocation.min() for x in bj.load_sweep(tmp_path / "plan")]
    np.testing.assert_allclose(sorted(shares), [0.1, 0.25, 0.4], atol=1e-5)
