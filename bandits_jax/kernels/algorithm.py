"""Algorithms as pytrees of hyperparameters, and batches of them."""

import dataclasses
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, dataclass_transform

import jax
import jax.numpy as jnp
from jaxtyping import Array, Shaped

STATIC_TYPES = (int, bool, str, "int", "bool", "str")


@dataclass_transform(frozen_default=True)
class Algorithm:
    """A base whose subclasses become frozen dataclasses and pytrees.

    Fields annotated `int`, `bool` or `str` are fixed at compile time. All others are traced, so a
    new value needs no new compilation.
    """

    def __init_subclass__(cls) -> None:
        fields = dataclasses.fields(dataclasses.dataclass(frozen=True)(cls))  # type: ignore[arg-type]
        static = [f.name for f in fields if f.type in STATIC_TYPES or f.metadata.get("static")]
        traced = [f.name for f in fields if f.name not in static]
        jax.tree_util.register_dataclass(cls, data_fields=traced, meta_fields=static)

    def check(self, problem: Any) -> None:
        """Raise `InputError` for unusable hyperparameters. Sweeps call this outside `jit`."""


class Variants(NamedTuple):
    """One algorithm at several settings: every traced field has a leading axis."""

    stacked: Any


def over_variants(entry: Any, function: Callable[..., Any], *per_variant: Any) -> Any:
    """Call `function(algorithm, *per_variant)`, mapped over the settings if `entry` has several."""
    if isinstance(entry, Variants):
        return jax.vmap(function)(entry.stacked, *per_variant)
    return function(entry, *per_variant)


def stack_rows(
    by_label: Mapping[str, Shaped[Array, "..."]], labels: Iterable[str], ndim: int
) -> Shaped[Array, "rows ..."]:
    """One row for each label, or for each of its variants; `ndim` is the rank of a row."""
    entries = [by_label[label] for label in labels]
    return jnp.concatenate([x[None] if x.ndim == ndim else x for x in entries])
