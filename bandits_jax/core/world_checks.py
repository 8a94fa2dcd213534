"""Checks that a world keeps the protocol, with messages that say what to change."""

import dataclasses
import functools
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool

from bandits_jax.backend import full_precision
from bandits_jax.core.blame import blaming, require_same_state
from bandits_jax.core.hyperparameters import as_annotated, expand
from bandits_jax.core.protocol import Round
from bandits_jax.core.world import Step, World
from bandits_jax.errors import InputError, WorldError, require_shape

# Two lengths that few other sizes share, because equal ones hide swapped axes.
SHORT_BLOCK, LONG_BLOCK = 7, 49
MOST_STEPS = 2000
ROUNDING = 1e-5
# Rounding can flip the odd draw that lies on a threshold.
MOST_SHARE_UNLIKE = 0.03


def check_world(world: World, steps: int = MOST_STEPS) -> None:
    """Raise a `WorldError` that says what is wrong, if `world` would misbehave in a sweep.

    It checks the shapes, with the fields traced as in a sweep. Then it draws one run in blocks of
    two lengths, and checks that they agree, and that advice and rewards lie from 0 to 1.

    Args:
        world: The world. Each combination of its lists of values is checked.
        steps: The most steps to draw.

    Examples:
        >>> bj.check_world(bj.Perlin(delta=[0, 0.5], expert_model="oracle", steps=100))
    """
    if not isinstance(world, World):
        raise WorldError(f"{world!r} is not an instance of a subclass of bandits_jax.World")
    # Traced afresh, because a helper of the world's may have been edited since last time.
    draw_run = jax.jit(functools.partial(_draw_twice, steps))
    for picked, variant in expand(world):
        name = type(world).__name__ + "".join(f", at {k}={x}" for k, x in picked.items())
        variant = as_annotated(variant)
        with blaming(name, "check", WorldError):
            variant.check(variant.problem)
        check_shapes(variant, name)
        _check_values(name, *jax.device_get(draw_run(variant)))


def check_shapes(world: World, name: str) -> None:
    """Trace one block, computing nothing."""

    def one_block(world: World) -> None:
        with blaming(name, "problem", WorldError):
            problem = world.problem
            hash(problem)
        with blaming(name, "init", WorldError):
            state = jax.tree.map(jnp.asarray, world.init(jax.random.key(0)))
        with blaming(name, "rounds", WorldError):
            made = world.rounds(state, jnp.arange(SHORT_BLOCK))
            if not (isinstance(made, tuple) and len(made) == 2 and isinstance(made[1], Step)):
                raise TypeError("it must return a pair: the state, and a bandits_jax.Step")
            require_same_state(state, made[0])
            round, rewards, values = made[1]
            if not isinstance(round, Round):
                raise TypeError("a Step's round must come from bandits_jax.Round.of")
            require_shape("advice", round.advice, SHORT_BLOCK, problem.rows, problem.arms)
            require_shape("rewards", rewards, SHORT_BLOCK, problem.arms)
            require_shape("values", values, SHORT_BLOCK, problem.arms)
            jax.vmap(lambda one: one.require_sizes(problem))(round)
        with blaming(name, "expert_records", WorldError):
            for key, record in world.expert_records(state).items():
                require_shape(key, jnp.asarray(record), problem.experts)

    try:
        with blaming(name, "a field", WorldError):
            jax.eval_shape(one_block, world)
    except InputError as error:
        raise WorldError(f"{name}: {error}") from None


def faults_of(step: Step) -> dict[str, Bool[Array, ""]]:
    """Whether each thing that would spoil a run is so at this step."""
    round = step.round

    def outside(x: Array) -> Bool[Array, ""]:
        return ~((x >= -ROUNDING) & (x <= 1 + ROUNDING)).all()

    faults = {
        "advice that is not from 0 to 1": outside(round.advice),
        "rewards that are not from 0 to 1": outside(step.rewards),
        "values that are not from 0 to 1": outside(step.values),
    }
    if round.confidence is not None:
        faults["confidence that is not from 0 to 1"] = outside(round.confidence)
    if round.context is not None:
        faults["a context that is not finite"] = ~jnp.isfinite(round.context).all()
    if round.ids is not None:
        unknown = (round.ids < 0) | (round.ids >= round.problem.experts)
        faults["ids that are not from 0 to experts - 1"] = (unknown & round.present).any()
        rows_of_each = round.by_expert(jnp.ones(len(round.ids)))
        faults["ids that name one expert twice"] = (rows_of_each > 1).any()
    return faults


def is_sound(step: Step) -> Bool[Array, ""]:
    return ~functools.reduce(jnp.logical_or, faults_of(step).values())


@full_precision()
def _draw_twice(most: int, world: World) -> tuple[dict[str, Array], dict[str, Array]]:
    """At each step, the faults, and which parts differ between two lengths of block."""
    count, first = min(most, world.problem.steps), world.init(jax.random.key(0))

    def long_block(states: tuple[Any, Any], steps: Array) -> tuple[tuple[Any, Any], Any]:
        one, whole = world.rounds(states[0], steps)
        other, parts = jax.lax.scan(world.rounds, states[1], steps.reshape(-1, SHORT_BLOCK))

        def unlike(a: Array, b: Array) -> Bool[Array, " steps"]:
            a, b = (x.reshape(LONG_BLOCK, -1).astype(float) for x in (a, b))
            return ~jnp.isclose(a, b, 1e-3, 1e-3, equal_nan=True).all(1)

        differences = jax.tree.map(unlike, _arrays(whole), _arrays(parts))
        return (one, other), (jax.vmap(faults_of)(whole) | _undeclared(whole.round), differences)

    steps = jnp.minimum(jnp.arange(len(range(0, count, LONG_BLOCK)) * LONG_BLOCK), count - 1)
    found = jax.lax.scan(long_block, (first, first), steps.reshape(-1, LONG_BLOCK))[1]
    return jax.tree.map(lambda x: x.ravel()[:count], found)


def _undeclared(block: Round) -> dict[str, Bool[Array, " steps"]]:
    if block.confidence is None or block.problem.confidence_varies or block.ids is not None:
        return {}
    present = jax.vmap(lambda round: round.present)(block)[:, :, None]
    highest = jnp.where(present, block.confidence, 0).max(0, keepdims=True)
    varies = (present & (block.confidence < highest - ROUNDING)).any((1, 2))
    return {"confidence that varies, without confidence_varies=True in its problem,": varies}


def _arrays(block: Step) -> dict[str, Any]:
    round = {field.name: getattr(block.round, field.name) for field in dataclasses.fields(Round)}
    parts = round | {"rewards": block.rewards, "values": block.values}
    return {name: x for name, x in parts.items() if name != "problem" and x is not None}


def _check_values(name: str, faults: dict[str, Any], differences: dict[str, Any]) -> None:
    for fault, steps in faults.items():
        if steps.any():
            raise WorldError(f"{name}: rounds gave {fault} at step {steps.argmax()}")
    for part, steps in differences.items():
        if steps.mean() > MOST_SHARE_UNLIKE:
            raise WorldError(
                f"{name}: the {part} of step {steps.argmax()} changed with the length of its "
                "block, which a sweep chooses freely. Draw each step from its own key, as "
                "bandits_jax.keys_at(key, steps) gives, and move the state one step at a time."
            )
