"""What the learners are told in a run of any world, and how the run is measured."""

import dataclasses
from typing import Literal

from bandits_jax.core.algorithm import Algorithm
from bandits_jax.core.feedback import AT_ONCE, Feedback
from bandits_jax.core.hyperparameters import require_choices
from bandits_jax.core.play import BLOCK
from bandits_jax.core.protocol import Problem
from bandits_jax.errors import InputError, require


class Conditions(Algorithm):
    """What the learners are told in a run of any world, and how the run is measured.

    Attributes:
        feedback: When rewards are told.
        confidence: `"hindsight"` gives each expert a confidence from their reward over the run.
        confidence_noise: The noise η on that confidence.
        kept_experts: Show the learners only this many of the experts, the best in hindsight.
        linear_oracle: Also play the best fixed linear rule in hindsight.
        bin_width: The steps in each point of a curve.
        block: The steps drawn at once, which sets only speed and memory.

    Examples:
        >>> conditions = bj.Conditions(feedback=bj.Feedback(delay=20), kept_experts=2)
        >>> conditions.shown(bj.Problem(arms=4, experts=8, steps=100)).experts
        2
    """

    _: dataclasses.KW_ONLY
    feedback: Feedback = AT_ONCE
    confidence: Literal["none", "hindsight"] = "none"
    confidence_noise: float = 0.0
    kept_experts: int | None = None
    linear_oracle: bool = False
    bin_width: int = 1
    block: int = BLOCK

    def __post_init__(self) -> None:
        require_choices(self)

    @property
    def needs_hindsight(self) -> bool:
        """Whether the world is gone through once before it is played."""
        return self.confidence == "hindsight" or bool(self.kept_experts) or self.linear_oracle

    def shown(self, problem: Problem) -> Problem:
        """A world's problem as the learners meet it."""
        kept = problem.experts if self.kept_experts is None else self.kept_experts
        require(1 <= kept <= problem.experts, "kept_experts", kept, "from 1 to experts")
        if self.needs_hindsight and problem.slots is not None:
            raise InputError(
                "hindsight confidence, keep_top and linear_oracle need a row for every expert, "
                "and this world's rounds name their experts by ids"
            )
        return dataclasses.replace(problem, experts=kept)
