"""An operand of the step loop under some vmaps, left in the order in which it was made."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Int

from bandits_jax.backend.forms import Leaves


class Batched(NamedTuple):
    array: Any
    order: tuple[int, ...]
    """Its axes: one for each vmap, of size 1 if shared; that of any steps; then its own."""

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.array.shape[axis] for axis in self.order)

    @property
    def ordered(self) -> Array:
        return self.array.transpose(self.order)

    def row(self, maps: int, index: Int[Array, ""]) -> "Batched":
        """One step, which is sliced where it lies."""
        along = self.order[maps]
        rest = tuple(axis - (axis > along) for axis in self.order if axis != along)
        return Batched(lax.dynamic_index_in_dim(self.array, index, along, False), rest)

    def mapped(self, at: int | None) -> "Batched":
        """Under one more vmap, along the array's axis `at`, which `order` does not count yet."""
        if at is None:
            return Batched(jnp.expand_dims(self.array, 0), self.order).mapped(0)
        return Batched(self.array, (at, *(axis + (axis >= at) for axis in self.order)))


def over_runs(one_run: Callable[..., Leaves], maps: int, arrays: Sequence[Array]) -> Leaves:
    """Map over the `maps` leading axes. An array is shared along those where its size is 1."""
    if maps == 0:
        return one_run(*arrays)
    axes = [0 if len(x) > 1 else None for x in arrays]
    inner = [x if len(x) > 1 else x[0] for x in arrays]
    size = max(map(len, arrays))
    return jax.vmap(lambda x: over_runs(one_run, maps - 1, x), (axes,), axis_size=size)(inner)


def cut_to(arrays: Sequence[Array], shapes: Sequence[tuple[int, ...]]) -> Leaves:
    """Drop the copies along axes where a result is shared."""
    return [lax.slice(x, [0] * x.ndim, shape) for x, shape in zip(arrays, shapes, strict=True)]
