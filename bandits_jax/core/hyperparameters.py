"""Walking an algorithm's fields: expanding lists of values, and checking their types."""

import dataclasses
import itertools
import math
import numbers
import typing
from collections.abc import Mapping
from typing import Any

import jax

from bandits_jax.core.algorithm import Algorithm, annotated_names, plain_type, scalar_kinds
from bandits_jax.errors import require

SCALARS: dict[str, Any] = {"float": numbers.Real, "int": numbers.Integral, "bool": bool, "str": str}
Choice = tuple[dict[str, Any], Any]
"""The values picked from lists, by their dotted names, and what they make."""


def expand(algorithm: Any) -> list[Choice]:
    """Every combination of the scalar fields that hold a list."""
    lists = listed_fields(algorithm)
    picks = [dict(zip(lists, x, strict=True)) for x in itertools.product(*lists.values())]
    return [(picked, with_fields(algorithm, picked)) for picked in picks]


def listed_fields(algorithm: Any) -> dict[str, list[Any]]:
    """The scalar fields that hold a list, by their dotted names."""
    lists: dict[str, list[Any]] = {}
    for field in dataclasses.fields(algorithm):
        name, value = field.name, _value(algorithm, field)
        if isinstance(value, Algorithm):
            lists |= {f"{name}.{key}": x for key, x in listed_fields(value).items()}
        elif scalar_kinds(field) and isinstance(value, list):
            require(len(value) > 0, name, value, "at least one value")
            lists[name] = value
    return lists


def with_fields(algorithm: Any, values: Mapping[str, Any]) -> Any:
    """A copy with these values in its fields, which go by their dotted names."""
    changes: dict[str, Any] = {}
    for key, value in values.items():
        name, _, inner = key.partition(".")
        part = changes.get(name, getattr(algorithm, name))
        changes[name] = with_fields(part, {inner: value}) if inner else value
    return dataclasses.replace(algorithm, **changes)


def require_choices(algorithm: Any) -> None:
    """Refuse a value that a field's `Literal` does not list."""
    for field in dataclasses.fields(algorithm):
        if typing.get_origin(kind := plain_type(field.type)) is typing.Literal:
            value, allowed = getattr(algorithm, field.name), typing.get_args(kind)
            require(value in allowed, field.name, value, f"one of {', '.join(map(str, allowed))}")


def as_annotated(algorithm: Any, prefix: str = "") -> Any:
    """One setting of `algorithm`, with floats where it annotates them; wrong types are refused."""
    changes = {}
    for field in dataclasses.fields(algorithm):
        key, value, names = prefix + field.name, _value(algorithm, field), annotated_names(field)
        if isinstance(value, Algorithm):
            changes[field.name] = as_annotated(value, f"{key}.")
        elif kinds := sorted(scalar_kinds(field)):
            if value is None and ({"None", "Optional"} & names or field.default is None):
                continue
            allowed = tuple(SCALARS[kind] for kind in kinds)
            require(isinstance(value, allowed), key, value, f"of type {' or '.join(kinds)}")
            if "float" in kinds and not isinstance(value, str):
                require(math.isfinite(value), key, value, "finite")
                value = value if field.metadata.get("static") else _as_float(value)
            changes[field.name] = value
        elif {"float", "Float"} & names and not field.metadata.get("static"):
            changes[field.name] = jax.tree.map(_as_float, value)
    given = {field.name for field in dataclasses.fields(algorithm) if field.init}
    return dataclasses.replace(algorithm, **{k: x for k, x in changes.items() if k in given})


def _as_float(value: Any) -> Any:
    return value * 1.0 if isinstance(value, numbers.Real) or hasattr(value, "dtype") else value


def _value(algorithm: Any, field: dataclasses.Field) -> Any:
    """A field's value, as plain Python if it is annotated as a scalar."""

    def plain(value: Any) -> Any:
        if isinstance(value, list | tuple | range):
            return [plain(x) for x in value]
        return value.tolist() if hasattr(value, "tolist") else value

    value = getattr(algorithm, field.name)
    return plain(value) if scalar_kinds(field) and not isinstance(value, list) else value
