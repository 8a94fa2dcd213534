"""Playing learners on advice and rewards that are given as arrays."""

import dataclasses
from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from bandits_jax.core.advance import Learners
from bandits_jax.core.algorithm import stack_rows
from bandits_jax.core.bins import bin_sizes
from bandits_jax.core.draws import subkey
from bandits_jax.core.feedback import AT_ONCE, Feedback
from bandits_jax.core.play import BLOCK, Played, final_weights, play_world
from bandits_jax.core.protocol import Problem
from bandits_jax.errors import require_shape
from bandits_jax.simulation.conditions import Conditions
from bandits_jax.worlds.task_table import Tasks, TaskTable


class TableWithBaselines(TaskTable):
    baselines: Float[Array, "baselines tasks"] = dataclasses.field(kw_only=True)
    """What each of some fixed rules earns on each task."""


class Replay(NamedTuple):
    """Rows are the learners sorted by label, then the table's baselines."""

    task_reward: Float[Array, "rows tasks"]
    curve: Float[Array, "rows bins"]
    binned_regret: Float[Array, "rows bins"]
    expert_weight: Float[Array, "rows experts"]
    valid: Bool[Array, " learners"]
    by_label: dict[str, Float[Array, "*variants tasks"]]
    """The learners' rows of `task_reward`."""


def play_tasks(
    key: PRNGKeyArray,
    problem: Problem,
    learners: Learners,
    tasks: Tasks,
    order: Int[Array, " steps"] | None = None,
    block: int = BLOCK,
    feedback: Feedback = AT_ONCE,
) -> Played:
    """Play one run on arrays of advice and rewards.

    Args:
        key: The key of the learners' draws.
        problem: The constants of the run.
        learners: Learners by their labels.
        tasks: As many as `problem.steps`, or any number with `order`.
        order: The task to play at each step; by default all, as they stand.
        block: The steps read at once, which sets only speed and memory.
        feedback: When rewards are told.

    Returns:
        What `play` returns; `earned` has each step's expected reward.

    Examples:
        >>> rewards = jnp.array([[1.0, 0.0], [0.25, 0.5]])
        >>> problem, tasks = bj.Problem(2, 1, 2), bj.Tasks(rewards[:, None], rewards)
        >>> played = bj.play_tasks(jax.random.key(0), problem, {"vote": bj.WMV()}, tasks)
        >>> played.earned["vote"].tolist()
        [1.0, 0.5]
    """
    arrays = Tasks._make(x if x is None else jnp.asarray(x) for x in tasks)
    world = TaskTable(arrays, shuffle=False, constants=problem)
    order = world.init(key) if order is None else jnp.asarray(order)
    require_shape("order", order, problem.steps)
    return play_world(key, world, order, learners, block=block, feedback=feedback)


def simulate_replay(
    key: PRNGKeyArray, world: TableWithBaselines, learners: Learners, conditions: Conditions
) -> Replay:
    """Play every task once, and measure the learners task by task."""
    order, feedback = world.init(key), conditions.feedback
    played = play_world(
        subkey(key, "play"), world, order, learners, feedback=feedback, block=conditions.block
    )
    problem, labels, bin_width = world.problem, sorted(learners), conditions.bin_width
    by_label = {name: jnp.zeros_like(x).at[..., order].set(x) for name, x in played.earned.items()}
    earned = jnp.concatenate([stack_rows(played.earned, labels, ndim=1), world.baselines[:, order]])
    weights = final_weights(learners, played.states, problem)
    sizes = bin_sizes(problem.steps, bin_width)

    def binned(per_step: Float[Array, "rows steps"]) -> Float[Array, "rows bins"]:
        padded = jnp.pad(per_step, ((0, 0), (0, len(sizes) * bin_width - problem.steps)))
        return padded.reshape(len(per_step), -1, bin_width).sum(2)

    return Replay(
        jnp.concatenate([stack_rows(by_label, labels, ndim=1), world.baselines]),
        binned(earned) / sizes[None],
        binned(world.tasks.rewards.max(1)[order][None] - earned),
        jnp.pad(weights, ((0, len(world.baselines)), (0, 0)), constant_values=jnp.nan),
        stack_rows(played.valid, labels, ndim=0),
        by_label,
    )
