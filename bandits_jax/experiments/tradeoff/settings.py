"""The keys of `tradeoff`."""

import math
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from bandits_jax.errors import InputError, require
from bandits_jax.live.study.keys import StudyKeys
from bandits_jax.settings import (
    MAX_STEPS,
    FileName,
    Shares,
    SweepSettings,
    as_list,
    key,
)

FIVE_MEANS = [1.0, 1.5, 2.0, 4.0, 5.0]
FIVE_STDS = [math.sqrt(variance) for variance in (0.05, 0.1, 0.2, 4, 0.5)]
Outcome = Annotated[float, Field(ge=-1e15, le=1e15)]


class TradeoffSettings(StudyKeys, SweepSettings):
    curve_points: int = key(200, "The most points in a curve over time", ge=1, le=100_000)
    means: Annotated[list[Outcome], BeforeValidator(as_list)] | None = key(
        None, "The means of 2 to 1024 arms; null is the five-arm instance"
    )
    stds: Annotated[list[Annotated[Outcome, Field(ge=0)]], BeforeValidator(as_list)] | None = key(
        None, "The standard deviation of each Gaussian arm"
    )
    rewards: Literal["gaussian", "bernoulli"] = key("gaussian", "The arms' distribution")
    outcomes: FileName = key(None, "A table of arm,outcome rows to resample in place of means")
    title: str | None = key(None, "A name for the arms, shown in tables and figures")
    w: Shares = key([0.9], "One or more weights on reward against error, each from 0 to 1")
    steps: int = key(10_000, "Steps in a run, from twice the arms to 10 million", le=MAX_STEPS)

    def check_combination(self) -> None:
        super().check_combination()
        if self.outcomes is not None:
            if self.means or self.stds or self.rewards != "gaussian":
                raise InputError("outcomes gives the arms, so leave out means, stds and rewards")
        elif (self.arm, self.outcome) != ("arm", "outcome"):
            raise InputError("arm and outcome name the columns of a table: give it as outcomes")
        elif self.rewards == "bernoulli":
            inside = self.means is not None and all(0 <= mean <= 1 for mean in self.means)
            require(inside, "means", self.means, "a list from 0 to 1 for rewards=bernoulli")
            require(self.stds is None, "stds", self.stds, "left out for rewards=bernoulli")
        elif (self.means, self.stds) != (None, None):
            means, stds = len(self.means or []), len(self.stds or [])
            if means != stds:
                raise InputError(f"means has {means} values and stds has {stds}: give one per arm")
