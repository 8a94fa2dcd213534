"""The keys of `cdm`."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from bandits_jax.errors import InputError
from bandits_jax.settings import (
    MAX_ARMS,
    MAX_STEPS,
    Axis,
    FeedbackKeys,
    Share,
    Shares,
    SweepSettings,
    as_list,
    key,
)
from bandits_jax.worlds.perlin.design import Advice, Design, ExpertModel, Formulation


class CdmSettings(FeedbackKeys, SweepSettings):
    world: Any = key("perlin", "A built-in world's name, a `World`, or a Hydra config of one")
    arms: int = key(Design.arms, "The number of arms, 2 to 1024", ge=2, le=MAX_ARMS)
    experts: int = key(Design.experts, "The number of experts, 1 to 4096", ge=1, le=4096)
    configuration: Literal["homogeneous", "heterogeneous", "polarized"] = key(
        "homogeneous", "How the experts' biases spread around Δ"
    )
    deltas: Shares = key([i / 12 for i in range(13)], "One or more biases Δ, each from 0 to 1")
    expert_distances: (
        Annotated[list[Share], BeforeValidator(as_list), Field(min_length=1)] | None
    ) = key(Design.expert_distances, "Each expert's own bias, in place of deltas and configuration")
    steps: int = key(Design.steps, "Steps in a run, 1 to 10 million", ge=1, le=MAX_STEPS)
    expert_model: ExpertModel = key(Design.expert_model, "How experts learn their biased bandit")
    advice: Advice = key(Design.advice, "Estimated values, or greedy policies")
    confidence: Literal["none", "hindsight", "self_reported"] = key(
        "none", "The confidence that comes with the advice"
    )
    confidence_noise: Annotated[list[Annotated[float, Field(ge=0)]], *Axis] = key(
        [0.0], "One or more noise levels η on hindsight confidence"
    )
    keep_top: float = key(1.0, "The share of experts kept, best in hindsight first", gt=0, le=1)
    formulation: Formulation = key(
        Design.formulation, "A landscape for each arm, or a context for each arm"
    )
    linear_oracle: bool = key(False, "Add the best fixed linear rule, at the cost of a second pass")
    show_context: bool = key(Design.show_context, "Give the learners each round's context")
    grid: int = key(Design.grid, "Gradients along each side of a landscape, 2 to 17", ge=2, le=17)
    training_samples: int = key(
        Design.training_samples, "Samples per arm that train an expert", ge=1, le=4096
    )
    expert_ridge: float = key(
        Design.expert_ridge, "The ridge of the experts' regression, from 0.001", ge=1e-3
    )
    kernel_scale: float = key(
        Design.kernel_scale, "The factor on distances in the experts' kernels", gt=0, le=1e6
    )
    laplacian_share: Share = key(
        Design.laplacian_share, "The chance that an expert has the sharper kernel"
    )
    expert_exploration: float = key(
        Design.expert_exploration, "The weight on σ while kernel_ucb experts train", ge=0
    )
    camp_radius: Share = key(
        Design.camp_radius, "A polarized expert's distance from its camp's centre"
    )

    def check_combination(self) -> None:
        super().check_combination()
        if self.confidence == "self_reported" and self.expert_model == "oracle":
            raise InputError(
                "confidence=self_reported cannot go with expert_model=oracle: "
                "oracle experts have no uncertainty to report"
            )
        if self.expert_distances is not None:
            for name in sorted({"deltas", "configuration"} & self.model_fields_set):
                raise InputError(f"expert_distances places every expert, so leave out {name}")
        if self.confidence != "hindsight" and self.confidence_noise != [0]:
            raise InputError(
                f"confidence_noise={self.confidence_noise} needs confidence=hindsight, "
                f"not confidence={self.confidence}"
            )
