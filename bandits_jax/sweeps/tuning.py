"""Setting up a process for sweeps."""

import contextlib
import logging
import os

import jax
import platformdirs

from bandits_jax.backend.options import with_process_flags
from bandits_jax.sweeps.limits import usable_cores, visible_gpus

USUAL_GPU_SHARE = 0.75


def setup(memory_gb: float | None = None) -> None:
    """[Tune the process](library.md#run-a-sweep) for sweeps. Call it before JAX computes anything.

    It gives each CPU core a JAX device, has JAX take GPU memory only as needed, stops XLA from
    unrolling loops on a CPU, and turns on the compilation cache. Choices already made through JAX's
    own settings stand.

    Args:
        memory_gb: The most that JAX may hold on each GPU.

    Examples:
        >>> import os
        >>> bj.setup()
        >>> "XLA_PYTHON_CLIENT_PREALLOCATE" in os.environ
        True
    """
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the devices already fill the cores
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    if memory_gb and (gpus := visible_gpus()):
        limit_gpu_share(memory_gb * 1e9 / max(gpus.values()))
    flags = os.environ.get("XLA_FLAGS", "")
    os.environ["XLA_FLAGS"] = with_process_flags(flags)
    if jax.config.values["jax_num_cpu_devices"] < 0 and "host_platform_device_count" not in flags:
        with contextlib.suppress(RuntimeError):  # JAX has started: its devices are fixed
            jax.config.update("jax_num_cpu_devices", usable_cores())
    if jax.config.values["jax_compilation_cache_dir"] is None:
        with contextlib.suppress(OSError):  # a read-only home only costs compile time
            # Private, because whoever can write compiled programs can run code.
            cache = platformdirs.user_cache_path("bandits_jax")
            cache.mkdir(mode=0o700, parents=True, exist_ok=True)
            jax.config.update("jax_compilation_cache_dir", str(cache))
            jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.3)
    logging.getLogger("jax._src.xla_bridge").addFilter(_in_one_line)


def limit_gpu_share(share: float) -> None:
    """Lower the share of each GPU's memory that JAX may take."""
    # JAX has two names for this, and refuses both at once.
    older = "XLA_PYTHON_CLIENT_MEM_FRACTION"
    name = older if older in os.environ else "XLA_CLIENT_MEM_FRACTION"
    os.environ[name] = f"{min(share, float(os.getenv(name, USUAL_GPU_SHARE))):.4f}"


def _in_one_line(record: logging.LogRecord) -> bool:
    """JAX logs a traceback when its GPU plugin finds no usable device, and goes on without it."""
    if record.exc_info:
        reason = " ".join(str(record.exc_info[1]).split())
        record.msg, record.args, record.exc_info = "No GPU can be used: %s", (reason,), None
    return True
