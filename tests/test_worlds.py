"""One suite for every world, built-in or a user's, and what the checks say of broken ones."""

import dataclasses
import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hydra.utils import instantiate

import bandits_jax as bj
from bandits_jax import catalog
from bandits_jax.experiments import make_job
from bandits_jax.sweeps.chunks import lower_chunk
from bandits_jax.sweeps.plan import make_plan
from scripts.own_world import Turncoats, Wanderers
from tests import oracle
from tests.marks import slow
from tests.test_learners import random_tasks

KEY = jax.random.key(0)
SIZES = {"arms": 3, "experts": 5, "steps": 60}
ORACLES = SIZES | {"expert_model": "oracle", "delta": 0.2}
RNG = np.random.default_rng(0)
WORLDS = {
    name: instantiate(catalog.world_config(name), **SIZES) for name in catalog.choices("world")
} | {
    "table": bj.TaskTable(random_tasks(60, 5, 3)._replace(present=RNG.random((60, 5)) < 0.7)),
    "table by ids": bj.TaskTable(
        random_tasks(60, 2, 3)._replace(ids=np.argsort(RNG.random((60, 5)))[:, :2]),
        constants=bj.Problem(3, 5, 60, slots=2),
    ),
    "turncoats": Turncoats(**ORACLES, show_context=True),
    "wanderers": Wanderers(**SIZES),
}
every_world = pytest.mark.parametrize("name", [x if x == "wanderers" else slow(x) for x in WORLDS])
LEARNERS = {"cmab": bj.MetaCMAB(), "vote": bj.WMV()}


@jax.jit
def whole_run(world, key=KEY):
    return world.rounds(world.init(key), jnp.arange(world.problem.steps))[1]


@functools.cache
def simulated(name, block):
    conditions = bj.Conditions(block=block)
    return jax.device_get(jax.jit(bj.simulate_world)(KEY, WORLDS[name], LEARNERS, conditions))


@every_world
def test_conforms(name):
    assert bj.check_world(WORLDS[name]) is None


@every_world
def test_results_are_the_same_at_any_block_size(name):
    compare = functools.partial(np.testing.assert_allclose, atol=1e-4)
    jax.tree.map(compare, simulated(name, 60), simulated(name, 7))


@pytest.mark.slow
@pytest.mark.parametrize("name", catalog.choices("world"))
def test_the_gpu_form_plays_as_the_cpus_does(name):
    with bj.use_backend("gpu"):
        run = jax.jit(lambda: bj.simulate_world(KEY, WORLDS[name], LEARNERS))()
    np.testing.assert_allclose(run.reward, simulated(name, 7).reward, atol=1e-4)


@every_world
def test_measures_equal_numpys_on_the_worlds_rounds(name):
    run, (round, _, values) = simulated(name, 7), jax.device_get(whole_run(WORLDS[name]))
    ids = np.tile(np.arange(5), (60, 1)) if round.ids is None else round.ids
    followed = np.tile(values.mean(1, keepdims=True), (1, 5))
    policies = np.apply_along_axis(oracle.greedy, 2, round.advice)
    np.put_along_axis(followed, ids, np.einsum("tra,ta->tr", policies, values), 1)
    votes = np.array([oracle.greedy(x) for x in round.advice.sum(1)])
    totals = [(votes * values).sum(), max(followed.sum(0)), min(followed.sum(0)), values.sum() / 3]
    np.testing.assert_allclose(run.reward[1:], np.array(totals) / 60, atol=1e-5)
    assert run.sound and run.valid.all()


@pytest.mark.slow
@pytest.mark.parametrize("name", [x for x in WORLDS if x != "turncoats"])
def test_a_sweep_gives_the_kernels_results_and_resumes(name, tmp_path):
    world = WORLDS[name]
    world = dataclasses.replace(world, delta=0.5) if name == "perlin" else world
    run = functools.partial(bj.run_cdm, LEARNERS, world=world, out=tmp_path, chunk_seeds=1)
    run(seeds=1)
    results = run(seeds=3)
    kernel = jax.jit(bj.simulate_world)(jax.random.fold_in(KEY, 2), world, LEARNERS)
    np.testing.assert_allclose(results.reward.sel(seed=2), kernel.reward, atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("name", [*catalog.choices("world"), "wanderers"])
def test_memory_is_level_at_ten_times_the_steps(name):
    def compiled_bytes(steps):
        keys = {"world": WORLDS[name], "steps": steps, "seeds": 4, "curve_points": 100}
        job = make_job("cdm", keys, "meta_cmab")
        return lower_chunk(job, make_plan(job, 4)).compile().memory_analysis().temp_size_in_bytes

    assert compiled_bytes(100_000) < 1.05 * compiled_bytes(10_000)


@pytest.mark.slow
def test_a_subclass_changes_the_rounds_that_are_played():
    world = Turncoats(arms=3, experts=2, steps=20, at=0.25, delta=0.0, expert_model="oracle")

    class First(bj.Learner):
        def act(self, state, round, noise):
            return round.policies[0], None

    play = jax.jit(lambda: bj.play_world(KEY, world, world.init(KEY), {"x": First()}, block=8))
    values = whole_run(world).values
    expected = np.concatenate([values[:5].max(1), values[5:].min(1)])
    np.testing.assert_allclose(play().earned["x"], expected, atol=1e-5)


@pytest.mark.slow
def test_expert_distances_place_each_expert_and_count_them():
    targets = [0.0, 0.3, 0.8]
    results = bj.run_cdm("wmv", expert_distances=targets, expert_model="oracle", steps=5, seeds=20)
    assert results.expert_distance.dims == ("seed", "expert")
    np.testing.assert_allclose(results.expert_distance.mean("seed"), targets, atol=0.01)


@pytest.mark.slow
@pytest.mark.parametrize("formulation", ["shared", "disjoint"])
def test_the_context_shown_is_the_one_that_gave_the_values(formulation):
    world = bj.Perlin(**ORACLES, show_context=True, formulation=formulation)
    block, truth = whole_run(world), world.init(KEY).truth
    values = bj.arm_values(truth, block.round.context.reshape(-1, 2))
    np.testing.assert_allclose(values.reshape(60, 3), block.values, atol=1e-5)


class Broken(bj.World):
    fault: str
    size: float = 1.0

    def rounds(self, key, steps):
        keys, fault = bj.keys_at(key, steps), self.fault
        if fault == "branches" and self.size > 0:
            pass
        keys = jax.random.split(key, len(steps)) if fault == "one key" else keys
        values = jax.vmap(lambda key: jax.random.uniform(key, (self.arms,)))(keys)
        advice = jnp.repeat(values[:, None], self.experts, 1)
        advice = advice.swapaxes(1, 2) if fault == "axes" else advice
        advice = advice / (steps != 31)[:, None, None] if fault == "infinite" else advice
        round = bj.Round.of(self.problem, advice, context=values if fault == "context" else None)
        if fault in ("twice", "confident"):
            extra = (
                {"ids": jnp.zeros(advice.shape[:2], int)}
                if fault == "twice"
                else {"confidence": advice}
            )
            round = bj.Round.of(self.problem, advice, **extra)
        rewards = values + (fault == "late") * (steps == 700)[:, None] + (self.size - 1)
        block = bj.Step(round, rewards, values)
        return block if fault == "no state" else ((key, key) if fault == "grows" else key, block)


@pytest.mark.parametrize(
    ("world", "message"),
    [
        (Broken("branches"), "rounds treats .* as a Python value"),
        (Broken("no state"), "must return a pair"),
        (Broken("grows"), "structure, shapes and dtypes must stay the same"),
        (Broken("axes", arms=3), r"advice has the shape \[3, 4\]: must be \[4, 3\]"),
        (Broken("context"), r"context_shape=None: must be \(4,\)"),
        (Broken("one key"), "step 7 changed with the length of its block"),
        pytest.param(
            Broken("infinite"), "advice that is not .* at step 31", marks=pytest.mark.slow
        ),
        slow(Broken("", [1, 2]), "at size=2: .* rewards"),
        slow(Broken("twice"), "one expert twice at step 0"),
        slow(Broken("confident"), "without confidence_varies"),
        (bj.World(), "defines no rounds"),
        (bj.Perlin, "not an instance"),
    ],
)
def test_the_check_says_what_is_wrong(world, message):
    with pytest.raises(bj.WorldError, match=message):
        bj.check_world(world)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "message"), [("one key", "length of its block"), ("late", "at seed 0 the world gave")]
)
def test_a_job_saves_nothing_of_a_broken_world(fault, message, tmp_path):
    with pytest.raises(bj.WorldError, match=message):
        bj.run_cdm("wmv", world=Broken(fault), seeds=2, out=tmp_path)
    assert not list(tmp_path.rglob("*.nc"))
