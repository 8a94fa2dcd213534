"""The drifting, localized and correlated worlds, their learners, and pooled_cmab in them."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.optimize import brentq

import bandits_jax as bj
from bandits_jax.benchmark.agreement import judge_world, world_case, world_rows
from bandits_jax.core.regions import Regions
from bandits_jax.learners.boxes import all_boxes
from bandits_jax.learners.corral import _descend
from bandits_jax.learners.pooled import weights
from benchmarks.rivals import after_a_swap
from tests.marks import slow
from tests.pooled_oracle import GivenShared, Pooled
from tests.test_worlds import KEY, whole_run


@pytest.mark.slow
@pytest.mark.parametrize("options", world_rows().options.unique())
def test_agrees_with_the_authors_code(options):
    rows = world_rows().query("options == @options").to_dict("records")
    cases = [world_case(row) for row in rows]
    learners = {f"x{i}": next(iter(case[0].values())) for i, case in enumerate(cases)}
    results = bj.run_cdm(learners, **cases[0][1], seeds=128, curve_points=1)
    for label, row in zip(learners, rows, strict=True):
        assert judge_world(results, row | {"learner": label})["used"] <= 1, row


@pytest.mark.parametrize("first", [0, slow(9_000_000)])
def test_the_drifting_signal_equals_its_definition(first):
    world = bj.Drifting(experts=2, steps=first + 300, period=30)
    state, steps = jax.jit(world.init)(KEY), first + np.arange(40)
    phases, speeds = (np.asarray(x, np.int64)[:, :, None] for x in state[1:3])

    def signal(times):
        return np.sin(2 * np.pi * ((phases + speeds * times) % 2**32) / 2**32).mean(1)

    mean = 0 if first else signal(np.arange(900)).mean(1, keepdims=True)
    windows = [signal(world.steps + t - 15 + np.arange(30)) - mean for t in steps]
    expected = np.array([x[:, 15] / abs(x).max(1) for x in windows]).T
    np.testing.assert_allclose(jax.jit(world.honesty)(state, steps), expected, atol=1e-3)


@pytest.mark.slow
def test_frozen_experts_keep_their_honesty_and_own_decoys_differ():
    world = bj.Drifting(experts=4, steps=4000, frozen=True, shared_decoy=False)
    (round, _, values), state = jax.device_get(whole_run(world)), world.init(KEY)
    middle = dataclasses.replace(world, frozen=False).honesty(state, jnp.array([2000]))[:, 0]
    honest = (round.advice == values[:, None]).all(2)
    np.testing.assert_allclose(honest.mean(0), np.maximum(middle, 0), atol=0.03)
    assert max(len(np.unique(rows, axis=0)) for rows in round.advice) == 4


@pytest.mark.slow
def test_localized_experts_are_right_as_often_as_their_region_says():
    world = bj.Localized(steps=8000, experts=3, rotation=np.pi / 2, shared_wrong=False)
    (round, _, values), honesty = jax.device_get(whole_run(world)), world.init(KEY)[1]
    x, y = round.context.T
    regions, right = 2 * (y < 0.5) + (x >= 0.5), (round.advice * values[:, None]).sum(2)
    np.testing.assert_allclose([right[regions == r].mean(0) for r in range(4)], honesty, atol=0.04)
    assert (round.advice.max(1).sum(1) > 2).any()


@pytest.mark.slow
def test_a_lone_correlated_expert_has_the_error():
    round, _, values = whole_run(bj.Correlated(arms=2, experts=1, steps=20, error=1.0))
    noise = round.advice[:, 0] - 0.6 * (1 - values)  # at d = 0.8
    assert -1e-6 <= noise.min() <= noise.max() <= 0.4 + 1e-6


def test_a_rotated_grid_wraps_around():
    corners = jnp.array([[0.01, 0.02], [0.4, 0.5], [0.9, 0.5]])
    assert jax.vmap(Regions(4, np.pi / 4).index)(corners).tolist() == [1, 0, 3]


@pytest.mark.parametrize(("coordinates", "depth", "count"), [(2, 6, 769), slow(8, 3, 1121)])
def test_each_box_has_one_number_and_knows_its_other_half(coordinates, depth, count):
    boxes = all_boxes(coordinates, depth, 10)
    points = np.random.default_rng(0).random((20_000, coordinates))
    held = np.asarray(jax.jit(jax.vmap(boxes.holding))(points))
    assert len(np.unique(held)) == boxes.total == count
    # The first cut of a coordinate is at 0.5, and the next ones at 0.2 and 0.7.
    once = boxes.children[0][1]
    twice, probes = boxes.children[once][1], np.full((2, coordinates), [[0.69], [0.71]])
    below, above = jax.jit(jax.vmap(boxes.holding))(probes)
    assert below[once] == above[once] and boxes.other_sides(below)[once, 1] == above[twice]


def test_corrals_step_equals_a_bisection():
    rng = np.random.default_rng(0)
    shares, rates = rng.dirichlet([0.3] * 3, 200) + 1e-4, rng.uniform(0.01, 0.2, (200, 3))
    shares /= shares.sum(1, keepdims=True)
    losses = np.eye(3)[rng.integers(3, size=200)] / shares
    found = jax.jit(jax.vmap(_descend))(shares, rates, losses)
    for ours, inverses, rate in zip(
        np.asarray(found), 1 / shares + rates * losses, rates, strict=True
    ):

        def excess(level, inverses=inverses, rate=rate):
            return (1 / (inverses - rate * level)).sum() - 1

        level = brentq(excess, 0, ((inverses - 1) / rate).min())
        np.testing.assert_allclose(ours, 1 / (inverses - rate * level), atol=1e-4)


@pytest.mark.parametrize(("experts", "categories"), [(5, ()), slow(4, (0, 3)), slow(100, (0,))])
def test_pooled_cmab_matches_its_float64_oracle_step_by_step(experts, categories):
    """The experts swap sides half way, and with the context, so that every model gets to lead."""
    rng, steps, learner = np.random.default_rng(0), 300, bj.PooledCMAB()
    rewards, context = rng.random((steps, 3)), rng.random((steps, max(len(categories), 1)))
    sides = np.sign(rng.normal(size=experts)) * np.where(np.arange(steps) < 150, 1, -1)[:, None]
    sides = sides * np.sign(context[:, :1] - 0.5) if categories else sides
    advice = 0.5 + sides[:, :, None] * (rewards[:, None] - 0.5) * rng.random((steps, experts, 3))
    shape = (len(categories),) if categories else None
    problem = bj.Problem(3, experts, steps, context_shape=shape, categories=categories)

    def step(state, row):
        round = bj.Round.of(problem, row[0], context=row[2] if categories else None)
        probabilities = learner.act(state, round, ())[0]
        arm = probabilities.argmax()
        return learner.update(state, round, None, arm, row[1][arm]), (probabilities, state.leads)

    found, leads = jax.device_get(
        jax.lax.scan(step, learner.init(problem), (advice, rewards, context))[1]
    )
    reference = Pooled(3, experts, steps, categories)
    for t, probabilities in enumerate(found):
        np.testing.assert_allclose(np.sort(leads[t]), np.sort(reference.leads), 1e-3, 0.01)
        np.testing.assert_allclose(probabilities, reference.act(advice[t], context[t]), err_msg=t)
        reference.update(arm := probabilities.argmax(), rewards[t, arm])
    assert leads[-1].max() > 5


def test_a_crowds_weights_match_a_full_filter_that_drops_their_covariances():
    rng, problem = np.random.default_rng(0), bj.Problem(2, 260, 60, slots=3)
    model = weights.prior(problem, 0.3, jnp.array([0.5, 0, 0]), jnp.array([8, 0.01, 5]))
    reference = GivenShared([0.3] * 260 + [8, 0.01, 5])
    reference.mean[260] = 0.5

    @jax.jit
    def step(model, advice, ids, shared, target):
        round = bj.Round.of(problem, advice, ids=ids)
        mean, variance = model.predict(round, shared)
        return model.observe(round, shared, 1, target - mean[1]), (mean[1], variance[1])

    for target in rng.normal(size=60):
        advice, ids, shared = rng.random((3, 2)), rng.permutation(8)[:3], rng.random((3, 2))
        model, found = step(model, advice, ids, shared, target)
        x = np.append(np.bincount(ids, advice[:, 1] - 0.5, 260), shared[:, 1])
        np.testing.assert_allclose(
            found, [reference.mean @ x, x @ reference.covariance @ x], atol=1e-4
        )
        reference.observe(x, target - reference.mean @ x)
    np.testing.assert_allclose(model.weights(), reference.mean, atol=1e-4)


@pytest.mark.slow
def test_pooled_cmab_recovers_from_a_swap():
    assert after_a_swap() > 0.9


@pytest.mark.slow
@pytest.mark.parametrize(
    ("world", "rival", "least"),
    [(bj.Drifting(), "corval", 0.04), (bj.Localized(steps=500, regions=16), "expertise_tree", 0.1)],
)
def test_pooled_cmab_leads_each_studys_own_learner(world, rival, least):
    results = bj.run_cdm(["pooled_cmab", rival], world=world, seeds=32, root_seed=7)
    assert bj.compare(results, "pooled_cmab", rival, "reward")["low"] > least


@pytest.mark.parametrize(
    ("learner", "keys", "message"),
    [
        ("expertise_tree", {}, "context=None: must be given: use world=localized"),
        ("region_oracle", {"show_context": True}, "regions=None: must be known"),
        ("nearest_cmab", {"world": "localized", "steps": 30_000}, "at most 20000"),
        ("wmv", {"world": bj.Localized(regions=5)}, "world.regions=5: must be a square"),
        ("wmv", {"world": bj.Correlated(kind="ranking")}, "world.kind=ranking: must be one of"),
        ("wmv", {"world": bj.Drifting(period=[10, 20])}, "sweep it with -m"),
    ],
)
def test_what_cannot_be_played_is_refused(learner, keys, message):
    with pytest.raises(bj.InputError, match=message):
        bj.run_cdm(learner, **keys)


@pytest.mark.slow
def test_a_world_brings_its_own_learners_unless_others_are_named(cli):
    shown = cli("cdm", "world=drifting", "--cfg", "job").stdout
    assert "corval:" in shown and "decay: 0.05" in shown and "meta_mab:" not in shown
    assert "corval:" not in cli("cdm", "world=drifting", "learners=wmv", "--cfg", "job").stdout


@pytest.mark.slow
def test_a_regression_that_never_forgets_keeps_its_digits_over_millions_of_steps():
    regression, x = bj.ForgettingRidge(1.0, 0.0), jnp.full((1, 1), 0.3)

    def step(_, state):
        return regression.learn(state, x, 0, 0.1)

    state = jax.lax.fori_loop(0, 10**7, step, regression.init(1, 10**7))
    assert float(regression.weights(state)[0]) == pytest.approx(1 / 3, rel=1e-5)
