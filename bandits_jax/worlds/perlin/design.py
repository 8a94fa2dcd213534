"""The Perlin world's parameters. This module loads no JAX, so that help is quick."""

import dataclasses
from collections.abc import Sequence
from typing import Literal

from bandits_jax.core.sizes import Sizes

ExpertModel = Literal["kernel_ridge", "kernel_ucb", "oracle"]
Advice = Literal["value", "probability"]
Formulation = Literal["shared", "disjoint"]


@dataclasses.dataclass(frozen=True, kw_only=True)
class Design(Sizes):
    delta: float | None = None
    spread: float = 0.0
    polarized: bool = False
    camp_radius: float = 0.05
    expert_distances: Sequence[float] | None = None
    grid: int = 5
    expert_model: ExpertModel = "kernel_ridge"
    training_samples: int = 100
    expert_ridge: float = 0.1
    kernel_scale: float = 12**0.5
    laplacian_share: float = 0.5
    expert_exploration: float = 1.0
    advice: Advice = "value"
    formulation: Formulation = "shared"
    confidence: Literal["none", "self_reported"] = "none"
    show_context: bool = False
    experts_at_once: int = 1
