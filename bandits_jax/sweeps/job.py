"""What an experiment hands to the runner."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import xarray as xr
from jaxtyping import Array, Float, Int, PRNGKeyArray

from bandits_jax.backend import matmul
from bandits_jax.results.identity import VERSION, WORLD, Fingerprints
from bandits_jax.results.layout import Layout
from bandits_jax.results.windows import windows
from bandits_jax.settings import SweepSettings
from bandits_jax.sweeps.behaviour import experiment_version
from bandits_jax.sweeps.fingerprint import Program
from bandits_jax.sweeps.lineup import Lineup

Dims = tuple[str, ...]
OneSeed = Callable[[PRNGKeyArray, Any], dict[str, Array]]


class Cost(NamedTuple):
    """Roughly what one seed takes. It gives a plan, which the compiler's report corrects."""

    seed_bytes: int
    seed_work: float
    """Its arithmetic operations, which bound a chunk's time."""
    size_keys: str
    """The keys to lower when it takes too much memory."""
    largest_array: int | None = None
    """The elements of its largest array, if well under what `seed_bytes` allows."""
    in_lanes: bool = False
    """Whether a CPU gains from a chunk with a seed for every lane of its vectors."""


@dataclasses.dataclass(frozen=True)
class Job:
    experiment: str
    version: int
    settings: SweepSettings
    lineup: Lineup
    one_seed: OneSeed
    """Outputs from a seed's key and `inputs`. "valid" flags each learner, "sound" the world."""
    inputs: Any
    finals: dict[str, Dims]
    """Outputs kept for every seed."""
    curves: dict[str, Dims]
    """Outputs kept as moments over the seeds."""
    metrics: tuple[str, ...]
    fixed: xr.Dataset
    """Coordinates, and figures that are the same for all seeds."""
    layout: Layout
    cost: Cost
    runs: int
    """The runs that one seed stands for."""
    design: dict[str, Any]
    """The settings that determine a seed's results, apart from the learners."""
    data_identity: dict[str, Any] = dataclasses.field(default_factory=dict)
    """Overrides for the settings that name data: what counts is its content, not its path."""
    offsets: dict[str, float] = dataclasses.field(default_factory=dict)
    """Added to outputs in float64, to undo a centring."""
    world_program: Program | None = None
    """What the world computes, if it runs the user's own code."""
    leaner_inputs: Any = None
    """Inputs that give the same outputs in less memory."""
    completed: Callable[[xr.Dataset], xr.Dataset] = lambda results: results

    def __post_init__(self) -> None:
        if digests := tuple(program.digest for program in self.programs.values()):
            one_seed = getattr(self.one_seed, "func", self.one_seed)
            object.__setattr__(self, "one_seed", _copy_for(one_seed, digests))

    @property
    def programs(self) -> dict[str, Program]:
        return self.lineup.programs | ({WORLD: self.world_program} if self.world_program else {})

    def fingerprints(self, probed: bool) -> Fingerprints:
        """Only results that are saved need `probed` ones, which cost a compilation."""
        return {name: program.fingerprint(probed) for name, program in self.programs.items()}

    @property
    def config(self) -> dict[str, Any]:
        """Everything that determines a seed's results."""
        usual_draws = jax.config.values.get("jax_threefry_partitionable", True)
        return (
            {"experiment": self.experiment, "x64": jax.config.jax_enable_x64}
            | {VERSION: experiment_version(self.version, int(self.fixed.step[-1]))}
            | ({} if usual_draws else {"jax_threefry_partitionable": False})
            | self.design
            | self.data_identity
            | self.lineup.config
        )


def floats_of(fixed: xr.Dataset, outputs: dict[str, Dims]) -> int:
    """How many numbers one seed yields for these outputs."""
    return sum(int(np.prod([fixed.sizes[dim] for dim in dims])) for dims in outputs.values())


@functools.cache
def _copy_for(one_seed: OneSeed, digests: tuple[str, ...]) -> OneSeed:
    """A copy for these programs. JAX would reuse its trace of a class whose helper has changed."""
    return functools.partial(one_seed)


def bin_ends(steps: int, width: int) -> Float[np.ndarray, " bins"]:
    return np.minimum(np.arange(width, steps + width, width), steps)


def time_coords(steps: int, width: int) -> dict[str, np.ndarray]:
    """The last step of each point of a curve, and of each window that smooths it."""
    ends = bin_ends(steps, width)
    return {"step": ends, "window": np.array([ends[span][-1] for span in windows(len(ends))])}


def smoothed(curve: Float[Array, "... points"]) -> Float[Array, "... windows"]:
    """One seed's curve as figures draw it: the spread of these cannot be had from the points'."""
    starts, stops, points = _window_bounds(curve.shape[-1])
    # One product, which is far quicker to compile and to run than a mean for each window.
    return matmul(curve, ((starts <= points) & (points < stops)) / (stops - starts))


def accumulated(sums: Float[Array, "... points"]) -> Float[Array, "... windows"]:
    """The total up to the end of each window."""
    _, stops, points = _window_bounds(sums.shape[-1])
    return matmul(sums, (points < stops).astype(float))


def _window_bounds(count: int) -> tuple[Int[Array, "#points #windows"], ...]:
    starts, stops = jnp.array([[(span.start, span.stop) for span in windows(count)]]).transpose(
        2, 0, 1
    )
    return starts, stops, jnp.arange(count)[:, None]
