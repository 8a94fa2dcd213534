"""Laying out a batch of runs for the kernel, and sizing its teams."""

import logging
import math
from collections.abc import Sequence

import jax
import jax.numpy as jnp
from jaxtyping import Array, Int

from bandits_jax.backend.batch import Batched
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
    operands: Sequence[Batched],
    emulate: bool,
) -> Leaves | None:
    """The results for every run, or None if the kernel cannot hold this step."""
    # Imported here, so that a program for a CPU never loads them.
    from bandits_jax.backend.gpu import emulator, mosaic
    from bandits_jax.backend.gpu.graph import UnsupportedError
    from bandits_jax.backend.gpu.schedule import schedule
    from bandits_jax.backend.gpu.team import word_type

    batch = jnp.broadcast_shapes(*(x.shape[:maps] for x in operands))
    team, states, results = team_size(step), step.state_count, []
    for place, one in enumerate(step.result_types):
        own = (operands[-1].shape[maps],) * (place >= states) + one.shape
        # Lone threads write neighbouring runs at the same moment, and a team neighbouring elements.
        shape, first = (own + batch, len(own)) if team == 1 else (batch + own, 0)
        order = tuple((first + axis) % len(shape) for axis in range(len(shape)))
        results.append(Batched(jax.ShapeDtypeStruct(shape, one.dtype), order))
    try:
        program = schedule(step, team, batch, [*operands, *results])
        mosaic.threads_per_block(program)
    except UnsupportedError as error:
        log.debug("the reference loop runs this step, because it has %s", error)
        return None

    read = program.arrays_read()
    # XLA need not make what the kernel never reads.
    given = [x.array.ravel() if i in read else jnp.zeros(1) for i, x in enumerate(operands)]
    written = (emulator if emulate else mosaic).launch(
        program,
        math.prod(batch),
        count,
        [x.astype(word_type(str(x.dtype))) for x in given],
        [jax.ShapeDtypeStruct((x.size,), word_type(str(x.dtype))) for x, _ in results],
    )
    pairs = zip(written, results, strict=True)
    made = [x.reshape(like.shape).astype(like.dtype).transpose(order) for x, (like, order) in pairs]

    def blanked(output: Array) -> Array:
        played = jax.lax.broadcasted_iota(count.dtype, output.shape, maps) < count
        return jnp.where(played, output, jnp.zeros_like(output))

    return made if whole else made[:states] + [blanked(x) for x in made[states:]]


def team_size(step: TracedStep) -> int:
    _, state, drawn = step.split(step.operand_types)
    words = sum(x.size for x in state + drawn)
    if words <= ONE_THREAD_WORDS:
        return 1
    return min(32, max(8, 2 ** round(math.log2(words / WORDS_PER_THREAD))))
