"""The devices and memory at hand, and how many seeds to put on each device at once."""

import os
from typing import Any, NamedTuple

import jax
import psutil

from bandits_jax.backend.cpu.sums import VECTOR_WIDTH
from bandits_jax.errors import InputError
from bandits_jax.settings import SweepSettings
from bandits_jax.sweeps.job import Job

# A CPU is fastest while its batch stays in cache; a GPU wants as much work as it can hold.
CPU_BATCH_BYTES = 16e6
CPU_BATCH_SEEDS = 64
LANE_BATCH_BYTES = 64e6  # worth leaving the cache for, to put a seed in every lane of a vector
MEMORY_SHARE = 0.4  # plans rest on estimates, so they leave a margin


class Machine(NamedTuple):
    devices: tuple[Any, ...]
    host_bytes: float
    device_bytes: float
    """The memory of one accelerator, or that which all CPU devices share."""

    @classmethod
    def find(cls, settings: SweepSettings) -> "Machine":
        devices = tuple(jax.local_devices()[: settings.devices])
        allowed = (settings.memory_gb or float("inf")) * 1e9
        granted = float(os.environ.get("SLURM_MEM_PER_NODE", 0)) * 2**20 or float("inf")
        host = min(psutil.virtual_memory().available, granted, allowed)
        own = (devices[0].memory_stats() or {}).get("bytes_limit", host)
        return cls(devices, host, min(own, allowed))

    @property
    def is_cpu(self) -> bool:
        return self.devices[0].platform == "cpu"


class Plan(NamedTuple):
    devices: tuple[Any, ...]
    chunk_seeds: int
    """The seeds on each device in one call."""

    @property
    def description(self) -> str:
        return f"{len(self.devices)} x {self.devices[0].device_kind}"


def make_plan(job: Job, seeds: int, chunk_seeds: int | None) -> Plan:
    """Size the chunks for `seeds` more seeds, or refuse a job that memory cannot hold."""
    machine = Machine.find(job.settings)
    # Results exist up to three times over while they are merged and written.
    kept = job.floats(job.finals) + job.settings.save_curves * job.floats(job.curves)
    results_bytes = 3 * (4 * kept * job.settings.seeds + 16 * job.floats(job.curves))
    keys = "seeds" + (", or set save_curves=false" if job.settings.save_curves else "")
    require_memory("one seed needs", job.seed_bytes, machine.device_bytes, job.size_keys)
    require_memory("the results need", results_bytes, machine.host_bytes, keys)

    devices = machine.devices[:seeds]
    if machine.is_cpu:
        devices = devices[: int(machine.device_bytes // job.seed_bytes)]
        lanes = min(LANE_BATCH_BYTES, VECTOR_WIDTH * job.seed_bytes) * job.narrow
        room = min(max(CPU_BATCH_BYTES, lanes), machine.device_bytes / len(devices))
        fitting = min(CPU_BATCH_SEEDS, 2 ** (max(1, int(room // job.seed_bytes)).bit_length() - 1))
    else:
        most = max(1, int(MEMORY_SHARE * machine.device_bytes // job.seed_bytes))
        calls = -(-seeds // (most * len(devices)))
        fitting = -(-seeds // (calls * len(devices)))
    if chunk_seeds is not None:
        sharing = len(devices) if machine.is_cpu else 1
        needed = chunk_seeds * sharing * job.seed_bytes
        require_memory("a chunk needs", needed, machine.device_bytes, "chunk_seeds")
    return Plan(devices, chunk_seeds or min(fitting, -(-seeds // len(devices))))


def require_memory(what: str, needed: float, available: float, keys: str) -> None:
    if needed > available:
        raise InputError(
            f"{what} about {needed / 1e9:.3g} GB of memory and {available / 1e9:.3g} GB "
            f"is available: lower {keys}"
        )
