"""The compiler's options for each device."""

from typing import Any

import jax

from bandits_jax.backend.forms import backend_of

# A loop over 32 arms is vectorised only if it is not unrolled first. XLA takes this option for the
# whole process or not at all.
KEEP_LOOPS = "--xla_backend_extra_options=xla_cpu_disable_loop_unrolling"
QUICK_TO_COMPILE: dict[str, Any] = {"xla_backend_optimization_level": 0}


def with_process_flags(flags: str) -> str:
    """`XLA_FLAGS` with ours added, unless it already has a value for them."""
    return flags if "xla_backend_extra_options" in flags else f"{flags} {KEEP_LOOPS}".strip()


def compiler_options(device: Any = None, *, only_built_ins: bool = False) -> dict[str, Any]:
    """The options that sweeps compile with, for [your own `jit`](library.md#call-the-kernels).

    Args:
        device: The device to compile for; by default the first local one.
        only_built_ins: Lets `max` and `min` skip a NaN, as this package's own code allows.

    Returns:
        XLA's options by name. There are none but for a CPU in the `cpu` form.

    Examples:
        >>> greedy = jax.jit(bj.greedy, compiler_options=bj.compiler_options())
        >>> greedy(jnp.array([0.2, 0.7])).tolist()
        [0.0, 1.0]
    """
    device = device or jax.local_devices()[0]
    if backend_of(device) != "cpu" or device.platform != "cpu":
        return {}
    return {
        # Library reductions cost more to call than the step's tiny sums take to compute.
        "xla_cpu_experimental_ynn_fusion_type": "LIBRARY_FUSION_TYPE_INDIVIDUAL_DOT",
        "xla_cpu_prefer_vector_width": 512,
        "xla_cpu_enable_fast_min_max": only_built_ins,
    }
