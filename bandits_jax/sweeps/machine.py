"""The devices and memory at hand, and how many seeds to put on each device at once."""

import contextlib
import os
from typing import Any, NamedTuple

import jax
import platformdirs
import psutil

from bandits_jax.errors import InputError
from bandits_jax.settings import SweepSettings
from bandits_jax.sweeps.job import Job

# A CPU is fastest while its batch stays in cache; a GPU wants as much work as it can hold.
CPU_BATCH_BYTES = 16e6
CPU_BATCH_SEEDS = 64
MEMORY_SHARE = 0.4  # plans rest on estimates, so they leave a margin
CPU_COMPILER_OPTIONS = {
    # Library reductions cost more to call than the step's tiny sums take to compute.
    "xla_cpu_experimental_ynn_fusion_type": "LIBRARY_FUSION_TYPE_INDIVIDUAL_DOT",
    "xla_cpu_prefer_vector_width": 512,
    "xla_cpu_enable_fast_min_max": True,
}


def setup() -> None:
    """Give each CPU core a JAX device, and keep compiled programs in the user's cache folder.

    Call it before JAX computes anything. Choices already made through JAX's own settings stand.
    """
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the devices already fill the cores
    forced = "host_platform_device_count" in os.environ.get("XLA_FLAGS", "")
    if jax.config.values["jax_num_cpu_devices"] < 0 and not forced:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        with contextlib.suppress(RuntimeError):  # JAX has started: its devices are fixed
            jax.config.update("jax_num_cpu_devices", cores)
    if jax.config.values["jax_compilation_cache_dir"] is None:
        with contextlib.suppress(OSError):  # a read-only home only costs compile time
            # Private, because whoever can write compiled programs can run code.
            cache = platformdirs.user_cache_path("bandits_jax")
            cache.mkdir(mode=0o700, parents=True, exist_ok=True)
            jax.config.update("jax_compilation_cache_dir", str(cache))
            jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.3)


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
        room = min(CPU_BATCH_BYTES, machine.device_bytes / len(devices))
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
