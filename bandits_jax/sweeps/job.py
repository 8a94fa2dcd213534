"""What an experiment hands to the runner."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import xarray as xr
from jaxtyping import Array, Float, PRNGKeyArray

from bandits_jax.results.identity import VERSION
from bandits_jax.results.windows import windows
from bandits_jax.settings import SweepSettings
from bandits_jax.sweeps.behaviour import experiment_version
from bandits_jax.sweeps.lineup import Lineup

Dims = tuple[str, ...]
Kernel = Callable[[PRNGKeyArray, Any], dict[str, Array]]


@dataclasses.dataclass(frozen=True)
class Job:
    experiment: str
    settings: SweepSettings
    lineup: Lineup
    kernel: Kernel
    """One seed's outputs, from its key and `inputs`; the output "valid" flags each learner."""
    inputs: Any
    finals: dict[str, Dims]
    """Outputs kept for every seed."""
    curves: dict[str, Dims]
    """Outputs kept as moments over the seeds."""
    metrics: tuple[str, ...]
    fixed: xr.Dataset
    """Coordinates, and figures that are the same for all seeds."""
    seed_bytes: int
    """Roughly the device memory that one seed needs while it runs."""
    size_keys: str
    """The keys to lower when that is too much."""
    runs: int
    """The runs that one seed stands for."""
    seed_work: float
    """Roughly the arithmetic operations of one seed, which bound a chunk's time."""
    largest_array: int | None = None
    """The elements of one seed's largest array, if well under what `seed_bytes` allows."""
    narrow: bool = False
    """Whether a CPU gains from a chunk with a seed for every lane of its vectors."""
    data_identity: dict[str, Any] = dataclasses.field(default_factory=dict)
    """Overrides for the settings that name data: what counts is its content, not its path."""
    offsets: dict[str, float] = dataclasses.field(default_factory=dict)
    """Added to outputs in float64, to undo a centring."""

    def __post_init__(self) -> None:
        if digests := tuple(program.digest for program in self.lineup.programs.values()):
            kernel = getattr(self.kernel, "func", self.kernel)
            object.__setattr__(self, "kernel", _kernel_for(kernel, digests))

    @property
    def config(self) -> dict[str, Any]:
        """Everything that determines a seed's results."""
        usual_draws = jax.config.values.get("jax_threefry_partitionable", True)
        return (
            {"experiment": self.experiment, "x64": jax.config.jax_enable_x64}
            | {VERSION: experiment_version(self.experiment, int(self.fixed.step[-1]))}
            | ({} if usual_draws else {"jax_threefry_partitionable": False})
            | self.settings.identity()
            | self.data_identity
            | self.lineup.config
        )

    def floats(self, outputs: dict[str, Dims]) -> int:
        """How many numbers one seed yields for these outputs."""
        return sum(int(np.prod([self.fixed.sizes[d] for d in dims])) for dims in outputs.values())


@functools.cache
def _kernel_for(kernel: Kernel, digests: tuple[str, ...]) -> Kernel:
    """A copy for these programs. JAX would reuse its trace of a class whose helper has changed."""
    return functools.partial(kernel)


def bin_ends(steps: int, width: int) -> Float[np.ndarray, " bins"]:
    return np.minimum(np.arange(width, steps + width, width), steps)


def time_coords(steps: int, width: int) -> dict[str, np.ndarray]:
    """The last step of each point of a curve, and of each window that smooths it."""
    ends = bin_ends(steps, width)
    return {"step": ends, "window": np.array([ends[span][-1] for span in windows(len(ends))])}


def smoothed(curve: Float[Array, "... points"]) -> Float[Array, "... windows"]:
    """One seed's curve as figures draw it: the spread of these cannot be had from the points'."""
    points, spans = jnp.arange(curve.shape[-1])[:, None], windows(curve.shape[-1])
    starts, stops = np.array([[(span.start, span.stop) for span in spans]]).transpose(2, 0, 1)
    # One product, which is far quicker to compile and to run than a mean for each window.
    shares = ((starts <= points) & (points < stops)) / (stops - starts)
    return jnp.matmul(curve, shares, precision="highest")
