"""Turning the world that a user gives into one checked pytree, and the axes of its lists."""

import dataclasses
import functools
import math
import numbers
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from bandits_jax.backend import full_precision
from bandits_jax.core.blame import blaming
from bandits_jax.core.hyperparameters import as_annotated, expand, listed_fields
from bandits_jax.core.protocol import Round
from bandits_jax.core.world import World
from bandits_jax.core.world_checks import LONG_BLOCK, check_world
from bandits_jax.errors import InputError, WorldError, require
from bandits_jax.sweeps.building import stack
from bandits_jax.sweeps.description import runs_users_code
from bandits_jax.sweeps.fingerprint import Program
from bandits_jax.sweeps.probes import world_probe

MOST_CASES = 100_000


@dataclasses.dataclass(frozen=True)
class WorldChoice:
    world: World
    """At the first value of each axis."""
    axes: dict[str, list[float]]
    """The fields that were lists, by their dotted names."""
    program: Program | None = None
    """What it computes, if it runs the user's own code."""

    def trace(self, function: Callable[..., Any], *arguments: Any) -> tuple[Any, Any]:
        """The jaxpr of `function(world, *arguments)`, and the shapes of its results."""
        # JAX reuses a function's trace, which would miss an edit to a helper of the user's.
        function = functools.partial(function) if self.program else function
        with full_precision():
            traced = jax.jit(function).trace(self.world, *arguments)
        return traced.jaxpr.jaxpr, traced.out_info

    @functools.cached_property
    def setting_up(self) -> tuple[Any, Any]:
        return self.trace(_first_state)

    @property
    def record_names(self) -> list[str]:
        return list(self.trace(_records, self.setting_up[1])[1])

    @property
    def round_shapes(self) -> Round:
        return self.trace(_first_round, self.setting_up[1])[1]


def _first_round(world: World, state: Any) -> Round:
    return world.rounds(state, jnp.arange(1))[1].round


def _first_state(world: World) -> Any:
    return world.init(jax.random.key(0))


def _records(world: World, state: Any) -> Any:
    return world.expert_records(state)


def choose_world(world: World) -> WorldChoice:
    name = f"world {type(world).__name__}"
    try:
        axes = listed_fields(world)
        cases = math.prod(map(len, axes.values()))
        require(cases <= MOST_CASES, ", ".join(axes), f"({cases} cases)", f"at most {MOST_CASES}")
        variants = [as_annotated(variant) for _, variant in expand(world)]
        for field, values in axes.items():
            _require_axis(variants[0], field, values)
        with blaming(name, "check", WorldError):
            for variant in variants:
                variant.check(variant.problem)
    except InputError as error:
        raise InputError(f"world.{error}") from None
    first, axes = stack(variants[:1]), {field: list(map(float, x)) for field, x in axes.items()}
    if not runs_users_code(world):
        return WorldChoice(first, axes)
    check_world(first, steps=2 * LONG_BLOCK)
    return WorldChoice(first, axes, Program(world_probe, [first]))


def _require_axis(world: World, field: str, values: list[Any]) -> None:
    numeric = all(isinstance(x, numbers.Real) for x in values)
    traced = numeric and field in traced_fields(world)
    require(traced, field, values, "one value: only float fields take lists, so sweep it with -m")
    require(len(set(values)) == len(values), field, values, "without repeats")


def traced_fields(world: World) -> list[str]:
    """The dotted name of each of its leaves."""
    paths = [path for path, _ in jax.tree.leaves_with_path(world)]
    return [jax.tree_util.keystr(path, simple=True, separator=".") for path in paths]
