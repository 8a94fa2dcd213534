"""The kernels in users' own programs: sizes that disagree, derivatives and sharding."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import Mesh, PartitionSpec

import bandits_jax as bj
from tests.test_learners import KEY, random_tasks

VOTE, TASKS, PROBLEM = {"wmv": bj.WMV()}, random_tasks(4, 5, 3), bj.Problem(3, 5, 4)
BANDIT, TWO, THREE = jnp.ones((2, 2, 5, 5)), jnp.ones(2), jnp.ones(3)


def play(problem=PROBLEM, order=None, **changes):
    return bj.play_tasks(KEY, problem, VOTE, TASKS._replace(**changes), order)


def stream(steps, problem=PROBLEM):
    rounds = bj.Round.of(problem, TASKS.advice[steps])
    return bj.Step(rounds, TASKS.rewards[steps], TASKS.rewards[steps])


def trial(arms, stops):
    return bj.simulate_tradeoff(KEY, arms, {"x": bj.Uniform()}, bj.Goal(), stops)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: play(bj.Problem(3, 5, 10)), r"tasks.advice .* \[4, 5, 3\]: must be \[10, 5, 3\]"),
        (lambda: play(bj.Problem(3, 5, 2)), "tasks.advice"),
        (lambda: play(bj.Problem(3, 6, 4)), r"advice has the shape \[5, 3\]: must be \[6, 3\]"),
        (lambda: play(bj.Problem(4, 5, 4)), "advice"),
        (lambda: play(bj.Problem(3, 9, 4, slots=5)), "ids=None"),
        (lambda: play(bj.Problem(3, 5, 4, confidence_varies=True)), "confidence=None"),
        (lambda: play(order=jnp.arange(3)), "order"),
        (lambda: play(rewards=jnp.ones((3, 3))), "tasks.rewards"),
        (lambda: play(rewards=jnp.ones((4, 1))), "rewards"),
        (lambda: play(present=jnp.ones((4, 1), bool)), "present"),
        (lambda: play(confidence=jnp.ones((4, 5, 2))), "confidence"),
        (lambda: play(confidence=jnp.ones((4, 15))), "confidence"),
        (lambda: bj.play(KEY, PROBLEM, VOTE, stream, stop=5), "stop=5"),
        (lambda: bj.play(KEY, PROBLEM, VOTE, stream, start=4), "start=4"),
        (lambda: bj.play(KEY, PROBLEM, VOTE, stream, block=0), "block=0"),
        (lambda: bj.play(KEY, PROBLEM, VOTE, stream, states={"other": ()}), "states"),
        (lambda: bj.play(KEY, bj.Problem(3, 5, 3), VOTE, stream), "round.problem"),
        (lambda: bj.Problem(3, 0, 4), "experts=0"),
        (lambda: bj.Scenario(expert_model="orcale"), "expert_model=orcale: must be one of kernel_"),
        (lambda: bj.Scenario(advice="values"), "advice=values"),
        (lambda: bj.Scenario(formulation="Shared"), "formulation"),
        (lambda: bj.Scenario(confidence="true"), "confidence"),
        (lambda: bj.Scenario(kept_experts=5), "kept_experts=5"),
        (lambda: bj.arm_values(BANDIT, jnp.ones((4, 3))), "contexts"),
        (lambda: bj.distance(BANDIT, BANDIT[:1]), "other"),
        (lambda: bj.shared_form(lambda x: bj.arm_values(BANDIT, x), jnp.ones((2, 4))), "result"),
        (lambda: bj.draw_arm(KEY, jnp.ones((2, 2))), "probabilities"),
        (lambda: bj.objective(THREE, THREE, jnp.ones(1), 0.5), "stds"),
        (lambda: bj.optimal_allocation(THREE, jnp.ones(1), 0.5), "stds"),
        (lambda: bj.optimal_allocation(THREE, THREE, THREE / 2), "w has"),
        (lambda: trial(bj.GaussianArms(THREE, TWO), (9,)), "stds"),
        (lambda: trial(bj.GaussianArms(TWO, TWO), (9, 8)), "stops"),
        (lambda: bj.optimal_allocation(THREE, THREE, 1.5), "w=1.5"),
        (lambda: bj.optimal_allocation(THREE, THREE, 0.5, 0.4), "lambda_min=0.4"),
        (
            lambda: bj.Round.of(PROBLEM, TASKS.advice[0]).add(jnp.ones((5, 5)), jnp.ones(5)),
            "amounts",
        ),
        (lambda: bj.use_backend("cuda"), "backend=cuda"),
    ],
)
def test_sizes_and_names_that_disagree_are_refused(call, message):
    with pytest.raises(bj.InputError, match=message):
        jax.make_jaxpr(call)()


def test_a_round_adds_whole_rows_of_those_present():
    round = bj.Round.of(bj.Problem(3, 3, 5), jnp.ones((3, 3)), [True, True, False])
    assert round.add(jnp.zeros((3, 3)), jnp.ones((3, 3))).tolist() == [[1] * 3, [1] * 3, [0] * 3]


@pytest.mark.parametrize(
    ("choice", "message"), [(0, "must return two scalars"), ((1.0, 0.0), "arm as an integer")]
)
def test_an_allocator_that_returns_the_wrong_thing_is_told_so(choice, message):
    class Wrong(bj.Allocator):
        def choose(self, view, goal):
            return choice

    with pytest.raises(bj.LearnerError, match=message):
        bj.run_tradeoff({"x": Wrong()})


def test_indices_out_of_range_make_a_run_invalid():
    valid = jax.jit(lambda order, ids: play(order=order, ids=ids).valid["wmv"])
    order, ids = jnp.array([3, 2, 1, 0]), jnp.tile(jnp.arange(5), (4, 1))
    assert valid(order, ids) and not valid(order + 1, ids) and not valid(order, ids + 1)
    assert not jax.jit(trial)(bj.GaussianArms(TWO, TWO), jnp.array([9, 8])).valid.any()


class Soft(bj.Learner):
    sharpness: float = 3.0

    def act(self, state, round, noise):
        return jax.nn.softmax(self.sharpness * round.centred.mean(0)), None


@pytest.mark.slow
@pytest.mark.parametrize("experts", [4, 9])
@pytest.mark.parametrize("differentiate", [jax.grad, jax.jacfwd])
@pytest.mark.thorough_after(2)
def test_derivatives_pass_through_the_kernels(experts, differentiate):
    problem, tasks = bj.Problem(3, experts, 25), random_tasks(25, experts, 3)
    scenario = bj.Scenario(3, experts, 25, training_samples=8, block=10, linear_oracle=True)

    def earned(sharpness):
        learners = {"soft": Soft(sharpness), "ucb": bj.MetaCMAB()}

        def one_run(key):
            played = bj.play_tasks(key, problem, learners, tasks, block=10).earned["soft"].mean()
            return played + bj.simulate_cdm(key, scenario, learners, 0.2).scaled_reward[0]

        return jax.vmap(one_run)(jax.random.split(KEY, 2)).mean()

    with bj.use_backend("reference"):
        low, high = map(jax.jit(earned), (2.9, 3.1))
    np.testing.assert_allclose(jax.jit(differentiate(earned))(3.0), (high - low) / 0.2, rtol=0.01)


def test_a_learners_own_derivative_rule_is_kept():
    @jax.custom_jvp
    def frozen(x):
        return x

    frozen.defjvp(lambda x, change: (x[0], 0 * change[0]))

    class Frozen(Soft):
        def act(self, state, round, noise):
            return Soft(frozen(self.sharpness)).act(state, round, noise)

    def earned(sharpness, kind):
        return bj.play(KEY, PROBLEM, {"x": kind(sharpness)}, stream).earned["x"].sum()

    slope = jax.jit(jax.grad(earned), static_argnums=1)
    assert slope(3.0, Frozen) == 0 != slope(3.0, Soft)


@pytest.mark.slow
@pytest.mark.parametrize("experts", [3, 100])
def test_stepping_a_learner_outside_jit_compiles_nothing_after_the_first_step(experts, caplog):
    problem = bj.Problem(2, experts, 9)
    round = bj.Round.of(problem, np.full((experts, 2), 0.6))

    def step():
        for learner in (bj.MetaCMAB(), bj.MetaMAB()) if experts == 3 else (bj.MetaCMAB(),):
            state = learner.init(problem)
            _, memo = learner.act(state, round, learner.noise(KEY, problem))
            learner.update(state, round, memo, jnp.array(0), jnp.array(1.0))

    step()
    with jax.log_compiles():
        step()
    assert "Compiling" not in caplog.text


@pytest.mark.slow
@pytest.mark.parametrize("experts", [4, 9])
def test_the_kernels_run_under_shard_map_with_its_checks_on(experts):
    problem, tasks = bj.Problem(3, experts, 25), random_tasks(25, experts, 3)
    scenario = bj.Scenario(3, experts, 25, training_samples=8, block=10)
    learners = {"mab": bj.MetaMAB(), "ucb": bj.MetaCMAB()}

    @jax.vmap
    def run(key):
        played = bj.play_tasks(key, problem, learners, tasks, block=10).earned["ucb"]
        arms, goal = bj.GaussianArms(THREE, THREE), bj.Goal()
        pulled = bj.simulate_tradeoff(key, arms, {"x": bj.UCB()}, goal, (30,)).allocation
        return played, bj.simulate_cdm(key, scenario, learners, 0.2).scaled_reward, pulled

    mesh, split = Mesh(np.array(jax.devices()[:2]), ("runs",)), PartitionSpec("runs")
    sharded = jax.jit(jax.shard_map(run, mesh=mesh, in_specs=split, out_specs=split))
    keys = jax.random.split(KEY, 4)
    for found, expected in zip(sharded(keys), jax.jit(run)(keys), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-5)


class MarksUntriedByNan(bj.Learner):
    def init(self, problem):
        return jnp.zeros((2, problem.arms))

    def act(self, state, round, noise):
        means = state[0] / state[1]
        return bj.greedy(jnp.where(jnp.isnan(means.max()), -state[1], round.centred.sum(0))), None

    def update(self, state, round, memo, arm, reward):
        return state.at[:, arm].add(jnp.stack([reward, 1.0]))


@pytest.mark.slow
@pytest.mark.parametrize("arms", [4, 12])
@pytest.mark.optimised
def test_no_compiler_option_changes_what_a_learner_means(arms):
    tasks, learners = random_tasks(20, 3, arms), {"x": MarksUntriedByNan()}
    swept = bj.run_arrays(*tasks[:2], learners, seeds=16, shuffle=False).reward_curve_mean
    plain = bj.run_arrays(*tasks[:2], learners, seeds=16, shuffle=False, backend="reference")
    np.testing.assert_allclose(swept, plain.reward_curve_mean, atol=1e-5)
    maximum = jax.jit(jnp.maximum, compiler_options=bj.compiler_options())
    assert np.isnan(maximum(jnp.array([jnp.nan, 1]), jnp.array([1, jnp.nan]))).all()
