"""Fixed short runs that show what a user's learner, allocator or world computes.

Saved results hold their outcomes, so a change to them makes every user's learner look edited.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from bandits_jax.allocation.protocol import Allocator, Goal, View, choice_of
from bandits_jax.core.algorithm import is_built_in
from bandits_jax.core.protocol import Learner, Problem, Round
from bandits_jax.core.world import World

Probe = Callable[[Any], Float[Array, " figures"]]
STEPS = 32
VIEWS = 256
STRIDE = 97


def learner_probe(problem: Problem, confidence: bool = False, absences: bool = False) -> Probe:
    """A run on rounds of the form that the job's own have."""
    rows, arms, shape = problem.rows, problem.arms, problem.context_shape

    def probe(learner: Learner) -> Float[Array, " figures"]:
        pool = _draws(rows * arms + 4 * STEPS * STRIDE)

        def step(state: Any, index: Int[Array, ""]) -> tuple[Any, Array]:
            advice, trust, chances, (pick, reward) = (
                jax.lax.dynamic_slice_in_dim(pool, (4 * index + i) * STRIDE, size)
                for i, size in enumerate((rows * arms, rows * arms, rows, 2))
            )
            trust = trust.reshape(rows, arms)[:, : arms if problem.confidence_varies else 1]
            round = Round.of(
                problem,
                advice.reshape(rows, arms),
                chances < 0.8 if absences else None,
                trust if confidence or problem.confidence_varies else None,
                None if problem.slots is None else (index + jnp.arange(rows)) % problem.experts,
                None if shape is None else jnp.resize(advice[::-1], shape),
                index * max(problem.steps // STEPS, 1),
            )
            noise = learner.noise(jax.random.fold_in(jax.random.key(0), index), problem)
            probabilities, memo = learner.act(state, round, noise)
            arm = (jnp.cumsum(probabilities)[:-1] <= pick).sum()
            state = learner.update(state, round, memo, arm, reward)
            weights = learner.expert_weights(state, problem)
            choice = (probabilities * pool[:arms]).sum()
            return state, jnp.stack([choice, _size(memo), _size(state), _size(weights)])

        return jax.lax.scan(step, learner.init(problem), jnp.arange(STEPS))[1].ravel()

    return probe


def allocator_probe(arms: int, goal: Goal) -> Probe:
    """The choices made in many unrelated states."""

    def probe(allocator: Allocator) -> Float[Array, " figures"]:
        def choice(draws: Float[Array, "4 arms"]) -> Array:
            # From a few pulls of each arm to thousands.
            pulls = jnp.floor(2 + draws[0] * 10 ** (1 + 3 * draws[3, 0]))
            view = View(
                pulls.sum() + 1, pulls, draws[1], draws[2], jnp.zeros(()), draws[3, 1], draws[1]
            )
            aim = Goal(0.9 * draws[3, -1], jnp.array(goal.eta), jnp.array(0.0), goal.warm)  # type: ignore[arg-type]
            return jnp.asarray(choice_of(allocator, view, aim)[0], float)

        chosen = jax.vmap(choice)(_draws(VIEWS * 4 * arms).reshape(VIEWS, 4, arms))
        return jnp.sin(chosen).reshape(STEPS, -1).sum(1)

    return probe


def world_probe(world: World) -> Float[Array, " figures"]:
    """Steps from all over one run, and the problem's constants."""
    problem, state = world.problem, world.init(jax.random.key(0))
    steps = jnp.asarray(np.linspace(0, problem.steps - 1, STEPS).astype(int))
    block = jax.tree.leaves(world.rounds(state, steps)[1])
    constants = [jnp.array([problem.neutral_advice, problem.reward_centre])]
    by_step = sum((x.reshape(STEPS, -1) * _draws(x[0].size)[None]).mean(1) for x in block)
    return jnp.concatenate([*constants, by_step, _size(world.expert_records(state))[None]])


def _draws(count: int) -> Float[Array, " count"]:
    """From the one generator whose stream NumPy promises never to change."""
    return jnp.asarray(np.random.RandomState(0).random_sample(count), float)


def _size(tree: Any) -> Float[Array, ""]:
    """One number for the user's own arrays; the layout of this package's may change."""
    total = jnp.zeros(())
    for leaf in jax.tree.leaves(tree, is_leaf=lambda node: is_built_in(type(node))):
        if isinstance(leaf, jax.Array) and jnp.issubdtype(leaf.dtype, jnp.number) and leaf.size:
            total += jnp.log1p(jnp.nan_to_num(jnp.abs(leaf).astype(float), posinf=0)).mean()
    return total
