import jax
import jax.numpy as jnp
import numpy as np
import pytest

import bandits_jax as bj
from bandits_jax.allocation.pooling import shrunk
from benchmarks.allocators import PAIR, TEST_BED, WEIGHTS
from tests import oracle


def test_shrinking_on_paper():
    # The scatter is 8, so the variance between the values is (7 + 1)/(1 + 1) = 4.
    means, variances = shrunk(jnp.array([0.0, 4.0]), jnp.ones(2), 1.0, 1.0)
    np.testing.assert_allclose(means, [0.4, 3.6], rtol=1e-6)
    np.testing.assert_allclose(variances, 0.8 + 0.2**2 * 2.5, rtol=1e-6)


@pytest.mark.parametrize("kind", ["skewed", "rare", "constant"])
def test_its_choices_ignore_the_unit_and_the_offset(kind):
    rng = np.random.default_rng(1)
    outcomes = {
        "skewed": rng.lognormal(size=(300, 3)) * [0.3, 1, 1.5],
        "rare": 1.0 * (rng.random((300, 3)) < [0.01, 0.03, 0.1]),
        "constant": np.ones((300, 3)) * [1, 2, 2],
    }[kind]
    moved = np.stack([outcomes, outcomes * 1e-6, outcomes * 3e5, outcomes * 0.7 - 2])
    plain, *others = np.asarray(choices(moved, rng.random(300)))
    assert np.bincount(plain).min() >= np.log(300)
    np.testing.assert_array_equal(others, [plain] * 3)


@jax.jit
def choices(studies, draws):
    def step(seen, row):
        arm, seen = bj.next_arm(bj.PooledBalance(), seen, bj.Goal(0.8), row[1])
        return seen.after(arm, row[0][arm]), arm

    return jax.vmap(lambda x: jax.lax.scan(step, bj.Estimates.empty(3), (x, draws))[1])(studies)


@pytest.mark.slow
@pytest.mark.parametrize("floor", [0.0, [0.3, 0, 0.05]])
def test_its_shares_reach_the_optimum(floor):
    means, stds = np.array([0, 1, 1.5]), np.array([0.01, 3, 1])
    keys = {"w": 0.7, "steps": 50_000, "seeds": 8, "curve_points": 1, "lambda_min": floor}
    results = bj.run_tradeoff(PAIR, means=means, stds=stds, **keys).squeeze()
    best = oracle.best_allocation(means, stds, 0.7, np.array(floor))
    np.testing.assert_allclose(results.restricted_allocation, best, atol=1e-5)
    np.testing.assert_allclose(results.allocation.mean("seed"), [best] * 2, atol=0.012)


@pytest.mark.slow
def test_its_regret_on_the_test_bed():
    ratios = []
    for arms in TEST_BED.values():
        keys = {"w": WEIGHTS, "steps": 500, "seeds": 1000, "curve_points": 1}
        regret = bj.run_tradeoff(PAIR, **keys, **arms).regret.mean("seed")
        ratios += list(regret.values[:, 0] / regret.values[:, 1])
    assert np.exp(np.log(ratios).mean()) <= 0.4 and max(ratios) <= 1.3
