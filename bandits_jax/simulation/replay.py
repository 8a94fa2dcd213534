"""Playing learners on advice and rewards that are given as arrays."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from bandits_jax.core.algorithm import stack_rows
from bandits_jax.core.draws import subkey
from bandits_jax.core.play import Learners, Played, Step, bin_sizes, final_weights, play
from bandits_jax.core.protocol import Problem, Round
from bandits_jax.errors import require_shape


class Tasks(NamedTuple):
    """Advice and rewards in [0, 1]. With `ids`, a task lists only the experts who answered it."""

    advice: Float[Array, "tasks rows arms"]
    rewards: Float[Array, "tasks arms"]
    present: Bool[Array, "tasks rows"] | None = None
    confidence: Float[Array, "tasks rows *arms"] | None = None
    ids: Int[Array, "tasks rows"] | None = None


class Replay(NamedTuple):
    """Rows are the learners sorted by label, then the best constant arm."""

    task_reward: Float[Array, "rows tasks"]
    curve: Float[Array, "rows bins"]
    expert_weight: Float[Array, "rows experts"]
    valid: Bool[Array, " learners"]


def play_tasks(
    key: PRNGKeyArray,
    problem: Problem,
    learners: Learners,
    tasks: Tasks,
    order: Int[Array, " steps"] | None = None,
    block: int = 100,
) -> Played:
    """Play the tasks as they stand, or in `order`; `.earned` has each step's expected reward."""
    tasks = Tasks._make(x if x is None else jnp.asarray(x) for x in tasks)
    count = problem.steps if order is None else len(tasks.advice)
    for name, array in tasks._asdict().items():
        if array is not None:
            require_shape(f"tasks.{name}", array, count, *array.shape[1:])
    if order is not None:
        require_shape("order", order := jnp.asarray(order), problem.steps)

    def step(task: Int[Array, ""]) -> Step:
        advice, rewards, present, confidence, ids = jax.tree.map(lambda x: x[task], tasks)
        round = Round.of(problem, advice, present, confidence, ids)
        # JAX would clamp an index that is out of range, so such a step makes the run invalid.
        exists = (task >= 0) & (task < count)
        if ids is not None:
            exists &= (~round.present | ((ids >= 0) & (ids < problem.experts))).all()
        return Step(round, rewards.astype(float), jnp.where(exists, rewards.astype(float), jnp.nan))

    def stream(steps: Int[Array, " steps"]) -> Step:
        return jax.vmap(step)(steps if order is None else order[steps])

    return play(key, problem, learners, stream, block=block)


def simulate_replay(
    key: PRNGKeyArray,
    problem: Problem,
    learners: Learners,
    tasks: Tasks,
    shuffle: bool = True,
    bin_width: int = 1,
    block: int = 100,
) -> Replay:
    """Play every task once, in a random order unless `shuffle` is off."""
    order = jnp.arange(problem.steps)
    if shuffle:
        order = jax.random.permutation(subkey(key, "order"), order)
    played = play_tasks(subkey(key, "play"), problem, learners, tasks, order, block)
    earned = stack_rows(played.earned, sorted(learners), ndim=1)
    constant = tasks.rewards[:, tasks.rewards.sum(0).argmax()]
    earned = jnp.concatenate([earned, constant[order][None]])
    weights = final_weights(learners, played.states, problem)
    sizes = bin_sizes(problem.steps, bin_width)
    padded = jnp.pad(earned, ((0, 0), (0, len(sizes) * bin_width - problem.steps)))
    return Replay(
        jnp.zeros_like(earned).at[:, order].set(earned),
        padded.reshape(len(earned), -1, bin_width).sum(2) / sizes[None],
        jnp.pad(weights, ((0, 1), (0, 0)), constant_values=jnp.nan),
        stack_rows(played.valid, sorted(learners), ndim=0),
    )
