"""How many seeds to put on each device at once, within its memory and a short time."""

import math
from typing import Any, NamedTuple

from bandits_jax.backend.cpu.sums import VECTOR_WIDTH
from bandits_jax.sweeps.job import Job, floats_of
from bandits_jax.sweeps.machine import MEMORY_SHARE, Machine, require_memory

# A CPU is fastest while its batch stays in cache.
CPU_BATCH_BYTES = 20e6
CPU_BATCH_SEEDS = 64
LANE_BATCH_BYTES = 64e6  # worth leaving the cache for, to put a seed in every lane of a vector
# A GPU is full with the larger number of runs, and takes no less time for fewer than the smaller.
GPU_MOST_RUNS, GPU_LEAST_RUNS = 100_000, 256
LARGEST_ARRAY = 2**31 - 1  # the elements that a GPU's libraries can index
# The operations in a chunk: about half a minute on one core, and a few seconds on an H100.
CPU_CHUNK_WORK, GPU_CHUNK_WORK = 6e11, 2e13


class Plan(NamedTuple):
    devices: tuple[Any, ...]
    chunk_seeds: int
    """The seeds on each device in one call."""
    least_seeds: int
    """A chunk of fewer would take as long."""

    @property
    def description(self) -> str:
        return f"{len(self.devices)} x {self.devices[0].device_kind}"

    @property
    def size(self) -> int:
        return len(self.devices) * self.chunk_seeds

    def scaled(self, factor: float, least: int = 1) -> "Plan":
        seeds = max(int(self.chunk_seeds * factor), min(least, self.chunk_seeds))
        return self._replace(chunk_seeds=seeds)


def make_plan(job: Job, seeds: int, recorded: int | None = None) -> Plan:
    """Size the chunks for `seeds` more seeds, or refuse a job that memory cannot hold.

    An unfinished job keeps its `recorded` size where that suits this machine, so it rounds alike.
    """
    machine, asked = Machine.find(job.settings), job.settings.chunk_seeds
    require_memory("one seed needs", job.cost.seed_bytes, machine.device_bytes, job.cost.size_keys)
    _require_room_for_results(job, machine)

    devices = machine.devices[:seeds]
    if machine.is_cpu:
        devices = devices[: int(machine.device_bytes // job.cost.seed_bytes)]
        least = math.ceil(VECTOR_WIDTH / job.runs) if job.cost.in_lanes else 1
        most = _most_on_cpu(job, least, machine.device_bytes / len(devices))
        fitting = min(most, math.ceil(seeds / len(devices)))
    else:
        least = math.ceil(GPU_LEAST_RUNS / job.runs)
        most = _most_on_gpu(job, least, machine.device_bytes)
        calls = math.ceil(seeds / (most * len(devices)))
        fitting = math.ceil(seeds / (calls * len(devices)))
    if asked is not None:
        needed = asked * job.cost.seed_bytes * (len(devices) if machine.is_cpu else 1)
        require_memory("a chunk needs", needed, machine.device_bytes, "chunk_seeds")
    return Plan(devices, asked or min(recorded or fitting, most), least)


def _most_on_cpu(job: Job, least: int, memory: float) -> int:
    lanes = min(LANE_BATCH_BYTES, VECTOR_WIDTH * job.cost.seed_bytes) * job.cost.in_lanes
    cached = min(max(CPU_BATCH_BYTES, lanes), memory) / job.cost.seed_bytes
    most = min(CPU_BATCH_SEEDS, cached, max(CPU_CHUNK_WORK / job.cost.seed_work, least))
    return 2 ** int(math.log2(max(most, 1)))


def _most_on_gpu(job: Job, least: int, memory: float) -> int:
    indexed = LARGEST_ARRAY / (job.cost.largest_array or job.cost.seed_bytes / 4)
    quick = max(GPU_CHUNK_WORK / job.cost.seed_work, least)
    held = MEMORY_SHARE * memory / job.cost.seed_bytes
    return max(1, int(min(GPU_MOST_RUNS / job.runs, held, indexed, quick)))


def _require_room_for_results(job: Job, machine: Machine) -> None:
    # Results exist several times over while they are merged and written, and the moments of each
    # device do so too.
    finals, curves = (floats_of(job.fixed, x) for x in (job.finals, job.curves))
    per_seed = 3 * 4 * (finals + job.settings.save_curves * curves) * job.settings.seeds
    moments = (5 * 16 + 16 * len(machine.devices[: job.settings.seeds])) * curves
    keys = "seeds" + (", or set save_curves=false" if job.settings.save_curves else "")
    keys = keys if per_seed > moments else "curve_points"
    require_memory("the results need", per_seed + moments, machine.host_bytes, keys)
