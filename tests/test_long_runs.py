"""Float32 must keep its digits at the documented limits of length and scale."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import bandits_jax as bj
from bandits_jax.core.totals import Total
from tests.test_learners import KEY


def shares(learner, **keys):
    results = bj.run_tradeoff([learner], curve_points=1, **keys)
    return results.allocation.mean("seed").squeeze().values


def test_a_total_keeps_terms_that_a_plain_sum_drops():
    def add_up(steps):
        start = Total.of(jnp.full((), 2.0**24), steps)
        return jax.lax.fori_loop(0, 1000, lambda _, x: x.plus(0.5), start).value - 2**24

    assert (add_up(1000), add_up(10**7)) == (0, 500)


@pytest.mark.slow
def test_bernoulli_arms_near_one_get_their_shares():
    keys = {"rewards": "bernoulli", "means": [0.99, 0.995], "steps": 600_000, "seeds": 8}
    np.testing.assert_allclose(shares("forcing_balance", **keys), [0.435, 0.565], atol=0.008)


@pytest.mark.parametrize(
    ("means", "std"), [([0, 1e6], 0.01), ([1, 2], 1e-8), ([1, 2], 1e-25), ([0, 1], 1e15)]
)
@pytest.mark.slow_after(1)
def test_arms_of_equal_noise_share_equally_at_any_scale(means, std):
    found = shares("forcing_balance", means=means, stds=[std, std], w=0, steps=2000, seeds=32)
    np.testing.assert_allclose(found, 0.5, atol=0.01)


@pytest.mark.slow
def test_outcomes_far_from_the_best_arm_keep_their_spread(tmp_path):
    (tmp_path / "x.csv").write_text("arm,outcome\na,0.01\na,0.03\nb,1000000.01\nb,1000000.03\n")
    found = shares("forcing_balance", outcomes=tmp_path / "x.csv", w=0, steps=2000, seeds=8)
    np.testing.assert_allclose(found, 0.5, atol=0.01)


@pytest.mark.slow
def test_bernoulli_arms_within_rounding_of_one_keep_their_error_and_optimum():
    misses = np.array([1e-8, 1e-9, 2e-8])
    keys = {"rewards": "bernoulli", "w": [0, 1], "steps": 300, "seeds": 4, "curve_points": 1}
    results = bj.run_tradeoff(["uniform"], means=1 - misses, **keys)
    np.testing.assert_allclose(results.error, np.sqrt(3 * misses).mean(), rtol=1e-5)
    np.testing.assert_allclose(1 - results.reward, misses.mean(), rtol=1e-5)
    np.testing.assert_allclose(results.optimal_allocation.sel(w=1), [0, 1, 0], atol=1e-6)


class Spy(bj.Allocator):
    def choose(self, view, goal):
        """The last arm only while the estimates are just what the outcomes showed."""
        unshifted = (abs(view.means - 7) < 1e-3).all()
        return jnp.where(unshifted & (jnp.ptp(view.centred) == 0), 1, 0), view.level


def test_allocators_see_true_means_and_exact_ties(tmp_path):
    rows = ["a,7"] * 9000 + ["a,8"] + ["b,7"] * 7000 + ["b,3"]
    (tmp_path / "x.csv").write_text("\n".join(["arm,outcome", *rows]))
    results = bj.run_tradeoff({"x": Spy()}, outcomes=tmp_path / "x.csv", steps=20, seeds=4)
    np.testing.assert_allclose(results.allocation.squeeze(), [[0.1, 0.9]] * 4)


@pytest.mark.slow
def test_no_allocator_favours_an_arm_for_its_place():
    keys = {"rewards": "bernoulli", "means": [0.002] * 3, "steps": 2000, "curve_points": 1}
    found = bj.run_tradeoff(seeds=1000, **keys).allocation.squeeze()
    assert (abs(found.mean("seed") - 1 / 3) < 4 * found.std("seed") / 1000**0.5).all()


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(8))
@pytest.mark.thorough_after(2)
def test_float32_agrees_with_x64_on_long_random_instances(seed):
    rng = np.random.default_rng(seed)
    arms, scale = rng.integers(2, 6), 10.0 ** rng.integers(-8, 9)
    keys = {
        "w": [0, rng.random()],
        "steps": 3_000_000,
        "curve_points": 1,
        "seeds": 8,
    }
    if seed % 2:
        keys |= {"rewards": "bernoulli", "means": 1 - rng.random(arms) / 50}
    else:
        gaps = rng.normal(size=arms) * 10.0 ** rng.integers(-1, 7, arms)
        keys |= {"means": scale * gaps, "stds": scale * rng.lognormal(size=arms)}
    learners = ["forcing_balance", "no_tracking", "gafs_max"]
    single = bj.run_tradeoff(learners, **keys).allocation
    with jax.enable_x64():
        double = bj.run_tradeoff(learners, **keys).allocation
    error = np.hypot(single.std("seed"), double.std("seed")) / 8**0.5
    assert (abs(single.mean("seed") - double.mean("seed")) <= 4 * error + 1e-5).all()


@pytest.mark.slow
def test_ten_million_steps_of_constant_rewards_give_the_sums_on_paper():
    problem, rewards = bj.Problem(2, 3, 10**7), jnp.array([0.7, 0.7])
    round = bj.Round.of(problem, [[1.0, 0.0], [0.0, 1.0], [1.0, 0.0]])
    learners = {
        "mab": bj.MetaMAB(),
        "ix": bj.Exp4IX(),
        "share": bj.Exp4S(decay=0.0),
        "ts": bj.DiscountedTS(decay=0.0),
        "pooled": bj.PooledCMAB(),
        "ucb": bj.MetaCMAB(),
    }

    def stream(steps):
        return jax.vmap(lambda _: bj.Step(round, rewards, rewards))(steps)

    played = jax.jit(lambda: bj.play(KEY, problem, learners, stream, bin_width=10**7))()
    np.testing.assert_allclose(np.concatenate(list(played.earned.values())), 7e6, rtol=1e-6)
    states = played.states
    assert states["mab"].wins.value.sum() == pytest.approx(7e6 + 4, rel=1e-6)
    assert states["ts"].wins.value.sum() == pytest.approx(7e6, rel=1e-6)
    for label in ("ix", "share"):
        assert states[label].disagreement.value == pytest.approx(2e7, rel=1e-6)
    assert states["pooled"].answers.value == pytest.approx(3e7, rel=1e-6)
    np.testing.assert_allclose(learners["ucb"].predict(states["ucb"], round).means, 0.2, atol=1e-4)


@pytest.mark.slow
def test_ten_million_steps_agree_with_x64():
    problem, rng = bj.Problem(2, 2, 10**7), np.random.default_rng(0)
    advice, rewards = rng.random((1000, 2, 2)), rng.random((1000, 2))
    rewards = 0.8 * rewards + 0.1 * advice[:, 0] + 0.1 * advice[:, 1]
    learners = {"exp4p": bj.Exp4P(p_min=0.2), "ucb": bj.MetaCMAB()}

    def weights():
        def run():
            order = jnp.arange(problem.steps) % 1000
            states = bj.play_tasks(KEY, problem, learners, bj.Tasks(advice, rewards), order).states
            return states["exp4p"].value, states["ucb"].mean

        return jax.device_get(jax.jit(run)())

    single = weights()
    with jax.enable_x64():
        double = weights()
    np.testing.assert_allclose(single[0], double[0], atol=1)  # the draws differ too
    np.testing.assert_allclose(single[1], double[1], atol=1e-3)
