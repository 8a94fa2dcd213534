"""One suite for every learner, the pitfalls of other bandit libraries included."""

import dataclasses
import functools
import pickle

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hydra.utils import instantiate

import bandits_jax as bj
from bandits_jax import catalog
from bandits_jax.learners import posterior
from bandits_jax.learners.features import Features
from tests import oracle

LEARNERS = {name: instantiate(config) for name, config in catalog.learner_configs("cdm").items()}
KEY = jax.random.key(0)
WITH_CONTEXT = ["expertise_tree", "expertise_tree_incremental", "nearest_cmab", "region_oracle"]
LATER = [
    "corral",
    "corval",
    "discounted_ts",
    "exp4s",
    "falcon",
    "forgetting_cmab",
    "online_cover",
    "sup_lin_ucb",
]
GENERAL = [name for name in LEARNERS if name not in WITH_CONTEXT + LATER]
QUICK = ["wmv", "meta_mab", "exp4p", "meta_cmab"]


def learners_but(*left_out):
    names = [name for name in LEARNERS if name not in left_out]
    marked = [pytest.param(x, marks=[] if x in QUICK else pytest.mark.slow) for x in names]
    return pytest.mark.parametrize("name", marked)


every_learner = learners_but()


def random_tasks(steps, experts, arms, seed=0):
    """The first expert is sound, the second inverted, and the rest are noise."""
    rng = np.random.default_rng(seed)
    rewards, advice = rng.random((steps, arms)), rng.random((steps, experts, arms))
    advice[:, 0], advice[:, 1] = rewards, 1 - rewards
    return bj.Tasks(jnp.array(advice), jnp.array(rewards))


@jax.jit
def trace(learner, problem, tasks, key=KEY):
    """Step a learner by hand: the noise, probabilities and arm of each step, and its last state."""

    def step(state, inputs):
        (advice, rewards, *rest), (noise_key, arm_key) = inputs
        round, noise = bj.Round.of(problem, advice, *rest), learner.noise(noise_key, problem)
        probabilities, memo = learner.act(state, round, noise)
        arm = bj.draw_arm(arm_key, probabilities)
        return learner.update(state, round, memo, arm, rewards[arm]), (noise, probabilities, arm)

    keys = jax.random.split(key, (len(tasks.advice), 2))
    state, history = jax.lax.scan(step, learner.init(problem), (tasks, keys))
    return (*history, state)


def marsaglia_tsang(noise, a, b):
    d = np.concatenate([a, b]) - 1 / 3
    normal, threshold = (np.asarray(x, float)[:, : len(d)] for x in noise)
    v = np.maximum(1 + normal / np.sqrt(9 * d), 1e-6) ** 3
    accepted = np.vstack([threshold < d * (1 - v[:-1] + np.log(v[:-1])), np.ones(len(d), bool)])
    first, second = np.split(d * v[accepted.argmax(0), np.arange(len(d))], 2)
    return first / (first + second)


@pytest.mark.parametrize("confident", [False, True])
@pytest.mark.parametrize(
    ("name", "plain"),
    [
        ("wmv", oracle.Vote),
        ("meta_mab", oracle.MetaMAB),
        ("exp4p", oracle.Exp4P),
        ("meta_cmab", oracle.MetaCMAB),
        ("exp4ix", oracle.Exp4IX),
        ("square_cb", oracle.SquareCB),
    ],
)
def test_matches_the_float64_oracle_step_by_step(name, plain, confident):
    tasks = random_tasks(300, 5, 3)
    if confident:
        tasks = tasks._replace(confidence=np.random.default_rng(1).uniform(0.1, 0.9, (300, 5, 3)))
    problem = bj.Problem(3, 5, 300, confidence_varies=confident)
    noises, probabilities, arms, _ = jax.device_get(trace(LEARNERS[name], problem, tasks))
    reference, (advice, rewards) = plain(3, 5, 300, 6 + 5 * confident), jax.device_get(tasks[:2])
    for t, arm in enumerate(arms):
        draw = functools.partial(marsaglia_tsang, [x[t] for x in noises])
        expected = reference.act(
            advice[t].astype(float), tasks.confidence[t] if confident else None, draw
        )
        np.testing.assert_allclose(probabilities[t], expected, atol=2e-4, err_msg=f"step {t}")
        reference.update(arm, float(rewards[t, arm]))


def test_one_update_matches_a_calculation_on_paper():
    problem = bj.Problem(arms=3, experts=5, steps=100)
    round = bj.Round.of(problem, np.eye(3)[[0, 0, 0, 1, 2]])

    def weights_after(learner, noise=()):
        state = learner.init(problem)
        probabilities, memo = learner.act(state, round, noise)
        return probabilities, learner.update(state, round, memo, jnp.array(1), jnp.array(1.0))

    # Arm 1 has y = (-½, -½, -½, ½, -½, 1), so θ = y·½/(10 + |y|²) with |y|² = 9/4.
    _, state = weights_after(bj.MetaCMAB())
    np.testing.assert_allclose(state.mean, np.array([-1, -1, -1, 1, -1, 2]) / 49, rtol=1e-5)
    # p = (3⅓, 1⅓, 1⅓)/6. Expert 3 gains (γ/2)·(1 + bonus)·4.5, expert 4 only (γ/2)·bonus·4.5.
    probabilities, state = weights_after(bj.Exp4P())
    np.testing.assert_allclose(probabilities, [5 / 9, 2 / 9, 2 / 9], rtol=1e-5)
    np.testing.assert_allclose(
        state.value[3] - state.value[4], np.sqrt(np.log(6) / 300) / 2 * 4.5, rtol=1e-5
    )
    probabilities, _ = weights_after(bj.Exp4P(p_min=0.25))
    np.testing.assert_allclose(probabilities, np.array([5 / 9, 2 / 9, 2 / 9]) / 4 + 0.25, rtol=1e-5)


def test_lin_ts_samples_the_ridge_posterior():
    learner, problem = bj.LinTS(ridge=1.0, spread=1.0), bj.Problem(2, 1, 10)
    # With θ ~ N((1, 0), I) and advice 1 against ½, arm 0 wins when θ₀ > 0.
    state = learner.init(problem)._replace(mean=jnp.array([1.0, 0.0]))
    round = bj.Round.of(problem, [[1.0, 0.5]])
    keys = jax.random.split(KEY, 20_000)
    chosen = jax.vmap(lambda key: learner.act(state, round, learner.noise(key, problem))[0])(keys)
    assert chosen[:, 0].mean() == pytest.approx(0.8413, abs=0.01)


@every_learner
def test_conforms(name):
    assert bj.check_learner(LEARNERS[name]) is None


@every_learner
def test_constant_advice_favours_no_arm(name):
    tasks, problem = bj.Tasks(jnp.full((1, 5, 4), 0.7), jnp.ones((1, 4))), bj.Problem(4, 5, 1000)
    play = jax.vmap(lambda key: trace(LEARNERS[name], problem, tasks, key)[2])
    arms = jax.jit(play)(jax.random.split(KEY, 4000))
    np.testing.assert_allclose(np.bincount(arms[:, 0]) / 4000, 0.25, atol=0.03)


@pytest.mark.slow
def test_a_run_saved_halfway_and_restored_equals_one_played_straight():
    tasks, problem = random_tasks(1000, 5, 3), bj.Problem(3, 5, 1000)

    def stream(steps):
        rounds = jax.vmap(functools.partial(bj.Round.of, problem))(tasks.advice[steps])
        return bj.Step(rounds, tasks.rewards[steps], tasks.rewards[steps])

    play = functools.partial(bj.play, KEY, problem, LEARNERS, stream)
    straight, first = jax.jit(play)(), jax.jit(lambda: play(stop=500, block=77))()
    saved = pickle.loads(pickle.dumps(jax.device_get(first.states)))
    second = jax.jit(lambda states: play(start=500, states=states, bin_width=30))(saved)
    for name, earned in jax.device_get(straight.earned).items():
        np.testing.assert_allclose(first.earned[name], earned[:500], atol=1e-4, err_msg=name)
        binned = np.add.reduceat(earned[500:], np.arange(0, 500, 30))
        np.testing.assert_allclose(second.earned[name], binned, rtol=1e-4, err_msg=name)
        # Every adaptive learner moves toward the sound expert; a uniform choice earns ½.
        assert name == "wmv" or earned[500:].mean() > 0.52, name


@learners_but("meta_mab", "meta_mab_inverted", "discounted_ts")
def test_rounds_by_id_play_as_masked_rounds_do(name):
    """Those left out draw by row; the next test covers that."""
    rng, tasks = np.random.default_rng(2), random_tasks(80, 6, 3)
    ids = np.array([rng.permutation(6)[:4] for _ in range(80)])
    answered, rows, present = (
        rng.random((80, 4)) < 0.8,
        np.arange(80)[:, None],
        np.zeros((80, 6), bool),
    )
    present[rows, ids] = answered
    # Absent rows may hold anything.
    masked = tasks._replace(
        advice=jnp.where(present[..., None], tasks.advice, jnp.nan), present=present
    )
    by_id = tasks._replace(advice=tasks.advice[rows, ids], present=answered, ids=ids)
    learner = LEARNERS[name]
    # pooled_cmab scales its prior by the rows in a round: 4 here, 6 when masked.
    powers = {
        "alike_expert": 1,
        "varied_expert": 0.6,
        "contrast": 1,
        "expert_on_arm": 1,
        "moving": 0.6,
    }
    scaled = {
        f"{k}_variance": getattr(bj.PooledCMAB, f"{k}_variance") * 1.5**x for k, x in powers.items()
    }
    for_masked = dataclasses.replace(learner, **scaled) if name == "pooled_cmab" else learner
    expected = trace(for_masked, bj.Problem(3, 6, 80), masked)[1]
    np.testing.assert_allclose(
        trace(learner, bj.Problem(3, 6, 80, slots=4), by_id)[1], expected, atol=2e-3
    )


def test_meta_mab_follows_only_those_present_and_credits_them_by_id():
    advice, rewards = jnp.tile(jnp.eye(3)[None, :2], (200, 1, 1)), jnp.ones((200, 3))
    present, ids = (
        jnp.tile(jnp.array([[False, True]]), (200, 1)),
        jnp.tile(jnp.array([[0, 3]]), (200, 1)),
    )
    tasks = bj.Tasks(advice, rewards, present, None, ids)
    *_, arms, state = trace(bj.MetaMAB(random_expert=False), bj.Problem(3, 4, 200, slots=2), tasks)
    assert set(arms.tolist()) == {1}
    assert state.wins.value.tolist() == [1, 1, 1, 201]


@pytest.mark.parametrize("name", ["wmv", "meta_mab_inverted", "exp4p", "exp4ix", "exp4ix_inverted"])
def test_with_nobody_present_the_choice_is_uniform(name):
    tasks = random_tasks(20, 5, 3)._replace(present=jnp.ones((20, 5), bool).at[-1].set(False))
    np.testing.assert_allclose(
        trace(LEARNERS[name], bj.Problem(3, 5, 20), tasks)[1][-1], 1 / 3, rtol=1e-5
    )


def test_identical_experts_leave_the_ridge_accurate_after_100_000_steps():
    steps, rng = 100_000, np.random.default_rng(3)
    opinion = rng.random((steps, 1, 4)).astype(np.float32)
    rewards = (rng.random((steps, 4)) < opinion[:, 0]).astype(np.float32)
    tasks = bj.Tasks(jnp.tile(opinion, (1, 32, 1)), jnp.array(rewards))
    *_, arms, state = jax.device_get(trace(bj.MetaCMAB(ridge=1.0), bj.Problem(4, 32, steps), tasks))
    y = np.ones((steps, 33))
    y[:, :32] = opinion[np.arange(steps), :, arms] - 0.5
    exact = np.linalg.solve(np.eye(33) + y.T @ y, y.T @ (rewards[np.arange(steps), arms] - 0.5))
    assert np.abs(y @ (state.mean - exact)).max() < 1e-3
    assert np.linalg.eigvalsh(state.root.astype(float) @ state.root.T).min() > 0


def test_deferred_updates_of_a_wide_model_match_a_direct_solve():
    rng, width, steps = np.random.default_rng(4), posterior.DEFER_ABOVE + 10, 150
    y, targets = rng.normal(size=(steps, width)) / 3, rng.normal(size=steps)

    def step(state, row):
        prediction = posterior.predict(state, Features(row[0][:, None], None))
        return posterior.observe(state, prediction.spreads[0], row[1] - prediction.means[0]), None

    state, _ = jax.lax.scan(step, posterior.ridge_prior(width, 2.0, steps), (y, targets))
    precision = 2 * np.eye(width) + y.T @ y
    np.testing.assert_allclose(
        posterior.weights(state), np.linalg.solve(precision, y.T @ targets), atol=1e-4
    )
    spreads = posterior.predict(state, Features(jnp.eye(width), None)).spreads
    np.testing.assert_allclose(spreads @ spreads.T, np.linalg.inv(precision), atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["exp4p", "exp4ix", "exp4ix_inverted", "meta_mab", "pooled_cmab"])
@pytest.mark.optimised
def test_a_million_steps_with_a_perfect_expert_stay_finite(name):
    tasks, problem = random_tasks(1000, 2, 3), bj.Problem(3, 2, 1_000_000)
    tasks = tasks._replace(rewards=bj.greedy(tasks.rewards))
    order = jnp.arange(problem.steps) % 1000
    played = jax.jit(bj.play_tasks)(KEY, problem, {name: LEARNERS[name]}, tasks, order)
    assert played.valid[name]
    assert played.earned[name][-1000:].mean() > 0.99
    assert np.isfinite(LEARNERS[name].expert_weights(played.states[name], problem)).all()


@pytest.mark.slow
def test_every_learner_runs_with_x64_on():
    with jax.enable_x64():
        tasks = random_tasks(30, 5, 3)
        played = jax.jit(bj.play_tasks)(KEY, bj.Problem(3, 5, 30), LEARNERS, tasks)
    assert all(played.valid.values())
    assert {x.dtype for x in played.earned.values()} == {np.dtype("float64")}
