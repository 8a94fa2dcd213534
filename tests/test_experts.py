import jax
import jax.numpy as jnp
import numpy as np
import pytest

import bandits_jax as bj
from bandits_jax.worlds.perlin import disjoint_ucb, kernel_ridge, kernel_ucb
from bandits_jax.worlds.perlin.kernel_ridge import Kernel
from tests import oracle

RNG = np.random.default_rng(1)
POINTS = RNG.random((50, 2))
KEY = jax.random.key(0)


@pytest.mark.parametrize("laplacian", [True, False])
def test_kernel_ridge_matches_the_oracle(laplacian):
    rng = np.random.default_rng(2)
    samples, targets = rng.random((100, 2)), rng.integers(2, size=(100, 3)) - 0.5
    expert = jax.jit(kernel_ridge.fit_to_samples)(Kernel(laplacian, 0.1, 12**0.5), samples, targets)
    expected = oracle.advice([(samples, y) for y in targets.T], POINTS, laplacian)
    np.testing.assert_allclose(jax.jit(bj.advise)(expert, POINTS), expected, atol=1e-3)
    _, deviation = oracle.posterior(samples, targets, POINTS, laplacian)
    np.testing.assert_allclose(
        jax.jit(kernel_ridge.deviation)(expert, POINTS)[:, 0], deviation, atol=1e-4
    )


def test_training_constants_reach_the_expert():
    training = bj.Training(ridge=2.0, kernel_scale=3.0, laplacian_share=1.0)
    kernel = jax.jit(bj.fit_expert, static_argnums=2)(
        KEY, bj.sample_bandit(KEY, 1), 1, training
    ).kernel
    assert kernel.ridge == 2
    assert kernel.between(jnp.zeros((1, 2)), jnp.array([[0.1, 0.2]])) == pytest.approx(np.exp(-0.9))


def test_an_expert_whose_fit_has_no_span_advises_one_half():
    expert = jax.jit(bj.fit_expert, static_argnums=2)(KEY, bj.sample_bandit(KEY, 1), 1)
    np.testing.assert_array_equal(bj.advise(expert, jnp.array(POINTS)), 0.5)


@pytest.mark.slow
@pytest.mark.parametrize("steps", [300, 3 * 47])  # whole blocks, and a last one that overlaps
def test_kernel_ucb_pulls_what_the_oracle_pulls_across_blocks_and_under_vmap(steps):
    rng = np.random.default_rng(3)
    contexts, ties = rng.random((2, steps, 2)), rng.random((2, steps, 3))
    outcomes = (rng.random((2, steps, 3)) < [0.3, 0.5, 0.6]) - 0.5
    kernels = Kernel(np.array([True, False]), np.full(2, 0.1), np.full(2, 12**0.5))
    experts = jax.jit(jax.vmap(kernel_ucb.train_on_draws))(kernels, contexts, outcomes, ties)
    advice = jax.jit(jax.vmap(bj.advise, (0, None)))(experts, POINTS)
    deviations = jax.jit(jax.vmap(kernel_ucb.arm_deviations, (0, None)))(experts, POINTS)
    for i, laplacian in enumerate(kernels.laplacian):
        pulls = oracle.kernel_ucb_pulls(contexts[i], outcomes[i], ties[i], laplacian)
        np.testing.assert_array_equal(experts.pulls[i], pulls)
        data = [(contexts[i][pulls == k], outcomes[i][pulls == k, k]) for k in range(3)]
        np.testing.assert_allclose(advice[i], oracle.advice(data, POINTS, laplacian), atol=1e-3)
        expected = [oracle.posterior(x, y, POINTS, laplacian)[1] for x, y in data]
        np.testing.assert_allclose(deviations[i].T, expected, atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize(("arms", "experts"), [(4, 1000), (16, 250), (32, 125)])
@pytest.mark.thorough_after(1)
def test_the_sample_cap_binds_for_under_one_arm_in_a_thousand(arms, experts):
    def counts(key):
        pulls = bj.train_expert(key, bj.sample_bandit(jax.random.fold_in(key, 9), arms)).pulls
        return jnp.bincount(pulls, length=arms)

    found = jax.lax.map(counts, jax.random.split(KEY, experts))
    assert (found >= kernel_ucb.sample_cap(arms, 100)).mean() < 0.001


@pytest.mark.slow
def test_the_disjoint_expert_pulls_the_most_promising_context():
    key = jax.random.key(4)
    landscape = bj.sample_bandit(key, 1)
    expert = jax.jit(disjoint_ucb.train_disjoint_expert, static_argnums=(2, 3))(
        key, landscape, 3, 30, bj.Training()
    )
    _, context_key, reward_key = jax.random.split(key, 3)
    offered, samples = (
        np.asarray(jax.random.uniform(context_key, (30, 3, 2))),
        np.asarray(expert.samples),
    )
    paid = (jax.random.uniform(reward_key, (30, 1)) < bj.arm_values(landscape, samples))[:, 0] - 0.5
    for t in range(1, 30):
        bounds = sum(
            oracle.posterior(samples[:t], np.asarray(paid)[:t], offered[t], expert.kernel.laplacian)
        )
        np.testing.assert_array_equal(samples[t], offered[t, bounds.argmax()])
