import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.stats

import bandits_jax as bj
from bandits_jax.backend import uniform
from bandits_jax.core.draws import beta, beta_noise, cauchy

KEYS = jax.random.split(jax.random.key(0), 100_000)


def test_beta_draws_follow_the_distribution_from_flat_to_sharp():
    a, b = jnp.array([[1, 1], [1, 30], [2.5, 1], [101, 1], [40, 60], [9e5, 1e5]]).T
    draws = jax.jit(jax.vmap(lambda key: beta(beta_noise(key, len(a)), a, b)))(KEYS)
    for column, shapes in zip(np.asarray(draws).T, np.stack([a, b], 1).tolist(), strict=True):
        assert scipy.stats.kstest(column, scipy.stats.beta(*shapes).cdf).pvalue > 0.001, shapes


def test_arms_are_drawn_with_their_probabilities():
    probabilities = jnp.array([0.1, 0.0, 0.6, 0.3])
    counts = np.bincount(jax.jit(jax.vmap(bj.draw_arm, (0, None)))(KEYS, probabilities))
    assert counts[1] == 0
    np.testing.assert_allclose(counts / len(KEYS), probabilities, atol=0.005)


def draws_of(sample, keys):
    return jax.jit(jax.vmap(jax.vmap(lambda key: sample(key, (5, 7)))))(keys)


@pytest.mark.parametrize("partitionable", [True, False])
@pytest.mark.parametrize("impl", ["threefry2x32", "rbg"])
def test_uniform_draws_are_jaxs_own_bit_for_bit(impl, partitionable):
    keys = jax.random.split(jax.random.key(3, impl=impl), (4, 3))
    with jax.threefry_partitionable(partitionable):
        np.testing.assert_array_equal(draws_of(uniform, keys), draws_of(jax.random.uniform, keys))


def test_cauchy_draws_are_jaxs_own_up_to_rounding():
    keys = KEYS.reshape(100, -1)
    np.testing.assert_allclose(draws_of(cauchy, keys), draws_of(jax.random.cauchy, keys), 1e-6)
