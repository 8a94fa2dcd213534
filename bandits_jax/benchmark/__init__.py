"""Checking and timing the simulator on the device at hand."""

from bandits_jax.command import Command, deferred
from bandits_jax.settings import DeviceSettings, key


class BenchmarkSettings(DeviceSettings):
    seconds: float = key(2.0, "About how long to time each case, twice", gt=0, le=60)


COMMAND = Command(
    "Check this machine against the reference figures, and time it",
    BenchmarkSettings,
    ("out=speed",),
    deferred(f"{__name__}.run:benchmark"),
)
