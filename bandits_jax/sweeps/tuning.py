"""The settings of JAX and XLA under which the kernels run fastest."""

import contextlib
import os

import jax
import platformdirs

from bandits_jax.backend.options import with_process_flags


def setup() -> None:
    """Give each CPU core a JAX device, let XLA vectorise short loops, and cache compiled programs.

    Call it before JAX computes anything. Choices already made through JAX's own settings stand.
    """
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the devices already fill the cores
    flags = os.environ.get("XLA_FLAGS", "")
    os.environ["XLA_FLAGS"] = with_process_flags(flags)
    if jax.config.values["jax_num_cpu_devices"] < 0 and "host_platform_device_count" not in flags:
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
