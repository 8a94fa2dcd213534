"""Going through a world's run in blocks of steps."""

import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Int

from bandits_jax.backend import one_step, repeat
from bandits_jax.core.algorithm import require_one_setting
from bandits_jax.core.world import Step, World, stages
from bandits_jax.errors import require

Unpack = Callable[[Any], Step]


class Blocks:
    """The steps of `span`, `length` at a time. The last block repeats its last step to be full."""

    def __init__(self, world: World, state: Any, span: range, length: int) -> None:
        require_one_setting(world)
        require(length >= 1, "block", length, "at least 1")
        draw, self._unpack = stages(world)
        self.span, self.length = span, min(length, len(span))
        self._leaves, self._structure = jax.tree.flatten(jax.tree.map(jnp.asarray, state))

        @jax.jit  # so that finding its shapes costs no second trace
        def draw_block(state: Any, steps: Int[Array, " steps"]) -> tuple[list[Any], Any]:
            after, drawn = draw(state, steps)
            pairs = zip(jax.tree.leaves(after), jax.tree.leaves(state), strict=True)
            return [None if new is old else new for new, old in pairs], drawn

        self._draw = draw_block
        first = jax.tree.unflatten(self._structure, self._leaves)
        self._moving, drawn = jax.eval_shape(draw_block, first, jnp.arange(self.length))
        self.step_shapes: Step = jax.eval_shape(self._unpack, first, one_step(drawn))

    def fold(
        self, body: Callable[[Any, Int[Array, ""], Array, Any, Unpack], Any], carry: Any
    ) -> Any:
        """Apply `body(carry, steps done, the block's steps, its draws, unpack)` to each block."""

        def turn(index: Int[Array, ""], both: tuple[list[Any], Any]) -> tuple[list[Any], Any]:
            # Only the parts of the world's state that move go round the loop.
            pairs = zip(both[0], self._leaves, strict=True)
            state = jax.tree.unflatten(
                self._structure, [old if new is None else new for new, old in pairs]
            )
            done = index * self.length
            steps = jnp.minimum(self.span.start + done + jnp.arange(self.length), self.span[-1])
            moved, drawn = self._draw(state, steps)
            return moved, body(both[1], done, steps, drawn, lambda x: self._unpack(state, x))

        moving = [
            None if moves is None else x
            for x, moves in zip(self._leaves, self._moving, strict=True)
        ]
        return repeat(turn, (moving, carry), math.ceil(len(self.span) / self.length))[1]
