"""Recorded advice and rewards, as a world."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from bandits_jax.core.draws import subkey
from bandits_jax.core.protocol import Problem, Round
from bandits_jax.core.world import Step, World
from bandits_jax.errors import require_shape


class Tasks(NamedTuple):
    """Advice and rewards from 0 to 1, a task to each step.

    Attributes:
        advice: [tasks, rows, arms].
        rewards: [tasks, arms].
        present: [tasks, rows]: who answered; `None` means everyone.
        confidence: [tasks, rows] or [tasks, rows, arms], or `None`.
        ids: [tasks, rows]: the expert in each row, so that a task lists only those who answered.
        context: [tasks, ...], or `None`.

    Examples:
        >>> tasks = bj.Tasks(advice=jnp.full((200, 5, 3), 0.5), rewards=jnp.zeros((200, 3)))
        >>> bj.TaskTable(tasks).problem.experts
        5
    """

    advice: Float[Array, "tasks rows arms"]
    rewards: Float[Array, "tasks arms"]
    present: Bool[Array, "tasks rows"] | None = None
    confidence: Float[Array, "tasks rows *arms"] | None = None
    ids: Int[Array, "tasks rows"] | None = None
    context: Float[Array, "tasks ..."] | None = None


class TaskTable(World):
    """Every task of a table, once. Its state is the order in which they are played.

    Attributes:
        tasks: The advice and rewards, which also give the sizes.
        shuffle: Whether each run has its own random order.
        constants: The problem. By default each row is an expert, and the neutral advice and the
            reward centre are 1/K.

    Examples:
        >>> world = bj.TaskTable(bj.Tasks(jnp.ones((3, 1, 2)), jnp.ones((3, 2))), shuffle=False)
        >>> world.init(jax.random.key(0)).tolist()
        [0, 1, 2]
    """

    tasks: Tasks
    shuffle: bool = True
    constants: Problem | None = None

    @property
    def problem(self) -> Problem:
        return self.constants or problem_of(self.tasks)

    def init(self, key: PRNGKeyArray) -> Int[Array, " steps"]:
        order = jnp.arange(self.problem.steps)
        require_shape("tasks.advice", self.tasks.advice, len(order), *self.tasks.advice.shape[1:])
        return jax.random.permutation(subkey(key, "order"), order) if self.shuffle else order

    def rounds(
        self, state: Int[Array, " order"], steps: Int[Array, " steps"]
    ) -> tuple[Int[Array, " order"], Step]:
        count = len(self.tasks.advice)
        for name, array in self.tasks._asdict().items():
            if array is not None:
                require_shape(f"tasks.{name}", array, count, *array.shape[1:])
        return state, jax.vmap(self._step)(state[steps])

    def _step(self, task: Int[Array, ""]) -> Step:
        own = jax.tree.map(lambda x: jnp.asarray(x)[task], self.tasks)
        problem, rewards = self.problem, own.rewards.astype(float)
        round = Round.of(problem, own.advice, own.present, own.confidence, own.ids, own.context)
        # JAX would clamp an index that is out of range, so such a step makes the run invalid.
        exists = (task >= 0) & (task < len(self.tasks.advice))
        if own.ids is not None:
            exists &= (~round.present | ((own.ids >= 0) & (own.ids < problem.experts))).all()
        return Step(round, rewards, jnp.where(exists, rewards, jnp.nan))


def problem_of(tasks: Tasks, experts: int | None = None) -> Problem:
    """`experts` counts them all, where the tasks name theirs by `ids`."""
    steps, rows, arms = tasks.advice.shape
    return Problem(
        arms,
        experts or rows,
        steps,
        neutral_advice=1 / arms,
        reward_centre=1 / arms,
        confidence_varies=tasks.confidence is not None,
        slots=None if tasks.ids is None else rows,
        context_shape=None if tasks.context is None else tasks.context.shape[1:],
    )
