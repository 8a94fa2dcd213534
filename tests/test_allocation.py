"""The trade-off objective, its solver and the poster's lemmas."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import bandits_jax as bj
from bandits_jax.allocation import solver
from bandits_jax.allocation.objective import ranking_errors
from bandits_jax.core.totals import Total
from bandits_jax.experiments.tradeoff.settings import FIVE_MEANS, FIVE_STDS
from tests import oracle

MEANS, STDS = np.array(FIVE_MEANS), np.array(FIVE_STDS)
solve = jax.jit(jax.vmap(bj.optimal_allocation))


def regret(allocation, means, stds, w):
    return solver.regret(allocation, solver.solve(means, stds, w, 0.0), means, stds, w)


@pytest.mark.parametrize(
    ("w", "shares", "best"),
    [
        (0, [0.096987, 0.122196, 0.153958, 0.417906, 0.208953], -1.480616),
        (0.1, [0.078242, 0.102323, 0.134111, 0.438674, 0.246650], -0.992683),
        (0.6, [0.023685, 0.032552, 0.045327, 0.246487, 0.651949], 1.828486),
        (0.9, [0.007269, 0.010008, 0.013970, 0.078553, 0.890200], 3.984835),
        (0.95, [0.004421, 0.006088, 0.008499, 0.047899, 0.933094], 4.421859),
    ],
)
def test_the_five_arm_optimum(w, shares, best):
    found = jax.jit(bj.optimal_allocation)(MEANS, STDS, float(w))
    np.testing.assert_allclose(found, shares, atol=1e-6)
    assert bj.objective(found, MEANS, STDS, w) == pytest.approx(best, abs=3e-6)


@pytest.mark.parametrize("arms", [2, 5, 64, 1024])
def test_the_solver_matches_a_float64_bisection(arms):
    rng, cases = np.random.default_rng(arms), 400
    scales = 10.0 ** rng.integers(-3, 7, (2, cases, 1))
    means = rng.normal(size=(cases, arms))
    means = np.where(rng.random((cases, 1)) < 0.4, means.round(), means) * scales[0]
    stds = rng.lognormal(size=(cases, arms)) * np.where(rng.random((cases, 1)) < 0.5, *scales)
    stds *= rng.random((cases, arms)) > rng.choice([0, 0.3, 1], (cases, 1), p=[0.6, 0.35, 0.05])
    w = rng.choice([0, 1e-6, 0.1, 0.5, 0.95, 0.999, 1], cases)
    floor = rng.choice([0, 0, 0.01, 0.5, 1], cases) / arms
    inputs = [x.astype(np.float32) for x in (means, stds, w, floor)]
    for found, *case in zip(
        np.asarray(solve(*inputs)), *(x.astype(float) for x in inputs), strict=True
    ):
        # The edge cases are limits: w just under 1, and deviations just over 0.
        unit = case[1].max() or 1e-30
        expected = oracle.best_allocation(
            case[0] * (1e20 if case[2] == 1 else 1),
            np.maximum(case[1], 1e-30 * unit),
            0.5 if case[2] == 1 else case[2],
            case[3],
        )
        np.testing.assert_allclose(found, expected, atol=1e-5, err_msg=str(case))


@pytest.mark.parametrize("arms", [2, 7])
def test_the_solver_keeps_each_arms_own_least_share(arms):
    rng, cases = np.random.default_rng(arms), 300
    means = rng.normal(size=(cases, arms)) * 10.0 ** rng.integers(-2, 3, (cases, 1))
    stds, w = rng.lognormal(0, 2, (cases, arms)), rng.choice([0, 0.5, 0.95, 0.999], cases)
    floors = rng.dirichlet(np.full(arms, 0.3), cases) * rng.choice([0.1, 0.9, 0.999, 1], (cases, 1))
    floors *= rng.random((cases, arms)) < 0.8
    inputs = means, stds, w, floors
    expected = [oracle.best_allocation(*case) for case in zip(*inputs, strict=True)]
    np.testing.assert_allclose(solve(*inputs), expected, atol=1e-5)


def test_tied_best_arms_share_by_deviation_even_at_w_1():
    shares = jax.jit(bj.optimal_allocation)(
        np.array([2.0, 2.0, 1.0]), np.array([1.0, 8.0, 5.0]), 1.0
    )
    np.testing.assert_allclose(shares, [0.2, 0.8, 0], atol=1e-6)
    assert bj.objective(jnp.array([1.0, 0.0]), jnp.array([2.0, 1.0]), jnp.ones(2), 1.0) == 2


def test_lemmas_1_to_4():
    rng, cases, arms, floor = np.random.default_rng(0), 3000, 4, 0.02
    means, stds = rng.normal(size=(cases, arms)), rng.uniform(0.1, 3, (cases, arms))
    x, y = floor + (1 - arms * floor) * rng.dirichlet(np.ones(arms), (2, cases))
    shifts, w = rng.uniform(-0.09, 0.09, (2, cases, arms)), rng.uniform(0, 0.99, cases)

    def margins(means, stds, w, x, y, mean_shift, std_shift):
        def f(shares):
            return bj.objective(shares, means, stds, w)

        alpha, beta = bj.concavity(stds, w), bj.smoothness(stds, w, floor)
        best = bj.optimal_allocation(means, stds, w)
        bend, apart, loss = (
            f(x) + jax.grad(f)(x) @ (y - x) - f(y),
            ((x - y) ** 2).sum(),
            f(best) - f(x),
        )
        moved = abs(f(x) - bj.objective(x, means + mean_shift, stds + std_shift, w))
        return {
            "1, concave": bend - alpha / 2 * apart,
            "1, smooth": beta / 2 * apart - bend,
            "2": w * abs(mean_shift).max()
            + (1 - w) * abs(std_shift).max() / x.min() ** 0.5
            - moved,
            "3, without its K": (2 * loss / alpha) ** 0.5 - abs(x - best).max(),
            "4, under Assumption 1": jnp.where(
                best.min() >= floor, beta / 2 * ((x - best) ** 2).sum() - loss, 0
            ),
            "regret is the gap": 1e-9 - abs(regret(x, means, stds, w) - loss),
        }

    with jax.enable_x64():
        found = jax.device_get(jax.jit(jax.vmap(margins))(means, stds, w, x, y, *shifts))
    assert {name: margin.min() for name, margin in found.items() if not margin.min() >= 0} == {}


def test_float32_resolves_a_tiny_regret():
    best = oracle.best_allocation(MEANS, STDS, 0.6, 0)
    near = best + 1e-4 * np.array([1, 0, 0, -1, 0])
    exact = 0.6 * (best - near) @ MEANS - 0.4 * (STDS / best**0.5 - STDS / near**0.5).mean()
    assert exact < 1e-5
    assert jax.jit(regret)(near, MEANS, STDS, 0.6) == pytest.approx(exact, rel=0.01)


@pytest.mark.parametrize(
    ("floor", "stds"), [(0.0, STDS), (0.04, STDS), (0.01, STDS * [1, 1, 1, 1, 0])]
)
def test_the_optimum_has_the_right_gradient(floor, stds):
    inputs, step = (MEANS, stds, 0.6, floor), 1e-7
    slopes = jax.jit(jax.jacrev(bj.optimal_allocation, (0, 1, 2, 3)))(*inputs)
    for place, change in enumerate([np.arange(5.0), stds * np.arange(5.0), 1.0, 1.0]):
        moved = [x + step * change * (i == place) for i, x in enumerate(inputs)]
        after, before = (oracle.best_allocation(m, s + 1e-30, *r) for m, s, *r in (moved, inputs))
        np.testing.assert_allclose(
            np.dot(slopes[place], change), (after - before) / step, atol=1e-4
        )


def test_ranking_errors_on_paper():
    def errors(estimates, means, remainders=0.0):
        exactly = (Total.of(jnp.array(x, float)).plus(remainders) for x in (estimates, means))
        return ranking_errors(*exactly, jnp.array([0.5, 0.9, 0.1]))

    lost, displacement = errors([1, 3, 2], [3, 2, 1])
    assert lost == pytest.approx(1 / np.log(2) + 1 / np.log(3) - 2 / np.log(4))
    assert displacement == pytest.approx(4 / 3)
    assert errors([1, 2, 3], [5, 5, 5]) == (0, 0)
    # Equal estimates go by luck: third, first, second.
    assert errors([0, 0, 0], [3, 2, 1])[1] == pytest.approx(4 / 3)
    # Float32 holds the last two means as one number, and the remainders tell them apart.
    far, remainders = [0, -1e6, -1e6], jnp.array([0, 0, 0.01])
    assert errors(far, far, remainders)[1] == 0
    assert errors([0, 1 - 1e6, -1e6], far, remainders)[1] == pytest.approx(2 / 3)
