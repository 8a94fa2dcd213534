"""Running sums that keep their digits over millions of steps in float32."""

from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float

LONG_RUN = 100_000
"""Over more steps than this, a plain sum rounds away a noticeable part of each small term."""


class Total(NamedTuple):
    """Kahan's sum, or a plain one if `lost` is None."""

    value: Float[Array, "..."]
    lost: Float[Array, "..."] | None

    @classmethod
    def of(cls, start: Float[Array, "..."], steps: int | None = None) -> "Total":
        """A sum from `start`, which will have `steps` terms, or any number."""
        return cls(start, jnp.zeros_like(start) if steps is None or steps > LONG_RUN else None)

    def plus(self, amount: ArrayLike) -> "Total":
        return self.through(lambda x: x + amount)

    def through(self, add: Callable[[Array], Array]) -> "Total":
        """After `add`, which adds something to its argument."""
        if self.lost is None:
            return Total(add(self.value), None)
        owed = add(self.lost)
        value = self.value + owed
        return Total(value, owed - (value - self.value))
