"""A user's world in sweeps: its axes, its keys, its identity and the command line."""

import shutil
from pathlib import Path

import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import bandits_jax as bj
from bandits_jax.sweeps.world_cost import WorldCost
from scripts import own_world
from scripts.own_world import Wanderers

SMALL = {"steps": 30, "seeds": 4}
TASKS = bj.Tasks(np.ones((3, 1, 2)), np.ones((3, 2)))
HELPERS = {"shade": lambda x: x}


class Steady(bj.World):
    """The first arm pays `mean` and the second `other`; the expert always advises the first."""

    arms: int = 2
    mean: float = 0.5
    other: float = 0.0

    def rounds(self, key, steps):
        values = jnp.tile(jnp.array([HELPERS["shade"](self.mean), self.other]), (len(steps), 1))
        advice = jnp.tile(jnp.array([1.0, 0.0]), (len(steps), self.experts, 1))
        return key, bj.Step(bj.Round.of(self.problem, advice), values, values)

    def expert_records(self, key):
        return {"gap": jnp.full(self.experts, self.mean - self.other)}


def test_lists_in_float_fields_are_labelled_axes():
    world = Steady(mean=[0.4, 0.9], other=[0.1, 0.2, 0.3])
    results = bj.run_cdm("wmv", world=world, **SMALL)
    assert results.reward.dims == ("seed", "world.mean", "other", "learner")  # `mean` is a column
    gaps = np.subtract.outer(world.mean, world.other)
    np.testing.assert_allclose(results.gap.isel(seed=0, expert=0), gaps, atol=1e-6)
    rows = bj.summarize(results).query("metric == 'reward' and learner == 'random'")
    assert len(rows) == 6
    np.testing.assert_allclose(rows["mean"], (rows["world.mean"] + rows.other) / 2, atol=1e-6)

    picked = results.where(results.other > 0.15).sel({"world.mean": 0.9})
    np.testing.assert_allclose(
        bj.compare(picked, "wmv", "random", "reward")["mean"], [0.35, 0.3], atol=1e-6
    )
    assert set(bj.plot(picked)) == {"reward_by_other", "reward_over_time", "regret_over_time"}


@pytest.mark.slow
def test_axes_in_smaller_groups_give_the_same_results(monkeypatch):
    world = Wanderers(speed=[0.0, 0.1, 0.2, 0.4])
    together = bj.run_cdm("meta_cmab", world=world, **SMALL)
    monkeypatch.setattr(WorldCost, "fitting", lambda *_: {"speed": 2})
    xr.testing.assert_allclose(bj.run_cdm("meta_cmab", world=world, **SMALL), together, atol=1e-4)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"world": Steady(), "deltas": 0.5}, "deltas sets a world's delta, and Steady has no such"),
        ({"world": Steady(), "confidence": "self_reported"}, "Steady has no such field"),
        ({"world": Steady(experts=[2, 3])}, r"world.experts=\[2, 3\]: .* sweep it with -m"),
        ({"world": Steady(mean=[0.5, 0.5])}, "world.mean=.*without repeats"),
        ({"world": Steady(mean=[])}, "world.mean=.*at least one"),
        ({"world": Steady(mean="high")}, "world.mean=high: must be of type float"),
        ({"world": Steady}, "an instance of a subclass of bandits_jax.World"),
        ({"world": "perlinn"}, "Did you mean perlin"),
        ({"world": {"_target_": "bandits_jax.Perlin", "sprad": 1}}, "Did you mean spread"),
        ({"world": {"_target_": "nowhere.Mine"}}, "world: .*nowhere"),
        ({"world": {"_target_": "bandits_jax.Perlin", "arms": 3}, "arms": 5}, "give one of them"),
        ({"world": bj.Perlin(delta=[0.5, 2])}, "world.delta=2.0: must be from 0 to 1"),
        ({"world": bj.Perlin(expert_ridge=0.0)}, "expert_ridge=0.0"),
        ({"world": bj.Perlin(arms=1)}, "arms=1"),
        ({"expert_distances": [0.1, 0.2], "experts": 4}, "experts=4: must be 2"),
        ({"expert_distances": [0.1], "deltas": 0.5}, "leave out deltas"),
        ({"expert_distances": [1.5]}, "expert_distances"),
        ({"world": "mine.Mine"}, "write world._target_=mine.Mine"),
        ({"world": bj.TaskTable(TASKS, steps=9)}, "steps=9 has no effect"),
        ({"world": bj.Perlin(confidence="self_reported"), "confidence": "none"}, "take away"),
        ({"delay": -1}, "delay=-1"),
        ({"feedback_rate": 1.5}, "feedback_rate=1.5"),
    ],
)
def test_bad_input_is_refused_by_name(keys, message):
    with pytest.raises(bj.InputError, match=message):
        bj.run_cdm("wmv", **keys)


@pytest.mark.slow
def test_other_fields_or_other_code_do_not_resume(tmp_path, monkeypatch):
    def run(world, seeds):
        return bj.run_cdm("wmv", world=world, steps=30, seeds=seeds, out=tmp_path)

    run(Steady(), 2)
    with pytest.raises(bj.StorageError, match=r"world\.mean: 0\.5 there, 0\.6 here"):
        run(Steady(mean=0.6), 4)
    with monkeypatch.context() as patch:
        patch.setitem(HELPERS, "shade", lambda x: x / 2)
        with pytest.raises(bj.StorageError, match="other code: world computed"):
            run(Steady(), 4)
        edited = bj.run_cdm("wmv", world=Steady(), steps=30, seeds=2)
        np.testing.assert_allclose(edited.reward.sel(learner="wmv"), 0.25)
    np.testing.assert_allclose(run(Steady(), 4).reward.sel(learner="wmv"), [0.5] * 4)


@pytest.mark.slow
def test_a_world_and_a_learner_from_the_command_line(cli, tmp_path):
    shutil.copy(Path(own_world.__file__), tmp_path / "mine.py")
    words = """cdm -m world._target_=mine.Turncoats +world.at=[0.3,0.6] deltas=0.1 show_context=true
        expert_model=oracle learners=[wmv] +learners.local._target_=mine.Local
        learners.local.decay=[0.01,0.1] delay=0,5 steps=100 seeds=4 out=x""".split()  # noqa: SIM905
    assert "local[decay=0.1]" in cli(*words).stdout
    cli("plot", "x")
    summary = pd.read_csv(tmp_path / "x" / "figures" / "summary.csv")
    assert len(summary.groupby(["delay", "delta", "at", "learner"])) == 2 * 2 * 6
    vote = summary.query("learner == 'wmv' and metric == 'reward'").groupby("at")["mean"].mean()
    assert vote[0.6] > vote[0.3]
    assert (tmp_path / "x" / "figures" / "reward_by_at.pdf").exists()


@pytest.mark.slow
def test_a_key_that_is_not_typed_leaves_the_worlds_own_value(cli, tmp_path):
    (tmp_path / "mine.py").write_text(
        "import bandits_jax as bj\nclass Few(bj.Perlin):\n  experts: int = 2\n  steps: int = 9"
    )
    words = "cdm world._target_=mine.Few expert_model=oracle learners=[wmv] seeds=1".split()  # noqa: SIM905
    cli(*words, "out=a")
    cli(*words, "experts=4", "out=b")
    sizes = [bj.load_results(tmp_path / x).sizes for x in "ab"]
    assert [(x["expert"], x["step"]) for x in sizes] == [(2, 9), (4, 9)]


def test_a_new_default_needs_no_annotation():
    class Short(bj.Perlin):
        steps = 60

    assert (Short().problem.steps, Short(steps=7).problem.steps, bj.Perlin().steps) == (60, 7, 1000)


@pytest.mark.slow
def test_the_late_reward_has_its_own_scale_and_an_axis_keeps_clear_of_the_keys():
    class Fading(bj.World):
        delay: float = 0.1

        def rounds(self, key, steps):
            gap = jnp.where(steps < 50, 0.4, self.delay)[:, None]
            values = 0.5 + gap * jnp.array([[1.0, -1, 0, 0]])
            return key, bj.Step(bj.Round.of(self.problem, values[:, None]), values, values)

    results = bj.run_cdm("wmv", world=Fading(delay=[0.04, 0.5], experts=1), steps=100, seeds=2)
    lead = bj.compare(results, "wmv", "random", "late_scaled_reward")["mean"]
    assert lead.dims == ("world.delay",)
    np.testing.assert_allclose(lead, 0.5, atol=1e-4)
