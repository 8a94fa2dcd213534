"""The keys that a simulated study and a real one share."""

import math
from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import BeforeValidator

from bandits_jax.errors import InputError, require
from bandits_jax.settings import MAX_STEPS, Keys, Share, key
from bandits_jax.tables.keys import Column


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else value


def _as_name(value: Any) -> Any:
    """Arms are often named by numbers."""
    return str(value) if isinstance(_plain(value), int | float) else value


def _shares(value: Any) -> Any:
    """The command line leaves a dict as text if its names have accents or quotes."""
    if isinstance(value, str) and value.startswith("{") and value.endswith("}"):
        pairs = (entry.rpartition(":") for entry in value[1:-1].split(","))
        return {name.strip().strip("'\""): share.strip() for name, _, share in pairs}
    return value.to_dict() if hasattr(value, "to_dict") else _plain(value)


ArmName = Annotated[str, BeforeValidator(_as_name)]


class StudyKeys(Keys):
    arm: Column = key("arm", "The column of arms in outcomes, by header or position from 0")
    outcome: Column = key("outcome", "The column of outcomes; higher is better")
    control: ArmName | None = key(
        None, "The arm to compare the others with; null is one named control, placebo or baseline"
    )
    batch: int = key(1, "Participants in a group; outcomes come after each", ge=1, le=MAX_STEPS)
    eta: float = key(1.0, "Learners with forcing give every arm eta·√t pulls", ge=0)
    lambda_min: Annotated[Share | list[Share] | dict[ArmName, Share], BeforeValidator(_shares)] = (
        key(
            0.0,
            "The least share of any arm, up to 1/arms; or {arm:share}, or a list of one for each",
        )
    )

    def least_shares(self, arms: Sequence[str], in_doubt: bool = False) -> float | list[float]:
        """`lambda_min`, unless these arms cannot have it, or it needs an order that is in doubt."""
        least, count = self.lambda_min, len(arms)
        if isinstance(least, dict):
            least = _in_order(least, arms)
        elif in_doubt and isinstance(least, list) and len(least) == count and len(set(least)) > 1:
            raise InputError(
                f"lambda_min={least}: the order of the arms ({', '.join(arms)}) is ambiguous, "
                "so give the shares by name, as in lambda_min='{NAME:SHARE,NAME:SHARE}'"
            )
        if isinstance(least, list):
            each = f"one share for each of the {count} arms: {', '.join(arms)}"
            require(len(least) == count, "lambda_min", least, each)
            require(
                math.fsum(least) <= 1 + 1e-9, "lambda_min", least, "shares that sum to at most 1"
            )
        else:
            require(least <= 1 / count, "lambda_min", least, f"at most 1/{count} for {count} arms")
        return least


def _in_order(shares: dict[str, float], arms: Sequence[str]) -> list[float]:
    """An arm that is not named has no least share."""
    from bandits_jax.tables.outcomes import arm_places  # loads pandas

    by_place = dict(
        zip(arm_places([x.strip() for x in shares], arms), shares.values(), strict=True)
    )
    known = -1 not in by_place and len(by_place) == len(shares)
    require(known, "lambda_min", shares, f"shares of different arms among {', '.join(arms)}")
    return [by_place.get(place, 0.0) for place in range(len(arms))]
