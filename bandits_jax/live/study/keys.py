"""The keys that a simulated study and a real one share."""

import math
from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import BeforeValidator

from bandits_jax.errors import require
from bandits_jax.settings import MAX_STEPS, Keys, Share, key
from bandits_jax.tables.keys import Column

MAX_ARMS = 1024


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else value


def _as_name(value: Any) -> Any:
    """Arms are often named by numbers."""
    return str(value) if isinstance(_plain(value), int | float) else value


ArmName = Annotated[str, BeforeValidator(_as_name)]


class StudyKeys(Keys):
    arm: Column = key("arm", "The column of arms in outcomes, by header or position from 0")
    outcome: Column = key("outcome", "The column of outcomes; higher is better")
    control: ArmName | None = key(
        None, "The arm to compare the others with; null is one named control, or else the first"
    )
    batch: int = key(1, "Participants in a group; outcomes come after each", ge=1, le=MAX_STEPS)
    eta: float = key(1.0, "Learners with forcing give every arm eta·√t pulls", ge=0)
    lambda_min: Annotated[Share | list[Share], BeforeValidator(_plain)] = key(
        0.0, "The least share of any arm, from 0 to 1/arms, or a list of one for each arm"
    )

    def least_shares(self, arms: Sequence[str]) -> float | list[float]:
        """`lambda_min`, unless these arms cannot have it."""
        least, count = self.lambda_min, len(arms)
        if isinstance(least, list):
            each = f"one share for each of the {count} arms: {', '.join(arms)}"
            require(len(least) == count, "lambda_min", least, each)
            require(
                math.fsum(least) <= 1 + 1e-9, "lambda_min", least, "shares that sum to at most 1"
            )
        else:
            require(least <= 1 / count, "lambda_min", least, f"at most 1/{count} for {count} arms")
        return least
