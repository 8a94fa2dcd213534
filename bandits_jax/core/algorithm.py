"""Learners, allocators and worlds as pytrees of parameters, and batches of them."""

import annotationlib
import copy
import dataclasses
import re
import typing
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, dataclass_transform

import jax
import jax.numpy as jnp
from jaxtyping import Array, Shaped

from bandits_jax.errors import InputError

STATIC_KINDS = {"int", "bool", "str"}


def plain_type(annotation: Any) -> Any:
    """The type that an annotation stands for, without its aliases and its `Annotated`."""
    if isinstance(annotation, typing.TypeAliasType):
        lenient = annotationlib.Format.FORWARDREF
        return plain_type(annotationlib.call_evaluate_function(annotation.evaluate_value, lenient))
    origin, parts = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is typing.Annotated:
        return plain_type(parts[0])
    return origin[*map(plain_type, parts)] if origin is typing.Union else annotation


def annotated_names(field: dataclasses.Field) -> set[str]:
    """The names in a field's annotation, whether that is a type or a string."""
    kind = plain_type(field.type)
    annotation = kind.__name__ if isinstance(kind, type) else str(kind)
    return set(re.findall(r"\w+", annotation.replace("NoneType", "None")))


def scalar_kinds(field: dataclasses.Field) -> set[str]:
    """Which of float, int, bool and str a field may hold; none if it may hold anything else."""
    kinds = annotated_names(field) - {"None", "Optional", "Union", "typing"}
    return kinds if kinds <= {"float", *STATIC_KINDS} else set()


def _is_static(field: dataclasses.Field) -> bool:
    kinds = scalar_kinds(field)
    literal = "Literal" in annotated_names(field)
    return bool(field.metadata.get("static") or literal or (kinds and kinds <= STATIC_KINDS))


def _annotate_new_defaults(cls: Any) -> None:
    """A dataclass would ignore a new default for an inherited field, if it has no annotation."""
    for name, inherited in getattr(cls, "__dataclass_fields__", {}).items():
        if name in vars(cls) and name not in cls.__annotations__:
            field, cls.__annotations__[name] = copy.copy(inherited), inherited.type
            field.default, field.default_factory = vars(cls)[name], dataclasses.MISSING
            setattr(cls, name, field)


def _register(cls: Any) -> None:
    """Not by `register_dataclass`: JAX holds such trees equal whatever their class, so that `jit`
    now and then runs one class's program for another."""
    static = [f.name for f in dataclasses.fields(cls) if _is_static(f)]
    traced = [f.name for f in dataclasses.fields(cls) if f.name not in static]
    keys = [jax.tree_util.GetAttrKey(name) for name in traced]

    def flatten(one: Any) -> tuple[list[Any], tuple[Any, ...]]:
        return [getattr(one, x) for x in traced], tuple(getattr(one, x) for x in static)

    def flatten_with_keys(one: Any) -> tuple[list[Any], tuple[Any, ...]]:
        children, fixed = flatten(one)
        return list(zip(keys, children, strict=True)), fixed

    def unflatten(fixed: Any, children: Any) -> Any:
        return cls(**dict(zip(static + traced, (*fixed, *children), strict=True)))

    jax.tree_util.register_pytree_with_keys(cls, flatten_with_keys, unflatten, flatten)


@dataclass_transform(frozen_default=True)
class Algorithm:
    """A base whose subclasses become frozen dataclasses and pytrees.

    Fields annotated `int`, `bool` or `str`, with or without `| None`, are fixed at compile time.
    All others are traced, so a new value needs no new compilation.
    """

    def __init_subclass__(cls) -> None:
        _annotate_new_defaults(cls)
        _register(dataclasses.dataclass(frozen=True)(cls))

    def check(self, problem: Any) -> None:
        """Raise `InputError` for unusable hyperparameters. Sweeps call this outside `jit`."""


class Variants(NamedTuple):
    """One algorithm at several settings: every traced field has a leading axis."""

    stacked: Any


def is_built_in(definition: object) -> bool:
    """Whether this package defines the class or function."""
    return str(getattr(definition, "__module__", "")).startswith("bandits_jax.")


def over_variants(entry: Any, function: Callable[..., Any], *per_variant: Any) -> Any:
    """Call `function(algorithm, *per_variant)`, mapped over the settings if `entry` has several."""
    if isinstance(entry, Variants):
        return jax.vmap(function)(entry.stacked, *per_variant)
    if not isinstance(entry, Algorithm):
        raise InputError(f"kernels take learners, such as WMV(), and not {entry!r}")
    require_one_setting(entry)
    return function(entry, *per_variant)


def require_one_setting(algorithm: Any) -> None:
    """Sweeps expand a list of values before a kernel sees it."""
    name = type(algorithm).__name__
    for field in dataclasses.fields(algorithm):
        value = getattr(algorithm, field.name)
        several = getattr(value, "size", 1) > 1
        if isinstance(value, Algorithm):
            require_one_setting(value)
        elif scalar_kinds(field) and (isinstance(value, list | tuple) or several):
            raise InputError(
                f"{name}.{field.name} holds several values, and a kernel plays one: give each "
                "its own label, map over them with jax.vmap, or use run_cdm, run_arrays or "
                "run_tradeoff, which take lists"
            )


def stack_rows(
    by_label: Mapping[str, Shaped[Array, "..."]], labels: Iterable[str], ndim: int
) -> Shaped[Array, "rows ..."]:
    """One row for each label, or for each of its variants; `ndim` is the rank of a row."""
    entries = [by_label[label] for label in labels]
    return jnp.concatenate([x[None] if x.ndim == ndim else x for x in entries])
