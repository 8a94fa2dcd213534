import jax
import jax.numpy as jnp
import numpy as np
import scipy.stats

import bandits_jax as bj
from bandits_jax.core.draws import beta, beta_noise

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
