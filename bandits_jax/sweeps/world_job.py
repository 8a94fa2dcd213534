"""The job that plays learners in a world, be it simulated or a table."""

import dataclasses
import functools
import math
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from bandits_jax.backend.cpu.loop import runs_fill_lanes
from bandits_jax.core.advance import Learners
from bandits_jax.core.algorithm import Algorithm
from bandits_jax.core.feedback import Feedback
from bandits_jax.core.hyperparameters import with_fields
from bandits_jax.core.world import World
from bandits_jax.settings import FeedbackKeys, SweepSettings
from bandits_jax.simulation.conditions import Conditions
from bandits_jax.sweeps.job import Cost, Job, floats_of
from bandits_jax.sweeps.lineup import Lineup, state_floats
from bandits_jax.sweeps.machine import Machine
from bandits_jax.sweeps.world_choice import WorldChoice
from bandits_jax.sweeps.world_cost import WorldCost

Measure = Callable[[PRNGKeyArray, World, Learners, Conditions], dict[str, Array]]
STEP_WORK = 2500  # the operations that a step takes however small it is


class Inputs(Algorithm):
    world: World
    learners: Learners
    conditions: Conditions
    values: list[Float[Array, " _"]]
    """Those of each axis."""
    together: tuple[tuple[str, int], ...] = dataclasses.field(metadata={"static": True})
    """Each axis's field, and how many of its values run at once."""
    measure: Measure = dataclasses.field(metadata={"static": True})


def feedback_of(keys: FeedbackKeys) -> Feedback:
    return Feedback(keys.delay, None if keys.feedback_rate == 1 else keys.feedback_rate)


def world_job(
    settings: SweepSettings,
    choice: WorldChoice,
    lineup: Lineup,
    conditions: Conditions,
    measure: Measure,
    *,
    run_floats: int,
    size_keys: str,
    in_lanes: bool = True,
    **parts: Any,
) -> Job:
    """A job that calls `measure` at every combination of the world's axes.

    `run_floats` is what the measures of one run hold, and `parts` are the rest of the `Job`.
    """
    problem = conditions.shown(choice.world.problem)
    sizes = {name: len(values) for name, values in choice.axes.items()}
    levels = np.size(conditions.confidence_noise)
    delay = min(conditions.feedback.delay, problem.steps)
    runs, states = levels * math.prod(sizes.values()), state_floats(lineup, problem)
    queue = 2 * delay * (problem.rows + len(lineup.rows)) * problem.arms
    cost = WorldCost.of(choice, conditions.block, levels * (run_floats + 3 * states + queue))
    together = cost.fitting(sizes, Machine.find(settings))

    outputs = floats_of(parts["fixed"], parts["curves"] | parts["finals"])

    def inputs(together: dict[str, int]) -> Inputs:
        values: Any = [np.array(x) for x in choice.axes.values()]
        groups = tuple(together.items())
        return Inputs(choice.world, lineup.entries, conditions, values, groups, measure)

    return Job(
        settings=settings,
        lineup=lineup,
        one_seed=_one_seed,
        inputs=inputs(together),
        leaner_inputs=inputs(dict.fromkeys(sizes, 1))
        if max(together.values(), default=1) > 1
        else None,
        cost=Cost(
            seed_bytes=int(4 * (cost.floats(together) + 2 * outputs)),
            seed_work=cost.work(sizes) + runs * problem.steps * (problem.arms * states + STEP_WORK),
            size_keys=size_keys + ", or delay" * bool(delay),
            largest_array=cost.largest_array(together),
            in_lanes=in_lanes and runs_fill_lanes((problem.arms, problem.experts)),
        ),
        runs=runs,
        world_program=choice.program,
        **parts,
    )


def _one_seed(key: PRNGKeyArray, inputs: Inputs) -> dict[str, Array]:
    """One map for each axis, so that work which does not depend on it is done once."""

    def from_axis(axis: int, *picked: Float[Array, ""]) -> dict[str, Array]:
        if axis == len(inputs.values):
            fields = dict(zip(dict(inputs.together), picked, strict=True))
            world = with_fields(inputs.world, fields)
            return inputs.measure(key, world, inputs.learners, inputs.conditions)
        values, group = inputs.values[axis], inputs.together[axis][1]
        inner = functools.partial(from_axis, axis + 1, *picked)
        if len(values) == 1:  # a map over one value would only hinder the compiler
            return jax.tree.map(lambda x: x[None], inner(values[0]))
        if group == len(values):
            return jax.vmap(inner)(values)
        return jax.lax.map(inner, values, batch_size=group)

    return from_axis(0)
