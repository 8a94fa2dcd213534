"""An algorithm's classes, versions and hyperparameters, as saved results record them."""

import dataclasses
import hashlib
import re
from collections.abc import Iterator, Mapping
from typing import Any

import jax
import numpy as np
import optax

from bandits_jax.core.algorithm import Algorithm, is_built_in
from bandits_jax.results.identity import VERSION
from bandits_jax.sweeps.behaviour import version_of

LONGEST_LISTED = 256


def describe(key: str, value: Any) -> Iterator[tuple[str, Any]]:
    """Dotted keys and plain values that identify an algorithm in saved results."""
    if isinstance(value, Algorithm):
        yield f"{key}._target_", type(value).__name__
        yield f"{key}.{VERSION}", version_of(value)
        for name, inner in _fields(value).items():
            yield from describe(f"{key}.{name}", inner)
    else:
        yield key, _plain(value)


def describe_world(world: Algorithm) -> dict[str, Any]:
    """As `describe`, with a digest in place of each large array of data."""

    def shortened(leaf: Any) -> Any:
        if np.size(leaf) <= LONGEST_LISTED or is_key(leaf):
            return leaf
        array = np.asarray(leaf)
        return f"{list(array.shape)} sha256:{hashlib.sha256(array.tobytes()).hexdigest()[:12]}"

    return dict(describe("world", jax.tree.map(shortened, world)))


def runs_users_code(value: Any) -> bool:
    """Whether an algorithm computes anything that `describe` does not pin down."""
    if isinstance(value, Algorithm):
        return not is_built_in(type(value)) or any(map(runs_users_code, _fields(value).values()))
    return callable(value) and getattr(optax, getattr(value, "__name__", ""), None) is not value


def is_key(value: Any) -> bool:
    """Random keys are the one kind of array that NumPy cannot read."""
    return isinstance(value, jax.Array) and jax.dtypes.issubdtype(value.dtype, jax.dtypes.prng_key)


def without_addresses(text: str) -> str:
    return re.sub(r" at 0x[0-9a-fA-F]+", "", text)


def _fields(algorithm: Any) -> dict[str, Any]:
    return {field.name: getattr(algorithm, field.name) for field in dataclasses.fields(algorithm)}


def _plain(value: Any) -> Any:
    """`value` as JSON can hold it, and the same in every process."""
    if isinstance(value, Algorithm):
        return dict(describe("", value))
    if isinstance(value, Mapping):
        return {str(key): _plain(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple | range):
        return [_plain(inner) for inner in value]
    if isinstance(value, set | frozenset):
        return sorted(map(str, value))
    if callable(value):
        function = getattr(value, "func", value)
        name = getattr(function, "__qualname__", type(function).__name__)
        return name + without_addresses(str(getattr(value, "keywords", None) or ""))
    if is_key(value):
        return jax.random.key_data(value).tolist()
    if hasattr(value, "tolist"):
        return _plain(value.tolist())
    if value != value:  # NaN would differ from its saved self
        return "nan"
    simple = value is None or isinstance(value, int | float | str)
    return value if simple else without_addresses(repr(value))
