import jax
import jax.numpy as jnp
import numpy as np
import pytest

import bandits_jax as bj
from bandits_jax.worlds.perlin import bias
from bandits_jax.worlds.perlin.landscape import smoothstep
from tests import oracle

KEY = jax.random.key(0)
POINTS = np.random.default_rng(0).random((400, 2))


def angles(bandit):
    return np.arctan2(bandit[:, 1], bandit[:, 0], dtype=float)


def test_smoothstep_is_the_beta_7_7_distribution_function():
    t = np.linspace(-0.1, 1.1, 2001)
    np.testing.assert_allclose(smoothstep(jnp.array(t)), oracle.smoothstep(t), atol=5e-7)


@pytest.mark.parametrize("grid", [2, 5, 7])
def test_values_match_the_oracle_up_to_the_edges(grid):
    bandit, points = bj.sample_bandit(KEY, 3, grid), np.vstack([POINTS, [[0, 0], [1, 1], [1, 0.3]]])
    values = bj.arm_values(bandit, jnp.array(points))
    np.testing.assert_allclose(values, oracle.perlin(angles(bandit), points), atol=5e-6)
    np.testing.assert_allclose(bj.arm_values(-bandit, jnp.array(points)), 1 - values, atol=5e-7)


def test_values_have_the_known_spread():
    values = np.asarray(bj.arm_values(bj.sample_bandit(KEY, 2000), jnp.array(POINTS)))
    assert values.min() >= 0 and values.max() <= 1
    assert values.mean() == pytest.approx(0.5, abs=0.005)
    assert values.std() == pytest.approx(0.335, abs=0.005)
    assert values.reshape(-1, 4).max(1).mean() == pytest.approx(0.833, abs=0.005)


def test_landscapes_are_differentiable():
    bandit, point, step = bj.sample_bandit(KEY, 1), np.array([[0.31, 0.62]]), 1e-6
    slope = jax.grad(lambda x: bj.arm_values(bandit, x).sum())(jnp.array(point))
    rise = oracle.perlin(angles(bandit), point + step * np.eye(2)) - oracle.perlin(
        angles(bandit), point
    )
    np.testing.assert_allclose(slope[0], rise[:, 0] / step, rtol=1e-3)


def test_the_shared_form_gives_each_arm_its_own_part_of_the_context():
    landscape, contexts = bj.sample_bandit(KEY, 1), jnp.array(POINTS[:15].reshape(5, 6))
    values = bj.shared_form(lambda points: bj.arm_values(landscape, points), contexts)
    np.testing.assert_allclose(values[:, 2:], bj.arm_values(landscape, contexts[:, 4:]), atol=1e-6)


def test_rotation_turns_by_the_wrapped_cauchy_angle():
    bandit, cauchy = bj.sample_bandit(KEY, 2), jax.random.cauchy(KEY, (2, 5, 5)).at[0, 0, 0].set(0)
    expected = angles(bandit) + 2 * np.arctan2(0.7 * cauchy, 1.3)
    turned = bias.rotate(bandit, cauchy, 0.3)
    np.testing.assert_allclose(turned, np.stack([np.cos(expected), np.sin(expected)], 1), atol=1e-5)
    np.testing.assert_array_equal(bias.rotate(bandit, cauchy, -1.0), -bandit)


@pytest.mark.slow
@pytest.mark.parametrize(("arms", "share", "mean_error"), [(4, 0.99, 0.003), (1, 0.98, 0.005)])
def test_bias_meets_its_calibration_promise(arms, share, mean_error):
    targets = jnp.linspace(0, 1, 13)

    def errors(key):
        truth = bj.sample_bandit(jax.random.fold_in(key, 0), arms)
        copies = jax.vmap(bj.bias_bandit, (None, None, 0))(key, truth, targets)
        return jnp.abs(jax.vmap(lambda x: bj.distance(truth, x, side=64))(copies) - targets)

    found = np.asarray(jax.lax.map(errors, jax.random.split(KEY, 500)))
    assert (found < 0.02).mean() >= share
    assert found.mean() < mean_error
    assert found[:, [0, -1]].max() < 2e-6


@pytest.mark.slow
def test_configurations_place_the_experts():
    truth = bj.sample_bandit(KEY, 16)

    @jax.jit
    def distances():
        panels = (
            bias.spread_bandits(KEY, truth, 5, 0.75, 1.0),
            bias.polarized_bandits(KEY, truth, 5, 0.5, 0.05),
            bias.spread_bandits(KEY, truth, 1, 0.3, 1.0),
            bias.polarized_bandits(KEY, truth, 1, 0.3, 0.05),
        )
        return jax.vmap(bj.distance, (None, 0))(truth, jnp.concatenate(panels))

    expected = [0.5, 0.625, 0.75, 0.875, 1, 0.05, 0.05, 0.95, 0.95, 0.95, 0.3, 0.3]
    np.testing.assert_allclose(distances(), expected, atol=0.02)


@pytest.mark.parametrize("grid", [2, 6])
def test_the_distance_by_cells_is_that_on_the_whole_lattice(grid):
    truth, other = (bj.sample_bandit(jax.random.key(seed), 3, grid) for seed in (0, 1))
    distance = jax.jit(bj.distance, static_argnums=2)
    np.testing.assert_allclose(distance(truth, other), distance(truth, other, 4 * (grid - 1)), 1e-5)
