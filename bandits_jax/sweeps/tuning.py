"""The settings of JAX and XLA under which the kernels run fastest."""

import contextlib
import os
from typing import Any

import jax
import platformdirs

from bandits_jax.kernels.numerics import on_cpu

# A loop over 32 arms is vectorised only if it is not unrolled first. XLA takes this option for the
# whole process or not at all.
KEEP_LOOPS = "--xla_backend_extra_options=xla_cpu_disable_loop_unrolling"


def setup() -> None:
    """Give each CPU core a JAX device, let XLA vectorise short loops, and cache compiled programs.

    Call it before JAX computes anything. Choices already made through JAX's own settings stand.
    """
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the devices already fill the cores
    flags = os.environ.get("XLA_FLAGS", "")
    if "xla_backend_extra_options" not in flags:
        os.environ["XLA_FLAGS"] = f"{flags} {KEEP_LOOPS}".strip()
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


def compiler_options() -> dict[str, Any]:
    """What sweeps pass to `jax.jit` on this machine. Under them, `max` and `min` may skip a NaN."""
    if not on_cpu():
        return {}
    options = {
        # Library reductions cost more to call than the step's tiny sums take to compute.
        "xla_cpu_experimental_ynn_fusion_type": "LIBRARY_FUSION_TYPE_INDIVIDUAL_DOT",
        "xla_cpu_prefer_vector_width": 512,
        "xla_cpu_enable_fast_min_max": True,
    }
    if jax.__version_info__ < (0, 12):
        # The first pass removes the kernels' barriers too early; the second fails if they stay.
        options["xla_disable_hlo_passes"] = "cse_barrier_expander,small-while-loop-hoisting"
    return options
