"""The annotated shapes, checked while the kernels are traced.

The hook must be there before the package's modules load, so this file runs as its own process.
"""

import dataclasses
import functools
import subprocess
import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import jaxtyping
import pytest
from beartype import BeartypeConf, FrozenDict, beartype
from hydra.utils import instantiate

import bandits_jax as bj
from bandits_jax import catalog

PACKAGES = ("core", "learners", "worlds", "allocation", "simulation", "backend.operations")
# All unequal, and unlike the 2 coordinates, because equal sizes hide swapped axes.
ARMS, ROWS, EXPERTS, BLOCK, STEPS = 3, 4, 5, 7, 17
SIZES = {"arms": ARMS, "experts": EXPERTS, "steps": STEPS}
# As in the fields of learners and worlds, a `float` may be traced. It must still be one number.
TRACED_FLOATS = BeartypeConf(
    hint_overrides=FrozenDict({float: float | int | jaxtyping.Float[jax.Array, ""]})
)
PERLIN_OPTIONS = [
    {"advice": "probability", "polarized": True, "confidence": "self_reported"},
    {"expert_model": "oracle", "expert_distances": [0.0, 0.2, 0.4, 0.6, 1.0], "show_context": True},
    {"expert_model": "kernel_ucb", "confidence": "self_reported"},
    {"expert_model": "kernel_ucb", "confidence": "self_reported", "formulation": "disjoint"},
]


@pytest.mark.slow
def test_annotated_shapes_hold():
    # -B, or the hook would leave its own bytecode beside every module that loads under it.
    command = [sys.executable, "-B", "-m", "tests.test_shapes"]
    done = subprocess.run(command, cwd=Path(__file__).parent.parent, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def checked(function):
    """All but constructors: under JAX's transformations, pytrees hold batches and placeholders."""
    if function.__name__ == "__init__":
        return function
    return beartype(function, conf=TRACED_FLOATS)


def trace(function, *arguments, **options):
    """With a key first, and the fields of learners and worlds traced, as in a sweep."""
    return jax.eval_shape(functools.partial(function, **options), jax.random.key(0), *arguments)


def built_ins(experiment):
    configs = catalog.learner_configs(experiment)
    return {name: instantiate(config, _convert_="all") for name, config in configs.items()}


def table(rows=EXPERTS, experts=EXPERTS, **parts):
    arrays = jnp.zeros((STEPS, rows, ARMS)), jnp.zeros((STEPS, ARMS))
    tasks = bj.Tasks(*arrays, context=jnp.zeros((STEPS, 2)), **parts)
    problem = dataclasses.replace(bj.TaskTable(tasks).problem, experts=experts)
    return bj.TaskTable(tasks, constants=problem)


def trace_learners():
    from bandits_jax.simulation.replay import TableWithBaselines, simulate_replay

    learners, at_once = built_ins("cdm"), bj.Conditions(block=BLOCK, bin_width=3)
    late = bj.Conditions(block=BLOCK, feedback=bj.Feedback(delay=5, rate=0.5))
    parts = {
        "present": jnp.ones((STEPS, ROWS), bool),
        "confidence": jnp.zeros((STEPS, ROWS, ARMS)),
        "ids": jnp.zeros((STEPS, ROWS), int),
    }
    trace(bj.simulate_world, table(), learners, late)
    replayed = TableWithBaselines(**vars(table(ROWS, **parts)), baselines=jnp.zeros((2, STEPS)))
    trace(simulate_replay, replayed, learners, at_once)

    class Forgetful(bj.MetaCMAB):
        regression = bj.ForgettingRidge(1.0, 0.1)

    wide = table(ROWS, experts=101, **parts)  # so many that the regression defers its updates
    trace(bj.play_tasks, wide.problem, {"wide": bj.MetaCMAB(), "fading": Forgetful()}, wide.tasks)


def trace_helpers(key):
    """What users' own worlds and learners call, and the built-in ones do not."""
    perlin = bj.Perlin(**SIZES, training_samples=8, confidence="self_reported", show_context=True)
    block = perlin.rounds(perlin.init(key), jnp.arange(BLOCK))[1]
    advice, per_row = block.round.advice, jnp.ones((BLOCK, EXPERTS))
    block.with_advice(1 - advice)
    parts = per_row > 0, per_row, per_row.astype(int), block.round.context, jnp.arange(BLOCK)
    round = jax.tree.map(lambda x: x[0], bj.Round.of(perlin.problem, advice, *parts))
    round.by_expert(round.centred)
    round.add(jnp.zeros(EXPERTS), 1.0)
    bj.step_draws(key, bj.LinTS(), perlin.problem, step=0)
    bj.draw_arm(key, jnp.ones(ARMS) / ARMS)
    bj.advise(bj.fit_expert(key, bj.sample_bandit(key, ARMS), 8), block.round.context)


def trace_worlds():
    vote, plain = {"vote": bj.WMV()}, bj.Conditions(block=BLOCK)
    for name in catalog.choices("world"):
        world = instantiate(catalog.world_config(name), **SIZES, _convert_="all")
        trace(bj.simulate_world, world, vote, plain)
    small = SIZES | {"grid": 6, "training_samples": 8}
    for options in PERLIN_OPTIONS:
        trace(bj.simulate_world, bj.Perlin(**small, **options), vote, plain)
    hindsight = {"confidence": "hindsight", "kept_experts": ROWS, "linear_oracle": True}
    scenario = bj.Scenario(**small, **hindsight, formulation="disjoint", block=BLOCK)
    learners = {"exp4p": bj.Exp4P(), "mab": bj.MetaMAB()}
    trace(jax.vmap(bj.simulate_cdm, (None, None, None, 0)), scenario, learners, jnp.zeros(9))


def trace_tradeoff():
    from bandits_jax.allocation.arms import ResampledArms

    ones, places = jnp.ones(ARMS), jnp.arange(ARMS)
    gaussian, one = bj.GaussianArms(ones, ones), {"one": bj.ForcingBalance()}
    trace(bj.simulate_tradeoff, gaussian, built_ins("tradeoff"), bj.Goal(), stops=(BLOCK, STEPS))
    resampled = ResampledArms(ones, ones, ones, jnp.zeros(11), places, places)
    for arms in (bj.BernoulliArms(ones), resampled):
        trace(bj.simulate_tradeoff, arms, one, bj.Goal(warm=True), jnp.array([BLOCK, STEPS]))
    jax.eval_shape(jax.jacobian(bj.optimal_allocation), ones, ones, 0.5)
    jax.eval_shape(bj.objective, ones, ones, ones, 0.5)
    jax.eval_shape(bj.concavity, ones, 0.5)
    jax.eval_shape(bj.smoothness, ones, 0.5, 0.1)


def trace_wrong_shapes():
    from bandits_jax.backend import matvec

    # Both would broadcast without a word.
    with pytest.raises(jaxtyping.TypeCheckError, match="matvec"):
        jax.eval_shape(matvec, jnp.ones((EXPERTS, ARMS)), jnp.ones(1))
    problem, learner = bj.Problem(**SIZES), bj.Exp4P()
    arguments = learner.init(problem), bj.Round.blank(problem), jnp.ones(ARMS), jnp.array(0)
    with pytest.raises(jaxtyping.TypeCheckError, match="reward"):
        jax.eval_shape(learner.update, *arguments, jnp.ones(ARMS))


if __name__ == "__main__":
    packages = [f"bandits_jax.{name}" for name in PACKAGES]
    assert not set(packages) & set(sys.modules), "loaded too early to be checked"
    jaxtyping.install_import_hook(packages, "__main__.checked")
    trace_wrong_shapes()
    trace_learners()
    trace(trace_helpers)
    trace_worlds()
    trace_tradeoff()
