"""A pytree's arrays by their paths, and as bytes."""

import math
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from bandits_jax.sweeps.description import is_key


class Part(NamedTuple):
    path: str
    dtype: str
    shape: tuple[int, ...]


def by_path(tree: Any) -> dict[str, jax.Array]:
    """Random keys become their bits."""
    return {
        jax.tree_util.keystr(path): jax.random.key_data(x) if is_key(x) else jnp.asarray(x)
        for path, x in jax.tree.leaves_with_path(tree)
    }


def with_arrays(tree: Any, arrays: Mapping[str, Any]) -> Any:
    """`tree`, with those of its leaves replaced that `arrays` has."""

    def chosen(path: Any, own: Any) -> Any:
        if (given := arrays.get(jax.tree_util.keystr(path))) is None:
            return own
        if is_key(own):
            return jax.random.wrap_key_data(given, impl=jax.random.key_impl(own))
        return jnp.asarray(given, jnp.asarray(own).dtype)

    return jax.tree.map_with_path(chosen, tree)


def parts_of(arrays: Mapping[str, Any]) -> tuple[Part, ...]:
    return tuple(Part(path, str(x.dtype), tuple(x.shape)) for path, x in sorted(arrays.items()))


def packed(arrays: Mapping[str, Any]) -> bytes:
    return b"".join(np.asarray(arrays[path]).tobytes() for path in sorted(arrays))


def unpacked(parts: Iterable[Part], data: bytes) -> dict[str, np.ndarray]:
    arrays, start = {}, 0
    for part in parts:
        flat = np.frombuffer(data, jnp.dtype(part.dtype), math.prod(part.shape), start)
        arrays[part.path], start = flat.reshape(part.shape), start + flat.nbytes
    return arrays
