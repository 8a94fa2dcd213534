"""Feedback that comes late or never. The scan keeps the queue, so that learners need not."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Int, PRNGKeyArray

from bandits_jax.backend import irregular_updates, with_part
from bandits_jax.core.algorithm import Algorithm
from bandits_jax.core.draws import keys_at, subkey
from bandits_jax.errors import require


class Feedback(Algorithm):
    """When the learners are told their rewards.

    The reward of step t is told at the end of step t + `delay`, if at all. Which steps' rewards are
    lost depends on the run's key alone, so it is the same for every learner and every delay.

    Attributes:
        delay: How many further decisions are made first.
        rate: The chance that a reward is ever told; `None` means always.

    Examples:
        >>> problem, tasks = bj.Problem(2, 1, 5), bj.Tasks(jnp.ones((5, 1, 2)), jnp.ones((5, 2)))
        >>> learners, late = {"mab": bj.MetaMAB(random_expert=False)}, bj.Feedback(delay=3)
        >>> played = bj.play_tasks(jax.random.key(0), problem, learners, tasks, feedback=late)
        >>> played.states["mab"].wins.value.tolist()  # the prior's win, and two of the five
        [3.0]
    """

    delay: int = 0
    rate: float | None = None

    def __post_init__(self) -> None:
        require(self.delay >= 0, "delay", self.delay, "at least 0")

    def arrivals(
        self, key: PRNGKeyArray, steps: Int[Array, " steps"]
    ) -> Bool[Array, " steps"] | None:
        """Whether a reward is told at the end of each step; `None` if one always is."""
        decided = steps - self.delay
        if self.rate is None:
            return decided >= 0 if self.delay else None
        keys = keys_at(subkey(key, "feedback"), jnp.maximum(decided, 0))
        return (decided >= 0) & (jax.vmap(jax.random.uniform)(keys) < self.rate)

    def empty_queue(self, entry: Any) -> Any:
        """Room for entries of these shapes."""
        return jax.tree.map(lambda x: jnp.zeros((self.delay + 1, *x.shape), x.dtype), entry)

    def exchange(self, queue: Any, entry: Any, step: Int[Array, ""]) -> tuple[Any, Any]:
        """The queue with this step's entry in it, and the entry of `delay` steps ago."""
        if not self.delay:
            return queue, entry
        newest, oldest = (lax.rem(x, self.delay + 1) for x in (step, step + 1))
        queue = jax.tree.map(lambda x, new: with_part(x, new, newest), queue, entry)
        return queue, jax.tree.map(lambda x: lax.dynamic_index_in_dim(x, oldest, 0, False), queue)

    def if_told(
        self, told: Bool[Array, ""] | None, update: Callable[[Any], Any], state: Any
    ) -> Any:
        """`update(state)` if a reward is told at this step, and otherwise `state`."""
        if told is None:
            return update(state)
        with irregular_updates(self.rate is not None):
            after = update(state)
        return jax.tree.map(lambda new, old: jnp.where(told, new, old), after, state)


AT_ONCE = Feedback()
