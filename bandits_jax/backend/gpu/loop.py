"""Laying out a batch of runs for the kernel, and sizing its teams."""

import logging
import math
from collections.abc import Sequence

import jax
import jax.numpy as jnp
from jaxtyping import Array, Int

from bandits_jax.backend.forms import Leaves
from bandits_jax.backend.tracing import TracedStep

log = logging.getLogger(__name__)

ONE_THREAD_WORDS = 256
"""A run with no more state and draws than this fits one thread's registers."""
WORDS_PER_THREAD = 96


def scan(
    step: TracedStep,
    maps: int,
    whole: bool,
    count: Int[Array, ""],
    arrays: Sequence[Array],
    emulate: bool,
) -> Leaves | None:
    """The results for every run, or None if the kernel cannot hold this step."""
    # Imported here, so that a program for a CPU never loads them.
    from bandits_jax.backend.gpu import emulator, mosaic
    from bandits_jax.backend.gpu.graph import UnsupportedError
    from bandits_jax.backend.gpu.schedule import schedule
    from bandits_jax.backend.gpu.team import word_type

    batches = [x.shape[:maps] for x in arrays]
    try:
        program = schedule(step, team_size(step), batches)
        mosaic.threads_per_block(program)
    except UnsupportedError as error:
        log.debug("the reference loop runs this step, because it has %s", error)
        return None
    batch, length = jnp.broadcast_shapes(*batches), arrays[-1].shape[maps]
    runs, states = math.prod(batch), step.state_count
    shapes = [(length,) * (i >= states) + x.shape for i, x in enumerate(step.result_types)]
    read = program.arrays_read()
    # Lone threads read neighbouring runs at the same moment, and a team neighbouring elements.
    order = (1, 0) if program.team == 1 else (0, 1)

    def as_table(place: int, x: Array) -> Array:
        if place not in read:  # so that XLA need not make it
            return jnp.zeros((1, 1))
        rows = x.reshape(math.prod(x.shape[:maps]), -1)
        return rows.astype(word_type(str(x.dtype))).transpose(order)

    types = [
        jax.ShapeDtypeStruct([(runs, math.prod(shape))[i] for i in order], word_type(str(x.dtype)))
        for shape, x in zip(shapes, step.result_types, strict=True)
    ]
    launch = emulator.launch if emulate else mosaic.launch
    tables = launch(program, runs, count, [as_table(*x) for x in enumerate(arrays)], types)
    results = [
        table.transpose(order).reshape(batch + shape).astype(x.dtype)
        for table, shape, x in zip(tables, shapes, step.result_types, strict=True)
    ]

    def blanked(output: Array) -> Array:
        played = jax.lax.broadcasted_iota(count.dtype, output.shape, maps) < count
        return jnp.where(played, output, jnp.zeros_like(output))

    return results if whole else results[:states] + [blanked(x) for x in results[states:]]


def team_size(step: TracedStep) -> int:
    _, state, drawn = step.split(step.operand_types)
    words = sum(x.size for x in state + drawn)
    if words <= ONE_THREAD_WORDS:
        return 1
    return min(32, max(8, 2 ** round(math.log2(words / WORDS_PER_THREAD))))
