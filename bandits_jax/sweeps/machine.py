"""The devices and memory at hand."""

from typing import Any, NamedTuple

import jax
import psutil

from bandits_jax.errors import InputError
from bandits_jax.settings import SweepSettings
from bandits_jax.sweeps.limits import memory_limit

PROGRAM_BYTES = 0.6e9  # Python, the libraries and the compiler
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
        spare = max(min(allowed, memory_limit()) - PROGRAM_BYTES, 0)
        host = min(psutil.virtual_memory().available, spare)
        own = (devices[0].memory_stats() or {}).get("bytes_limit", host)
        return cls(devices, host, min(own, allowed))

    @property
    def is_cpu(self) -> bool:
        return self.devices[0].platform == "cpu"


def require_memory(what: str, needed: float, available: float, keys: str) -> None:
    if needed > available:
        raise InputError(
            f"{what} about {needed / 1e9:.3g} GB of memory and {available / 1e9:.3g} GB "
            f"is available: allow more, or lower {keys}"
        )
