"""The `cpu` and `gpu` forms must compute what `reference` does. A CPU emulates the `gpu` form."""

import dataclasses
import functools
import logging

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hydra.utils import instantiate
from jax import lax

import bandits_jax as bj
from bandits_jax import backend, catalog
from bandits_jax.backend import forms
from bandits_jax.backend.gpu import loop as gpu_loop
from bandits_jax.learners.posterior import DEFER_ABOVE
from tests import agreement
from tests.marks import slow
from tests.test_cdm import COMBINATIONS, PAPER
from tests.test_learners import GENERAL, KEY, LATER, LEARNERS, WITH_CONTEXT, random_tasks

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
    "a scalar's write": lambda i, m, x: m + lax.dynamic_update_slice(x[0], x[1], ()),
    "functions": lambda i, m, x: (
        (
            jnp.sin(m)
            + jnp.cos(m) ** -2 / 99
            + jnp.sign(m - 0.5) * jnp.log1p(abs(m))
            + x[0] ** x[1]
            + jnp.expm1(-abs(m))
            + jax.nn.sigmoid(m)
            + jnp.floor(3 * x[0]) % 2
            + (i // 2)
            - jnp.ceil(x[2])
        )
        / 9
    ),
    "logic": lambda i, m, x: m / 2 + ((x > 0.5).any() ^ ~(m < 0.4).all(0))[None] + x.prod(),
    "padding": lambda i, m, x: (
        jnp.pad(m[1:, ::2], ((0, 1), (2, 0))) + jnp.tile(x[:2], (3, 2)) + jnp.cumsum(m, 1) / 9
    ),
    "scatters": lambda i, m, x: (
        m.at[(4 * x).astype(int)].add(jnp.outer(x, x)).at[:, x.argmax()].set(x[1:]) / 2
        + jnp.take(x, (6 * x).astype(int), fill_value=2)[None]
    ),
    "matrices": lambda i, m, x: jnp.tanh(m @ m.T @ m + jnp.einsum("ij,j->i", m, x)[:, None]),
    "a constant": lambda i, m, x: jnp.ones_like(m),
    "a diagonal": lambda i, m, x: m / 2 + jnp.diag(m[:, 1:])[:, None],
}


BEYOND_THE_KERNEL = {"products", "control", "draws", "a diagonal"}


@pytest.fixture
def fallbacks(caplog):
    """Why the kernel left steps to the reference loop."""
    logger = logging.getLogger(gpu_loop.__name__)
    logger.addHandler(caplog.handler)
    with caplog.at_level("DEBUG", logger.name):
        yield lambda: [x.getMessage() for x in caplog.records if x.name == logger.name]
    logger.removeHandler(caplog.handler)


def in_form(form, function, *arguments):
    with bj.use_backend(form):
        return jax.device_get(jax.jit(lambda *x: function(*x))(*arguments))


def assert_close(found, expected, tolerance):
    jax.tree.map(functools.partial(np.testing.assert_allclose, atol=tolerance), found, expected)


def mapped_loop(body, sizes=(4,)):
    """Over five draws and two scales, each shared by the other map; one step is left out."""

    def run(drawn, scale, count):
        def step(m, row):
            after = body(row[0], m, row[1]) * scale
            return after, (after[1], row[0] > 2)

        start, rows = jnp.arange(12.0).reshape(3, 4) / 12, (jnp.arange(6), backend.Along(drawn, 1))
        return backend.scan_steps(step, start, rows, count, sizes)

    return jax.vmap(jax.vmap(run, (None, 0, None)), (1, None, None))


LOOP_INPUTS = RNG.random((4, 5, 6)).astype(np.float32), np.array([0.5, 0.9], np.float32), 5


def test_the_reference_loop_is_a_scan_that_stops_at_its_count():
    drawn, scales, _ = LOOP_INPUTS
    state, (rows, late) = in_form(
        "reference", mapped_loop(lambda i, m, x: m + i * x[None]), *LOOP_INPUTS
    )
    expected = np.arange(12.0).reshape(3, 4) / 12
    for i in range(5):
        expected = (expected + i * drawn[:, 3, i]) * scales[1]
        np.testing.assert_allclose(rows[3, 1, i], expected[1], rtol=1e-5)
    np.testing.assert_allclose(state[3, 1], expected, rtol=1e-5)
    assert not rows[:, :, 5].any() and late[0, 0].tolist() == [0, 0, 0, 1, 1, 0]


@pytest.mark.parametrize("name", BODIES)
@pytest.mark.slow_after(4)
@pytest.mark.optimised
def test_every_form_of_the_loop_equals_the_reference(name, monkeypatch, fallbacks):
    expected = in_form("reference", mapped_loop(BODIES[name]), *LOOP_INPUTS)
    assert_close(in_form("cpu", mapped_loop(BODIES[name]), *LOOP_INPUTS), expected, 1e-5)
    for team in (1, 4, 32):
        monkeypatch.setattr(gpu_loop, "team_size", lambda step, team=team: team)
        assert_close(in_form("gpu", mapped_loop(BODIES[name]), *LOOP_INPUTS), expected, 1e-5)
    assert bool(fallbacks()) == (name in BEYOND_THE_KERNEL)


def test_the_kernel_treats_extreme_values_as_jax_does(fallbacks):
    floats = np.array([np.nan, np.inf, -np.inf, 3e9, -2.5], np.float32)
    a, b = np.array([[-1, 7, -(2**31), -7, 5], [0, 0, -1, 2, -1]], np.int32)

    def step(state, row):
        x, a, b = row
        written = lax.dynamic_update_slice(jnp.zeros(5), jnp.ones(1), (a[3] + 1,))
        return state, (x.astype(jnp.int32), lax.div(a, b), lax.rem(a, b), x * (b > 0), written)

    rows = floats[None], a[None], b[None]
    found = in_form("gpu", lambda x: backend.scan_steps(step, jnp.zeros(()), x, 1, (5,))[1], rows)
    assert_close([x[0] for x in found], list(step(None, jax.device_put((floats, a, b)))[1]), 0)
    assert not fallbacks()


def test_wide_runs_and_runs_of_unequal_length_equal_the_reference():
    def both(drawn, scales, count):
        loop = mapped_loop(BODIES["picks"], sizes=(30, 30))
        return loop(drawn, scales, count), jax.vmap(loop, (None, None, 0))(
            drawn, scales, jnp.arange(3)
        )

    assert_close(in_form("cpu", both, *LOOP_INPUTS), in_form("reference", both, *LOOP_INPUTS), 1e-5)


@pytest.mark.parametrize("seed", range(6))
def test_a_team_sums_and_multiplies_arrays_of_any_size(seed, monkeypatch, fallbacks):
    rng = np.random.default_rng(seed)
    (m, n, k), team = rng.integers(1, 40, 3), 2 ** rng.integers(1, 6)
    a, b = (rng.normal(size=(3, 2, m, x)).astype(np.float32) for x in (n, k))

    def step(total, row):
        product = row[0].T @ row[1]
        return total + product, (product.max(0), row[0].sum(1), row[1].prod(0), row[0].min())

    monkeypatch.setattr(gpu_loop, "team_size", lambda step: int(team))
    run = jax.vmap(lambda *x: backend.scan_steps(step, jnp.zeros((n, k)), x, 2, (99,)))
    products = np.einsum("rtmn,rtmk->rtnk", a, b)
    expected = products.sum(1), (products.max(2), a.sum(3), b.prod(2), a.min((2, 3)))
    assert_close(in_form("gpu", run, a, b), expected, 1e-3)
    assert not fallbacks()


def test_a_print_inside_a_loop_shows_each_step_of_each_run(capsys):
    def step(total, x):
        jax.debug.print("{}", x)
        return total + x, None

    draws = jnp.array([[3, 9], [4, 9]])
    jax.vmap(lambda x: backend.scan_steps(step, jnp.int32(0), x, 1, (2,)))(draws)
    jax.effects_barrier()
    assert sorted(capsys.readouterr().out.split()) == ["3", "4"]


@pytest.mark.parametrize("length", [1, 8, 9, 33, 64, 80, 201, 1100])
def test_sums_and_maxima_of_every_length_match_numpy(length):
    x = (RNG.normal(size=(3, length)) - [[0], [9], [0]]).astype(np.float32)
    x[2, 1:] = -np.inf
    np.testing.assert_array_equal(in_form("cpu", backend.max_last, x), x.max(1))
    np.testing.assert_array_equal(bj.greedy(x.astype(float)), x == x.max(1, keepdims=True))
    a, b = x[:2].T, RNG.normal(size=(length, 16)).astype(np.float32)

    def sums(a, b):
        products = backend.sum_rows(a, a), backend.sum_of_outer(b, a), backend.squared_lengths(a.T)
        return *products, backend.sum_last(a.T), backend.running_sum(a[:, 0])

    expected = (a * a).sum(0), b.T @ a, (a * a).sum(0), a.sum(0), a[:, 0].cumsum()
    for ours, theirs in zip(in_form("cpu", sums, a, b), expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-3)


def test_the_form_follows_the_device_that_a_program_is_compiled_for(monkeypatch):
    def has_barrier(platform):
        traced = jax.jit(lambda x: backend.sum_rows(x)).trace(jnp.ones((4, 3)))
        return "optimization_barrier" in traced.lower(lowering_platforms=(platform,)).as_text()

    assert has_barrier("cpu") and not has_barrier("tpu")
    monkeypatch.setattr(jax, "__version_info__", (0, 99, 0))
    assert not has_barrier("cpu") and bj.compiler_options() == {}


def test_only_a_tested_gpu_under_a_tested_release_gets_the_kernel(monkeypatch):
    def form(capability):
        card = type("Card", (), {"platform": "gpu", "compute_capability": capability})
        return forms.backend_of(card)

    monkeypatch.setitem(forms.TESTED_RELEASES, "gpu", [])
    assert form("9.0") == "reference"
    monkeypatch.setitem(forms.TESTED_RELEASES, "gpu", [jax.__version_info__[:2]])
    assert (form("9.0"), form("8.0")) == ("gpu", "reference")


@pytest.mark.parametrize(
    ("names", "arms", "experts", "extras"),
    [
        slow(GENERAL, 3, 5, ""),
        slow(GENERAL, 17, 10, ""),
        slow(GENERAL, 2, 2, "absent confident"),
        slow(GENERAL, 5, 17, "absent ids"),
        slow(LATER, 3, 5, "absent"),
        slow([*WITH_CONTEXT, "pooled_cmab"], 3, 5, "context"),
    ],
)
def test_every_learner_plays_alike_in_every_form(names, arms, experts, extras, fallbacks):
    rng, rows = np.random.default_rng(1), 4 if "ids" in extras else experts
    tasks = random_tasks(30, rows, arms)._replace(
        present=rng.random((30, rows)) < 0.8 if "absent" in extras else None,
        context=rng.random((30, 2)) if "context" in extras else None,
        confidence=rng.random((30, rows, arms)) if "confident" in extras else None,
        ids=np.array([rng.permutation(experts)[:rows] for _ in range(30)])
        if "ids" in extras
        else None,
    )
    problem = bj.Problem(
        arms, experts, 30, 0.5, 0.5, "confident" in extras, rows if "ids" in extras else None
    )
    if "context" in extras:
        problem = dataclasses.replace(problem, context_shape=(2,))
    learners = {name: LEARNERS[name] for name in names}
    play = jax.vmap(lambda key: bj.play_tasks(key, problem, learners, tasks, block=13).earned)
    expected = in_form("reference", play, jax.random.split(KEY, 3))
    for form in ("cpu", "gpu"):
        assert_close(in_form(form, play, jax.random.split(KEY, 3)), expected, 1e-4)
    assert bool(fallbacks()) == ("context" in extras)


def test_the_gpu_form_plays_the_papers_learners_as_the_reference_does(fallbacks):
    problem, tasks = bj.Problem(9, 20, 15), random_tasks(15, 20, 9)
    play = jax.vmap(
        lambda k: bj.play_tasks(k, problem, {x: LEARNERS[x] for x in PAPER}, tasks).earned
    )
    found, expected = (in_form(x, play, jax.random.split(KEY, 2)) for x in ("gpu", "reference"))
    assert_close(found, expected, 1e-4)
    assert not fallbacks()


def test_deferred_updates_on_a_fixed_schedule_equal_those_made_when_due():
    problem, tasks = bj.Problem(2, DEFER_ABOVE, 150), random_tasks(150, DEFER_ABOVE, 2)

    def weights(key):
        state = bj.play_tasks(key, problem, {"x": bj.MetaCMAB()}, tasks, block=70).states["x"]
        return bj.MetaCMAB().expert_weights(state, problem)

    assert_close(in_form("cpu", weights, KEY), in_form("reference", weights, KEY), 1e-5)


def assert_runs_alike(run, metric):
    """Rounding may send the odd run down another path."""
    expected = run(backend="reference")[metric]
    for form in ("cpu", "gpu"):
        assert np.isclose(run(backend=form)[metric], expected, atol=1e-4).mean() > 0.9, form


@pytest.mark.slow
@pytest.mark.parametrize("keys", COMBINATIONS[:8])
@pytest.mark.thorough_after(3)
def test_every_world_plays_alike_in_every_form(keys, fallbacks):
    sizes = {"arms": 3, "experts": 5, "steps": 70, "training_samples": 12, "seeds": 6, "devices": 1}
    learners = {x: x for x in PAPER} | {"lin_ts": bj.LinTS(spread=[0.1, 0.5])}
    run = functools.partial(
        bj.run_cdm, learners, deltas=[0.1, 0.8], linear_oracle=True, **sizes, **keys
    )
    assert_runs_alike(run, "scaled_reward")
    assert not fallbacks()


@pytest.mark.parametrize(
    "arms",
    [
        slow({}),
        slow({"rewards": "bernoulli", "means": [0.1, 0.5, 0.6]}),
        slow({"means": np.linspace(0, 1, 70), "stds": np.linspace(2, 1, 70)}),
        slow({"outcomes": "pilot.csv"}),
    ],
)
@pytest.mark.thorough_after(2)
def test_every_allocator_plays_alike_in_every_form(arms, tmp_path, monkeypatch, fallbacks):
    monkeypatch.chdir(tmp_path)
    rows = [f"{'ab'[i % 2]},{x}" for i, x in enumerate(np.random.default_rng(0).random(60))]
    (tmp_path / "pilot.csv").write_text("\n".join(["arm,outcome", *rows]))
    allocators = {k: instantiate(x) for k, x in catalog.learner_configs("tradeoff").items()}
    keys = {"w": [0.3, 0.9], "steps": 190, "curve_points": 3, "seeds": 4, "devices": 1}
    assert_runs_alike(functools.partial(bj.run_tradeoff, allocators, **keys, **arms), "allocation")
    assert not fallbacks()


@pytest.mark.slow
@pytest.mark.parametrize(("arms", "experts", "seeds"), [(4, 4, 128), (4, 32, 16), (32, 32, 8)])
@pytest.mark.optimised
@pytest.mark.thorough_after(1)
def test_the_gpu_form_agrees_with_the_reference_figures(arms, experts, seeds, fallbacks):
    rows = agreement.cdm_rows().query(f"options == '' and arms == {arms} and experts == {experts}")
    keys = {"backend": "gpu", "devices": 1, "chunk_seeds": seeds}
    table = agreement.compare_cdm(rows, seeds, **keys)
    assert len(table) == len(rows) >= 2 * 49 and table[table.used > 1].empty, table[table.used > 1]
    assert not fallbacks()
