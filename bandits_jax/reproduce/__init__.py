"""`bandits-jax reproduce`: the figures and claims of the paper and of the poster."""

from typing import Annotated, Literal

from bandits_jax.command import Command, deferred
from bandits_jax.settings import MAX_SEED, Axis, DeviceSettings, key
from bandits_jax.worlds.perlin.design import Design, ExpertModel


class ReproduceSettings(DeviceSettings):
    seeds: int = key(100, "Seeds behind every point, at least 2", ge=2, le=MAX_SEED)
    root_seed: int = key(0, "The root of all random draws", ge=0, le=MAX_SEED)
    expert_model: ExpertModel = key(Design.expert_model, "The experts behind the paper's figures")
    sources: Annotated[list[Literal["paper", "poster"]], *Axis] = key(
        ["paper", "poster"], "What to reproduce: the expert-bias paper, the trade-off poster"
    )
    many: int = key(32, "The larger count of arms and experts; lower it for a trial", ge=5, le=128)
    steps: int = key(
        Design.steps, "Steps in a run of the paper; lower it for a trial", ge=20, le=100_000
    )


COMMAND = Command(
    "Draw every figure of the paper and the poster, and test their claims",
    ReproduceSettings,
    ("out=reproduction",),
    deferred(f"{__name__}.run:reproduce"),
)
