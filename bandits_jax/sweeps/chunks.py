"""One compiled call that runs a chunk of seeds on every device, and the sum of such chunks."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from jaxtyping import Array, Int

from bandits_jax.backend import full_precision, use_backend
from bandits_jax.backend.options import compiler_options
from bandits_jax.core.draws import run_key
from bandits_jax.errors import LearnerError, WorldError
from bandits_jax.results.moments import Moments
from bandits_jax.sweeps.job import Job, OneSeed
from bandits_jax.sweeps.machine import Machine, require_memory
from bandits_jax.sweeps.plan import Plan

PADDING = -1
KEPT_PROGRAMS = 32
"""Each holds hundreds of memory maps, of which Linux allows a process about 65,000."""


class Finished(NamedTuple):
    """Finished seeds. Being immutable, it cannot be left half updated by an interrupt."""

    finals: tuple[dict[str, np.ndarray], ...] = ()
    curves: dict[str, Moments] | None = None


def lower_chunk(job: Job, plan: Plan) -> jax.stages.Lowered:
    """The program for one chunk. The plan's devices need not be present."""
    mesh = _mesh(plan)

    def described(x: Any, *axes: str) -> jax.ShapeDtypeStruct:
        sharding, aval = NamedSharding(mesh, PartitionSpec(*axes)), jax.typeof(x)
        return jax.ShapeDtypeStruct(
            aval.shape, aval.dtype, sharding=sharding, weak_type=aval.weak_type
        )

    per_seed = (*job.finals, "valid", *(job.curves if job.settings.save_curves else ()))
    seeds = described(np.zeros(plan.size, np.int32), "seeds")
    backend = job.settings.backend
    with contextlib.nullcontext() if backend == "auto" else use_backend(backend):
        ours = not job.programs
        options = tuple(compiler_options(plan.devices[0], only_built_ins=ours).items())
        arguments = seeds, *jax.tree.map(described, _inputs(job))
        shapes = jax.tree.structure(arguments), *jax.tree.leaves(arguments)
        function = _chunk_function(job.one_seed, per_seed, tuple(job.curves), mesh, options, shapes)
        return function.lower(*arguments)


def compile_chunk(
    job: Job, plan: Plan, adjustable: bool = False
) -> tuple[Callable[[range], Any], Plan]:
    """A function that starts up to a chunk of seeds, and its plan, lowered if it had to be."""
    compiled, machine = lower_chunk(job, plan).compile(), Machine.find(job.settings)
    # The plan rests on an estimate; the compiler knows, on most devices.
    if (usage := compiled.memory_analysis()) is not None:
        needed = usage.temp_size_in_bytes + 2 * usage.output_size_in_bytes
        needed *= len(plan.devices) if machine.is_cpu else 1
        if needed > machine.device_bytes and adjustable and plan.chunk_seeds > 1:
            return compile_chunk(job, plan.scaled(machine.device_bytes / needed / 2), adjustable)
        if needed > machine.device_bytes and job.leaner_inputs is not None:
            leaner = dataclasses.replace(job, inputs=job.leaner_inputs, leaner_inputs=None)
            return compile_chunk(leaner, plan, adjustable)
        keys = "chunk_seeds" if plan.chunk_seeds > 1 else job.cost.size_keys
        require_memory("a chunk needs", needed, machine.device_bytes, keys)
    inputs = jax.device_put(_inputs(job), NamedSharding(_mesh(plan), PartitionSpec()))
    x64 = jax.config.jax_enable_x64

    def start(seeds: range) -> Any:
        padded = np.full(plan.size, PADDING, np.int32)
        padded[: len(seeds)] = np.arange(seeds.start, seeds.stop)
        with jax.enable_x64(x64):  # which another thread does not inherit
            return compiled(padded, *inputs)

    return start, plan


def _mesh(plan: Plan) -> Mesh:
    return Mesh(np.array(plan.devices), ("seeds",))


def _inputs(job: Job) -> tuple[Any, Any]:
    return np.uint32(job.settings.root_seed), job.inputs


def add_chunk(job: Job, unsaved: Finished, seeds: range, outputs: Any) -> Finished:
    """Add a chunk, unless its world or a learner went wrong."""
    per_seed, counts, moments = outputs
    finals = {name: values[: len(seeds)] for name, values in per_seed.items()}
    if not (sound := finals.pop("sound", np.array([True]))).all():
        raise WorldError(
            f"at seed {seeds[np.argwhere(~sound)[0, 0]]} the world gave a round that cannot be "
            "played, such as advice or a reward that is not from 0 to 1, so the job stopped; "
            "bandits_jax.check_world may say more"
        )
    valid = finals.pop("valid").reshape(len(seeds), -1, len(job.lineup.rows)).all(1)
    if not valid.all():
        seed, row = np.argwhere(~valid)[0]
        raise LearnerError(
            f"learner {job.lineup.rows[row]!r} gave NaN or no valid choice among the arms "
            f"at seed {seeds[seed]}, so the job stopped; bandits_jax.check_learner may say why"
        )
    curves = {}
    for name, (means, squares) in moments.items():
        parts = [Moments(int(n), means[i], squares[i]) for i, n in enumerate(counts) if n]
        earlier = [unsaved.curves[name]] if unsaved.curves else []
        curves[name] = functools.reduce(Moments.merged, earlier + parts)
    return Finished(
        (*unsaved.finals, finals | {"seed": np.arange(seeds.start, seeds.stop)}), curves
    )


@functools.lru_cache(KEPT_PROGRAMS)
def _chunk_function(
    one_seed: OneSeed,
    per_seed: tuple[str, ...],
    curves: tuple[str, ...],
    mesh: Mesh,
    options: tuple,
    _shapes: tuple,
) -> Any:
    """A new function for each `_shapes`, because JAX keeps a program as long as its function."""

    @full_precision()
    def on_device(seeds: Int[Array, " chunk"], root_seed: Int[Array, ""], inputs: Any) -> Any:
        keys = jax.vmap(run_key, (None, 0))(root_seed, jnp.maximum(seeds, 0))
        outputs = jax.vmap(one_seed, (0, None))(keys, inputs)
        real = seeds != PADDING

        def moments(values: Array) -> tuple[Array, Array]:
            mask = real.reshape(-1, *(1,) * (values.ndim - 1))
            mean = jnp.where(mask, values, 0).sum(0, keepdims=True) / jnp.maximum(real.sum(), 1)
            return mean, (jnp.where(mask, values - mean, 0) ** 2).sum(0, keepdims=True)

        finals = {name: outputs[name] for name in (*per_seed, "sound") if name in outputs}
        return finals, real.sum(keepdims=True), {name: moments(outputs[name]) for name in curves}

    split, shared = PartitionSpec("seeds"), PartitionSpec()
    sharded = jax.shard_map(
        on_device, mesh=mesh, in_specs=(split, shared, shared), out_specs=split, check_vma=False
    )
    return jax.jit(sharded, compiler_options=dict(options))
