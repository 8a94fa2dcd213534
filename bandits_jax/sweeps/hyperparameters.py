"""Walking an algorithm's fields: expanding lists of values, checking them, recording them."""

import contextlib
import dataclasses
import hashlib
import inspect
import itertools
import math
import numbers
from collections.abc import Iterator
from typing import Any

import numpy as np

from bandits_jax.errors import require
from bandits_jax.kernels.algorithm import Algorithm

SCALARS: dict[str, Any] = {"float": numbers.Real, "int": numbers.Integral, "bool": bool, "str": str}
Choice = tuple[dict[str, Any], Any]
"""The values picked from lists, by their dotted names, and what they make."""


def expand(algorithm: Any) -> list[Choice]:
    """Every combination of the scalar fields that hold a list."""
    choices: dict[str, list[Choice]] = {}
    for name, kind, value in _fields(algorithm):
        if isinstance(value, Algorithm):
            choices[name] = [
                ({f"{name}.{key}": x for key, x in picked.items()}, variant)
                for picked, variant in expand(value)
            ]
        elif kind in SCALARS and isinstance(value, list):
            require(len(value) > 0, name, value, "at least one value")
            choices[name] = [({name: x}, x) for x in value]
    variants = []
    for combination in itertools.product(*choices.values()):
        picked = {key: x for values, _ in combination for key, x in values.items()}
        changes = {name: made for name, (_, made) in zip(choices, combination, strict=True)}
        variants.append((picked, dataclasses.replace(algorithm, **changes)))
    return variants


def check_kinds(algorithm: Algorithm, prefix: str = "") -> None:
    for name, kind, value in _fields(algorithm):
        if isinstance(value, Algorithm):
            check_kinds(value, f"{prefix}{name}.")
        elif kind in SCALARS:
            require(isinstance(value, SCALARS[kind]), prefix + name, value, f"of type {kind}")
            require(kind != "float" or math.isfinite(value), prefix + name, value, "finite")


def describe(key: str, value: Any) -> Iterator[tuple[str, Any]]:
    """Dotted keys and plain values that identify an algorithm in saved results."""
    if isinstance(value, Algorithm):
        yield f"{key}._target_", type(value).__name__
        if not is_built_in(value):
            # An edited learner must not resume the results of its earlier self.
            with contextlib.suppress(OSError, TypeError):
                source = inspect.getsource(type(value))
                yield f"{key}.source", hashlib.sha256(source.encode()).hexdigest()[:12]
        for name, _, inner in _fields(value):
            yield from describe(f"{key}.{name}", inner)
    elif callable(value):
        function = getattr(value, "func", value)
        name = getattr(function, "__qualname__", type(function).__name__)
        yield key, name + str(getattr(value, "keywords", None) or "")
    else:
        yield key, np.asarray(value).tolist()


def is_built_in(algorithm: Algorithm) -> bool:
    return type(algorithm).__module__.startswith("bandits_jax.")


def _fields(algorithm: Any) -> Iterator[tuple[str, str, Any]]:
    """Each field's name, annotation and value, with scalar fields as plain Python."""
    for field in dataclasses.fields(algorithm):
        kind, value = (
            getattr(field.type, "__name__", str(field.type)),
            getattr(algorithm, field.name),
        )
        if kind in SCALARS and not isinstance(value, list):
            value = np.asarray(value).tolist()
        yield field.name, kind, value
