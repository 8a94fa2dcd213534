"""The forms that suit a CPU must compute what the plain forms do."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from bandits_jax.kernels.loop import loop
from jax import lax

import bandits_jax as bj
from bandits_jax.kernels import numerics, sums
from tests.test_learners import KEY, LEARNERS, random_tasks

RNG = np.random.default_rng(0)
TABLE = RNG.random(100)
BODIES = {
    "arithmetic": lambda i, m, x: jnp.tanh(m * x[None] + i) / jnp.exp(m.max(0, keepdims=True)),
    "layout": lambda i, m, x: jnp.concatenate([m[1:], x[None]]).T.reshape(4, 3)[::-1].reshape(3, 4),
    "sums": lambda i, m, x: m / 2 + (m * x[None]).sum() / 12 - m.min(1)[:, None],
    "picks": lambda i, m, x: m / 2 + m[x.argmax() - 1][None] / 3 + m[:, x.argmin() + 2, None] / 9,
    "writes": lambda i, m, x: (
        lax.dynamic_update_index_in_dim(m, x, i % 3, 0).at[x.argmax(), 0].add(1)
    ),
    "lookups": lambda i, m, x: m + jnp.array(TABLE)[(100 * x).astype(int)][None].astype(m.dtype),
    "products": lambda i, m, x: jax.nn.relu(jnp.outer(m @ x, jnp.sort(x))) / 4 + x.cumsum()[None],
    "control": lambda i, m, x: lax.cond(
        x[0] > 0.5, jnp.sin, lambda m: lax.fori_loop(0, x.argmax(), lambda _, m: m / 2, m), m
    ),
    "draws": lambda i, m, x: m + jax.random.normal(jax.random.fold_in(KEY, x.argmax()), m.shape),
    "gradients": lambda i, m, x: m - jax.grad(lambda m: jax.nn.logsumexp(m[1:] * x[None]))(m),
    "a constant": lambda i, m, x: jnp.ones_like(m),
}


def mapped_loop(body, narrow):
    """Over three stops, two scales and five draws: each is shared by the other two maps."""

    def run(drawn, scale, stop):
        start = jnp.arange(12.0).reshape(3, 4) / 12
        return loop(lambda i, m, x: body(i, m, x) * scale, start, drawn, (1, stop), narrow)

    inner = jax.vmap(jax.vmap(run, (None, 0, None)), (1, None, None))
    return jax.jit(lambda *x: (inner(*x, 6), jax.vmap(inner, (None, None, 0))(*x, jnp.arange(3))))


@pytest.mark.parametrize("name", BODIES)
def test_a_loop_in_lanes_equals_one_under_plain_vmap(name):
    arguments = RNG.random((6, 5, 4)).astype(np.float32), jnp.array([0.5, 0.9])
    in_lanes, plain = (mapped_loop(BODIES[name], narrow)(*arguments) for narrow in (True, False))
    for found, expected in zip(in_lanes, plain, strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-5)


def test_a_print_inside_a_narrow_loop_shows_each_run(capsys):
    def body(index, total, x):
        jax.debug.print("{}", x)
        return total + x

    jax.vmap(lambda x: loop(body, jnp.int32(0), x, (0, 1), True))(jnp.array([[3], [4]]))
    jax.effects_barrier()
    assert sorted(capsys.readouterr().out.split()) == ["3", "4"]


@pytest.mark.parametrize("length", [1, 8, 9, 33, 64, 80, 201, 1100])
def test_sums_and_maxima_of_every_length_match_numpy(length):
    x = (RNG.normal(size=(3, length)) - [[0], [9], [0]]).astype(np.float32)
    x[2, 1:] = -np.inf
    np.testing.assert_array_equal(jax.jit(sums.max_last)(x), x.max(1))
    np.testing.assert_array_equal(bj.greedy(x.astype(float)), x == x.max(1, keepdims=True))
    a, b = x[:2].T, RNG.normal(size=(length, 16)).astype(np.float32)
    found = jax.jit(lambda: (sums.sum_rows(a, a), sums.sum_last(a.T), sums.sum_of_outer(b, a)))()
    for ours, expected in zip(found, ((a * a).sum(0), a.sum(0), b.T @ a), strict=True):
        np.testing.assert_allclose(ours, expected, rtol=1e-4, atol=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize(("arms", "experts"), [(3, 5), (12, 10)])
def test_the_forms_for_a_gpu_play_as_those_for_a_cpu_do(monkeypatch, arms, experts):
    problem, tasks = bj.Problem(arms, experts, 30), random_tasks(30, experts, arms)

    def earned():
        jax.clear_caches()
        play = jax.vmap(lambda key: bj.play_tasks(key, problem, LEARNERS, tasks).earned)
        return np.array(jax.tree.leaves(jax.jit(play)(jax.random.split(KEY, 3))))

    on_cpu = earned()
    monkeypatch.setattr(numerics, "on_cpu", lambda: False)
    np.testing.assert_allclose(earned(), on_cpu, atol=1e-4)
    jax.clear_caches()
