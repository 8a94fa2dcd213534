"""A square grid of regions over the first two coordinates of a context."""

import dataclasses
import math

import jax.numpy as jnp
from jaxtyping import Array, Float, Int


@dataclasses.dataclass(frozen=True)
class Regions:
    count: int
    rotation: float = 0.0
    """Turns the grid about the unit square's centre, wrapping around."""

    def index(self, context: Float[Array, "..."]) -> Int[Array, ""]:
        side, (x, y) = math.isqrt(self.count), jnp.resize(context, (2,)) - 0.5
        cos, sin = math.cos(self.rotation), math.sin(self.rotation)
        across, up = (
            jnp.floor((turned + 0.5) * side).astype(int) % side
            for turned in (cos * x - sin * y, sin * x + cos * y)
        )
        return across * side + up
