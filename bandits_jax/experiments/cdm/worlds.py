"""The world that the keys of `cdm` describe, and its identity in saved results."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from bandits_jax import catalog
from bandits_jax.core.hyperparameters import expand, with_fields
from bandits_jax.core.sizes import Sizes
from bandits_jax.core.world import World
from bandits_jax.errors import InputError, require
from bandits_jax.experiments.cdm.settings import CdmSettings
from bandits_jax.settings import require_known
from bandits_jax.sweeps.building import build
from bandits_jax.sweeps.description import describe_world
from bandits_jax.sweeps.machine import Machine
from bandits_jax.sweeps.world_choice import WorldChoice, choose_world
from bandits_jax.sweeps.world_cost import divisors, room
from bandits_jax.worlds.perlin.design import Design
from bandits_jax.worlds.perlin.kernel_ucb import training_floats
from bandits_jax.worlds.perlin.world import Perlin


def _fields(thing: Any) -> list[str]:
    return [field.name for field in dataclasses.fields(thing)]


SIZES = _fields(Sizes)
SAME_NAMES = [x for x in _fields(Design) if x in CdmSettings.model_fields and x != "confidence"]
PERLIN_KEYS = {*SAME_NAMES, "deltas", "configuration"} - {*SIZES}


def world_of(settings: CdmSettings) -> tuple[WorldChoice, dict[str, Any]]:
    """The checked world, and the settings that identify a job in it."""
    given = settings.world
    if isinstance(given, str):
        require("." not in given, "world", given, f"a built-in name; write world._target_={given}")
        require_known("world", given, catalog.choices("world"))
        given = catalog.world_config(given)
    world = _with_keys(build("world", given, World), settings, given)
    choice = choose_world(world)
    problem = choice.world.problem
    sizes = {name: getattr(problem, name) for name in SIZES}
    for name, size in sizes.items():
        asked = getattr(world, name)
        if asked != size and (
            name in settings.model_fields_set or asked != getattr(type(world), name)
        ):
            raise InputError(
                f"{name}={asked} has no effect, since this world's problem has {size}: "
                "set the field that the problem takes it from"
            )
    CdmSettings.parse(sizes)
    design = settings.identity() | sizes
    if isinstance(given, Mapping) and given == catalog.world_config("perlin"):
        return choice, design | {"world": "perlin"}
    if isinstance(world, Perlin):
        for _, variant in expand(world):
            CdmSettings.parse({name: getattr(variant, name) for name in SAME_NAMES})
    own = describe_world(world)
    design = {key: x for key, x in design.items() if key not in PERLIN_KEYS}
    design["world"] = own.pop("world._target_")
    return choice, design | {k: x for k, x in own.items() if k.removeprefix("world.") not in SIZES}


def usual_learners(world: World) -> list[str] | None:
    """The default learners of a built-in world, if it has its own."""
    target = f"{type(world).__module__}.{type(world).__name__}"
    names = (x for x in catalog.choices("world") if catalog.world_config(x)["_target_"] == target)
    return next(map(catalog.learners_of_world, names), None)


def _with_keys(world: World, settings: CdmSettings, config: Any) -> World:
    """The keys that were given set the world's fields."""
    by_key: dict[str, Any] = {name: {name: getattr(settings, name)} for name in SAME_NAMES}
    by_key |= {
        "deltas": {"delta": settings.deltas},
        "configuration": {
            "spread": float(settings.configuration == "heterogeneous"),
            "polarized": settings.configuration == "polarized",
        },
        "confidence": {"confidence": "self_reported"}
        if settings.confidence == "self_reported"
        else {},
    }
    changes: dict[str, Any] = {}
    for key in sorted(settings.model_fields_set & by_key.keys()):
        for field in by_key[key]:
            if field not in _fields(world):
                raise InputError(
                    f"{key} sets a world's {field}, and {type(world).__name__} has no such field. "
                    f"Its fields: {', '.join(_fields(world))}"
                )
            if isinstance(config, Mapping) and field in config:
                raise InputError(f"{key} and world.{field} set the same thing: give one of them")
        changes |= by_key[key]
    world = with_fields(world, changes)
    if not isinstance(world, Perlin):
        return world
    if world.expert_distances is None:
        return world if world.delta is not None else with_fields(world, {"delta": settings.deltas})
    counted = "experts" in changes or world.experts != Design.experts
    return world if counted else with_fields(world, {"experts": len(world.expert_distances)})


def tuned(choice: WorldChoice, settings: CdmSettings, cases: int) -> tuple[WorldChoice, int, bool]:
    """The world as it suits this machine, its scratch floats a step, and whether lanes suit it."""
    world, machine = choice.world, Machine.find(settings)
    if not isinstance(world, Perlin):
        return choice, 0, True
    # In the disjoint form, every answer has its own similarity to each sample.
    answers = world.arms * world.experts * (world.formulation == "disjoint")
    by_ucb = world.expert_model == "kernel_ucb"
    # Seeds keep a CPU's cores busy, so only an accelerator gains from training experts together.
    if by_ucb and not machine.is_cpu:
        each = settings.seeds * cases * training_floats(world.arms, world.training_samples)
        group = next((x for x in divisors(world.experts) if x * each <= room(machine)), 1)
        choice = dataclasses.replace(choice, world=with_fields(world, {"experts_at_once": group}))
    # kernel_ucb's training is most of its time, and gains nothing from a larger batch.
    return choice, answers * world.training_samples, not by_ucb
