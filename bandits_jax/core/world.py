"""What a world must provide."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

from jaxtyping import Array, ArrayLike, Float, Int, PRNGKeyArray

from bandits_jax.backend import over_steps
from bandits_jax.core.algorithm import Algorithm
from bandits_jax.core.protocol import Problem, Round
from bandits_jax.core.sizes import Sizes


class Step(NamedTuple):
    """All that happens at one step. A block stacks several along a first axis.

    Attributes:
        round: What the learners see.
        rewards: What each arm would pay, from 0 to 1. A learner is told only its own arm's.
        values: The expected rewards, by which choices are scored.

    Examples:
        >>> round = bj.Round.of(bj.Problem(arms=2, experts=1, steps=10), [[0.75, 0.5]])
        >>> step = bj.Step(round, rewards=jnp.array([1.0, 0.0]), values=jnp.array([0.8, 0.4]))
        >>> step.with_advice(1 - round.advice).round.advice.tolist()
        [[0.25, 0.5]]
    """

    round: Round
    rewards: Float[Array, "*steps arms"]
    values: Float[Array, "*steps arms"]

    def with_advice(self, advice: Float[ArrayLike, "*steps rows arms"]) -> "Step":
        """This step or block with other advice. Absent experts stay neutral."""
        old = self.round
        parts = old.mask, old.confidence, old.ids, old.context, old.step
        return self._replace(round=Round.of(old.problem, advice, *parts))


class World(Sizes, Algorithm):
    """Where the advice and the rewards come from, written for one run. Only `rounds` is required.

    A subclass is a frozen dataclass and a pytree, as a `Learner` is. In a sweep, a list in a
    `float` field is an axis of the results, whose values all run in one program on the same draws.

    Attributes:
        arms: K, the number of arms.
        experts: N, the number of experts.
        steps: T, the length of a run.

    Examples:
        >>> class Honest(bj.World):
        ...     def rounds(self, key, steps):
        ...         draw = lambda key: jax.random.uniform(key, (self.arms,))
        ...         values = jax.vmap(draw)(bj.keys_at(key, steps))
        ...         advice = jnp.repeat(values[:, None], self.experts, axis=1)
        ...         return key, bj.Step(bj.Round.of(self.problem, advice), values, values)
        >>> bj.check_world(Honest(arms=3))
    """

    @property
    def problem(self) -> Problem:
        """The sizes and constants of every round."""
        return Problem(self.arms, self.experts, self.steps)

    def init(self, key: PRNGKeyArray) -> Any:
        """The state before the first round: any pytree of arrays and keys. By default, the key."""
        return key

    def rounds(self, state: Any, steps: Int[Array, " steps"]) -> tuple[Any, Step]:
        """The state after these consecutive steps, and their block.

        A step's draws must not depend on the block that holds it. The last block of a run may be
        filled up by repeating its last step.
        """
        raise NotImplementedError(f"{type(self).__name__} defines no rounds(state, steps)")

    def expert_records(self, state: Any) -> dict[str, Float[Array, " experts"]]:
        """Figures on each expert to keep in the results, by name, from the first state."""
        return {}


class StagedWorld(World):
    """A world whose blocks stay compact until each step is played, which moves less memory."""

    def draw(self, state: Any, steps: Int[Array, " steps"]) -> tuple[Any, Any]:
        """The next state, and what these steps are made from."""
        raise NotImplementedError

    def unpack(self, state: Any, drawn: Any) -> Step:
        """One step, from its part of what `draw` made of `state`."""
        raise NotImplementedError

    def rounds(self, state: Any, steps: Int[Array, " steps"]) -> tuple[Any, Step]:
        after, drawn = self.draw(state, steps)
        return after, over_steps(functools.partial(self.unpack, state), drawn)


def stages(world: World) -> tuple[Callable[[Any, Array], Any], Callable[[Any, Any], Step]]:
    """How to draw a block and unpack one step. A subclass's own `rounds` is never bypassed."""
    if isinstance(world, StagedWorld) and type(world).rounds is StagedWorld.rounds:
        return world.draw, world.unpack
    return world.rounds, lambda _, step: step


class Stream(World):
    """A function from step numbers to their block, as a world."""

    constants: Problem
    function: Callable[[Array], Step] = dataclasses.field(metadata={"static": True})

    @property
    def problem(self) -> Problem:
        return self.constants

    def rounds(self, state: Any, steps: Int[Array, " steps"]) -> tuple[Any, Step]:
        return state, self.function(steps)
