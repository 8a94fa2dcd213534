"""Seeds join only if the same computation made them."""

import shutil
import subprocess
import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
import xarray as xr

import bandits_jax as bj
from bandits_jax import backend
from bandits_jax.experiments.cdm import job as job_module
from bandits_jax.experiments.cdm.job import cdm_job
from bandits_jax.experiments.cdm.settings import CdmSettings
from bandits_jax.experiments.tradeoff.job import tradeoff_job
from bandits_jax.experiments.tradeoff.settings import TradeoffSettings
from bandits_jax.results.identity import fingerprints_of
from bandits_jax.sweeps import behaviour, fingerprint
from bandits_jax.sweeps.store import Store

FORMAT_1 = Path(__file__).parent / "format_1"
KEYS = {
    "expert_model": "oracle",
    "configuration": "heterogeneous",
    "steps": 60,
    "deltas": [0.5],
    "chunk_seeds": 2,
    "devices": 1,
}
CELL = """
import jax.numpy as jnp, bandits_jax as bj

def surprise(reward):
    return reward - 0.5

class Mine(bj.Learner):
    rate: float = 0.3

    def init(self, problem):
        return jnp.ones(problem.experts)

    def act(self, weights, round, noise):
        scores = round.gather(weights) @ round.centred
        return bj.greedy(scores), scores

    def update(self, weights, round, scores, arm, reward):
        return round.add(weights, self.rate * surprise(reward) * round.centred[:, arm])
"""


def notebook(old="", new=""):
    """The names that a cell defines, after an edit. Its classes have no source file."""
    assert old in CELL
    exec(CELL.replace(old, new), names := {"__name__": "__main__"})
    return names


NOTEBOOK = notebook()


def run(learner, out, seeds=4, **keys):
    return bj.run_cdm({"mine": learner}, out=out, seeds=seeds, **KEYS | keys)


def fingerprint_of(learner, probed=False, **keys):
    job = cdm_job(CdmSettings.parse(KEYS | keys), {"mine": learner})
    return job.fingerprints(probed).get("mine")


@pytest.fixture
def saved(tmp_path):
    run(NOTEBOOK["Mine"](), tmp_path / "x")
    return tmp_path / "x"


@pytest.mark.slow
def test_an_edited_helper_is_refused_and_takes_effect_elsewhere(saved, monkeypatch):
    before = (saved / "results.nc").read_bytes()
    idle = run(NOTEBOOK["Mine"](rate=0.0), None, first_seed=4)
    monkeypatch.setitem(NOTEBOOK, "surprise", lambda reward: 0.0)
    with pytest.raises(bj.StorageError, match=r"other code: learners\.mine"):
        run(NOTEBOOK["Mine"](), saved, seeds=6)
    assert (saved / "results.nc").read_bytes() == before

    edited = run(NOTEBOOK["Mine"](), saved.parent / "y", first_seed=4)
    xr.testing.assert_allclose(edited.reward, idle.reward)
    with pytest.raises(bj.InputError, match=r"differ in the code of learners\.mine"):
        bj.load_results(saved.parent)
    panels = bj.plot(bj.load_sweep(saved.parent))["reward_over_time"].axes
    assert ["learners.mine.code=" in axes.get_title("left") for axes in panels] == [True, True]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("- 0.5", "- 0.5000001"),
        ("jnp.ones(", "jnp.zeros("),
        ("greedy(scores)", "greedy(-scores)"),
        ("reward - 0.5", "jnp.where(reward > 9, 0, reward - 0.5)"),
        ("jnp.ones(problem.experts)", "jnp.array([1.0, 1, 1, 2])"),
    ],
)
def test_every_edit_to_a_notebooks_class_changes_its_fingerprint(old, new):
    assert not fingerprint_of(notebook(old, new)["Mine"]()).matches(
        fingerprint_of(NOTEBOOK["Mine"]())
    )


def test_constants_and_branches_that_only_this_job_meets_count():
    def differ(old, first, second, **keys):
        one, other = (fingerprint_of(notebook(old, x)["Mine"](), **keys) for x in (first, second))
        return not one.matches(other)

    assert differ(
        "jnp.ones(problem.experts)", "jnp.array([1.0, 1, 1, 2])", "jnp.array([1.0, 1, 1, 3])"
    )
    branches = [f"(scores if round.confidence is None else {sign}scores), scores" for sign in "+-"]
    branches = [f"bj.greedy{branch}" for branch in branches]
    assert differ("bj.greedy(scores), scores", *branches, confidence="hindsight")
    assert not differ("bj.greedy(scores), scores", *branches)


def test_names_and_comments_do_not_count():
    renamed = (
        notebook("weights", "trust")["Mine"](),
        notebook("0.5\n", "0.5  # centred\n")["Mine"](),
    )
    assert [fingerprint_of(x) for x in renamed] == [fingerprint_of(NOTEBOOK["Mine"]())] * 2


def logistic(optimizer):
    return bj.SquareCB(bj.Logistic(optimizer=optimizer))


def test_optimisers_are_told_apart_by_what_they_compute():
    first, again, other = (
        fingerprint_of(logistic(optimizer))
        for optimizer in (
            lambda rate: optax.sgd(rate),
            lambda step: optax.sgd(step),
            lambda rate: optax.sgd(rate, momentum=0.9),
        )
    )
    assert first.matches(again) and not first.matches(other)
    assert fingerprint_of(logistic(optax.adam)) is None


def test_wrapped_learners_and_allocators_count():
    inverted = [bj.Inverted(x["Mine"]()) for x in (NOTEBOOK, notebook("0.5", "0.4"))]
    assert not fingerprint_of(inverted[0]).matches(fingerprint_of(inverted[1]))

    def allocator(power):
        class Mine(bj.Allocator):
            def choose(self, view, goal):
                return jnp.argmax(view.stds / view.pulls**power), view.level

        return tradeoff_job(TradeoffSettings(), {"x": Mine()}).fingerprints(True)["x"]

    one, other = allocator(1.5), allocator(1.0)
    assert one.matches(allocator(1.5)) and not one.matches(other)
    assert one.matches(one._replace(traces={"elsewhere": "0"}))
    assert not one.matches(other._replace(traces={"elsewhere": "0"}))


def test_under_other_software_a_learner_is_known_by_its_behaviour(saved, monkeypatch):
    monkeypatch.setattr(fingerprint, "tracing_software", lambda: "another JAX on a GPU")
    with pytest.raises(bj.StorageError, match=r"learners\.mine"):
        run(notebook("- 0.5", "- 0.49")["Mine"](), saved, seeds=6)
    words = fingerprint._words
    monkeypatch.setattr(fingerprint, "_words", lambda value: ["traced otherwise", *words(value)])
    run(NOTEBOOK["Mine"](), saved, seeds=6)
    results = bj.load_results(saved)
    assert results.sizes["seed"] == 6
    assert len(set(fingerprints_of(results)["mine"].traces.values())) == 2


def test_the_probe_is_the_same_in_every_release():
    probe = fingerprint_of(NOTEBOOK["Mine"](), probed=True).probe
    np.testing.assert_allclose(probe[-4:], [0.544883, 0.319495, 0.658573, 0.0], rtol=1e-4)


def test_the_form_of_the_kernels_does_not_count():
    def digest(form, operation):
        with bj.use_backend(form):
            return fingerprint.Program(lambda _: operation(jnp.ones((2, 2))), [bj.WMV()]).digest

    assert digest("cpu", backend.sum_last) == digest("gpu", backend.sum_last)
    assert digest("cpu", backend.sum_last) != digest("cpu", backend.max_last)


class Intricate(bj.Learner):
    def noise(self, key, problem):
        return jax.random.gamma(key, 2.0, (problem.arms,))

    def act(self, state, round, noise):
        scores = jax.nn.relu(jax.checkpoint(jnp.sin)(jnp.sort(round.advice, 0)).sum(0)) + noise
        scores = jnp.linalg.solve(jnp.eye(len(scores)), scores).at[0].add(0.1)
        return jax.lax.cond(scores[0] > 1, jax.nn.softmax, bj.greedy, scores), None


@pytest.mark.slow
def test_a_fingerprint_is_the_same_in_another_process():
    script = "from tests.test_identity import *; print(fingerprint_of(Intricate()))"
    root = Path(__file__).parent.parent
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=root, text=True)
    assert printed.strip() == str(fingerprint_of(Intricate()))


def stopped_in_0_2_0(learners=("wmv", "square_cb_logistic")):
    job = cdm_job(CdmSettings.parse(KEYS | {"seeds": 4}), learners)
    return Store(FORMAT_1 / "unfinished_cdm").load(job, range(4), pytest.fail)[0]


def test_built_ins_saved_by_0_2_0_open_whole_and_count_as_the_first_version():
    stored = xr.load_dataset(next(FORMAT_1.glob("unfinished_cdm/chunks/*.nc")))
    for results in (stopped_in_0_2_0(), bj.load_results(FORMAT_1 / "unfinished_cdm")):
        xr.testing.assert_equal(results[list(stored)], stored)


@pytest.mark.parametrize(
    ("name", "key"),
    [
        (None, "  behaviour_version"),
        ("WMV", "learners.wmv.behaviour_version"),
        ("Logistic", "square_cb_logistic.model.behaviour_version"),
    ],
)
def test_a_raised_version_is_refused_by_name(monkeypatch, name, key):
    if name:
        monkeypatch.setitem(behaviour.CLASS_VERSIONS, name, 2)
    else:
        monkeypatch.setattr(job_module, "EXPERIMENT", job_module.EXPERIMENT._replace(version=2))
    with pytest.raises(bj.StorageError, match=f"(?s)bandits_jax 0.2.0.*{key}: 1 there, 2 here"):
        stopped_in_0_2_0()


def test_versions_name_real_classes_and_pass_to_subclasses(monkeypatch):
    assert all(isinstance(getattr(bj, name), type) for name in behaviour.CLASS_VERSIONS)
    before = behaviour.version_of(bj.MetaCMAB()), behaviour.version_of(bj.WMV())
    monkeypatch.setitem(behaviour.CLASS_VERSIONS, "RidgeLearner", 1 + before[0])
    assert behaviour.version_of(bj.MetaCMAB()) > before[0]
    assert behaviour.version_of(bj.WMV()) == before[1]


@pytest.mark.slow
def test_a_users_learner_saved_by_0_2_0_resumes_only_if_its_seeds_come_out_the_same(
    tmp_path, monkeypatch
):
    shutil.copytree(FORMAT_1 / "own_learner", out := tmp_path / "x")
    stored = bj.load_results(out)
    with monkeypatch.context() as patch, pytest.raises(bj.StorageError, match=r"learners\.mine"):
        patch.setitem(NOTEBOOK, "surprise", lambda reward: 0.0)
        run(NOTEBOOK["Mine"](), out, seeds=6)
    run(NOTEBOOK["Mine"](), out, seeds=6)
    resumed, fresh = bj.load_results(out), run(NOTEBOOK["Mine"](), None, seeds=6)
    xr.testing.assert_equal(resumed.reward[:4], stored.reward)
    xr.testing.assert_allclose(
        resumed.scaled_reward_curve_mean, fresh.scaled_reward_curve_mean, atol=1e-5
    )
    assert fingerprints_of(resumed)["mine"].probe is not None
