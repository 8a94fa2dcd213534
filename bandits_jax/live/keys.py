"""The settings of a live learner."""

from jaxtyping import PRNGKeyArray

from bandits_jax.core.draws import run_key
from bandits_jax.errors import require
from bandits_jax.settings import MAX_SEED, MAX_STEPS, Keys, key
from bandits_jax.tables.panel import MAX_EXPERTS

SAVED_KEYS = {"scale", "forecasts", "seed", "root_seed"}
"""The others only give the first room."""


class LiveKeys(Keys):
    scale: tuple[float, float] = key((0.0, 1.0), "The (low, high) range of values and rewards")
    forecasts: bool = key(False, "Whether a number is a forecast of the second of two arms")
    seed: int = key(0, "The index of the seed whose draws it makes", ge=0, le=MAX_SEED)
    root_seed: int = key(0, "The root of all random draws", ge=0, le=MAX_SEED)
    capacity: int | None = key(None, "The experts to make room for", ge=1, le=MAX_EXPERTS)
    panel: int | None = key(None, "The answers to one task to make room for", ge=1, le=MAX_EXPERTS)
    steps: int = key(10_000, "The decisions to plan for", ge=1, le=MAX_STEPS)

    @property
    def reward_scale(self) -> tuple[float, float]:
        """A decision on forecasts is right or wrong, whatever their unit."""
        return (0.0, 1.0) if self.forecasts else self.scale

    def run_key(self) -> PRNGKeyArray:
        """That of the same seed of a sweep."""
        return run_key(self.root_seed, self.seed)

    def check_combination(self) -> None:
        require(self.scale[0] < self.scale[1], "scale", self.scale, "(low, high), low first")
        fits = (self.panel or 1) <= (self.capacity or MAX_EXPERTS)
        require(fits, "panel", self.panel, f"at most capacity={self.capacity}")
