"""The simulations behind the paper's figures and claims, each run once and saved."""

import dataclasses
import functools
import logging
from pathlib import Path
from typing import Any

import xarray as xr

from bandits_jax.catalog import PAPER_LEARNERS
from bandits_jax.experiments.cdm.job import run_cdm
from bandits_jax.reproduce import ReproduceSettings
from bandits_jax.settings import DeviceSettings

log = logging.getLogger(__name__)

CONFIGURATIONS = ("homogeneous", "heterogeneous", "polarized")
NOISE_LEVELS = [0.0, 0.1, 1.0, 10.0]
VARIANTS: dict[str, dict[str, Any]] = {
    "plain": {"curve_points": 100, "save_curves": True},
    "top_half": {"keep_top": 0.5},
    # Constant confidence gives meta-CMAB no features, so its plain run serves here too.
    "confidence": {
        "confidence": "hindsight",
        "confidence_noise": NOISE_LEVELS,
        "learners": PAPER_LEARNERS[:3],
    },
    "probability": {"advice": "probability"},
    "disjoint": {"formulation": "disjoint"},
}
Size = tuple[int, int]


def run_keys(settings: ReproduceSettings) -> dict[str, Any]:
    """The keys that every job of a reproduction inherits."""
    return settings.model_dump(include={"seeds", "root_seed", *DeviceSettings.model_fields})


@dataclasses.dataclass
class Study:
    settings: ReproduceSettings
    folder: Path

    def __post_init__(self) -> None:
        self.results = functools.cache(self._results)

    @property
    def sizes(self) -> list[Size]:
        """Arms and experts of the paper's panels A to D."""
        many = self.settings.many
        return [(4, 4), (many, 4), (4, many), (many, many)]

    def _results(self, model: str, variant: str, configuration: str, size: Size) -> xr.Dataset:
        name = f"{model}/{variant}/configuration={configuration},arms={size[0]},experts={size[1]}"
        log.info("\n%s", name)
        keys: dict[str, Any] = {"learners": PAPER_LEARNERS, "curve_points": 1}
        results = run_cdm(
            **keys | VARIANTS[variant],
            **run_keys(self.settings),
            steps=self.settings.steps,
            expert_model=model,
            configuration=configuration,
            arms=size[0],
            experts=size[1],
            out=self.folder / name,
            progress=True,
        )
        if variant != "confidence":
            return results
        plain = self.results(model, "plain", configuration, size).scaled_reward
        rewards = results.scaled_reward.combine_first(plain).sel(learner=plain.learner)
        return results.drop_dims("learner").assign(scaled_reward=rewards)
