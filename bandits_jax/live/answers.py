"""Named experts' answers to one task, checked and put as numbers."""

import functools
import numbers
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from jaxtyping import Float, Int

from bandits_jax.errors import InputError, require
from bandits_jax.live.keys import LiveKeys
from bandits_jax.live.names import Names, is_gap
from bandits_jax.tables.panel import MAX_EXPERTS
from bandits_jax.tables.spellings import NUMBER, natural_order

GAVE_VALUES = -1
ARMS_SHOWN = 20
Scale = tuple[float, float]
_order = functools.lru_cache(2 * MAX_EXPERTS)(natural_order)


class Answers(NamedTuple):
    """A label takes two bytes, however many arms there are."""

    labels: Int[np.ndarray, " answers"]
    """The arm that each expert named, or `GAVE_VALUES`."""
    values: Float[np.ndarray, "valued arms"]

    @classmethod
    def of(cls, advice: Float[np.ndarray, "answers arms"]) -> "Answers":
        named = (advice.max(1) == 1) & (np.count_nonzero(advice, 1) == 1)
        return cls(np.where(named, advice.argmax(1), GAVE_VALUES), advice[~named])

    @property
    def advice(self) -> Float[np.ndarray, "answers arms"]:
        advice = (self.labels[:, None] == np.arange(self.values.shape[1])).astype(np.float32)
        advice[self.labels == GAVE_VALUES] = self.values
        return advice


def read_answers(given: Any, arms: Names, keys: LiveKeys) -> tuple[list[str], Answers]:
    """Those who answered, in the order in which a table lists them, and what they said."""
    if not isinstance(given, Mapping | pd.Series):
        raise InputError(f"answers={given!r:.80}: must be a dict from experts' names to answers")
    said = {expert_name(name): answer for name, answer in given.items()}
    if len(said) < len(given):
        raise InputError(f"answers names an expert twice, among {list(given.keys())!r:.200}")
    experts, labels, values = [], [], []
    for name in sorted(said, key=_order):
        if _is_silent(answer := said[name]):
            continue
        experts.append(name)
        if keys.forecasts and _reads_as_number(answer):
            if (chance := on_scale(answer, keys.scale)) is None:
                raise scale_error(f"answers[{name!r}]", answer, keys.scale)
            labels.append(GAVE_VALUES)
            values.append([1 - chance, chance])
        elif isinstance(answer, str | int | float) or getattr(answer, "ndim", None) == 0:
            labels.append(_arm(name, answer, arms))
        else:
            labels.append(GAVE_VALUES)
            values.append(_values(name, answer, arms, keys.scale))
    matrix = np.array(values, np.float32).reshape(len(values), len(arms))
    return experts, Answers(np.array(labels, int), matrix)


def expert_name(name: Any) -> str:
    """Names are text, as in a table: 7 is "7"."""
    if isinstance(name, str | numbers.Integral) and (text := str(name).strip()):
        return text
    raise InputError(f"expert {name!r:.80}: a name must be text or a whole number")


def on_scale(value: Any, scale: Scale) -> float | None:
    """`value` from 0 to 1, or None if it is no number within `scale`. Truths are its ends."""
    if getattr(value, "ndim", None) == 0:
        value = value.item()
    if isinstance(value, bool):
        return float(value)
    low, high = scale
    within = isinstance(value, float | int) and low <= value <= high
    return (value - low) / (high - low) if within else None


def scale_error(key: str, value: Any, scale: Scale) -> InputError:
    return InputError(f"{key}={value!r:.80}: must be a number from {scale[0]:g} to {scale[1]:g}")


def _is_silent(answer: Any) -> bool:
    if isinstance(answer, Mapping | pd.Series) and len(answer):
        return all(is_gap(value) for _, value in answer.items())
    return is_gap(answer)


def _reads_as_number(answer: Any) -> bool:
    """Text too, so that the forecast "1" is refused, and not taken for the arm 1."""
    if isinstance(answer, str):
        return bool(NUMBER.fullmatch(answer.strip()))
    return isinstance(answer, numbers.Number) or getattr(answer, "ndim", None) == 0


def _arm(expert: str, label: Any, arms: Names) -> int:
    if (arm := arms.find(label)) is None:
        shown = ", ".join(map(repr, arms.names[:ARMS_SHOWN])) + ", …" * (len(arms) > ARMS_SHOWN)
        raise InputError(
            f"answers[{expert!r}] names {label!r:.80}, which is none of the arms {shown}. "
            "An answer is an arm, a value for each arm, or None"
        )
    return arm


def _values(expert: str, answer: Any, arms: Names, scale: Scale) -> list[float]:
    if isinstance(answer, dict | Mapping | pd.Series):
        by_arm = {_arm(expert, arm, arms): value for arm, value in answer.items()}
        if len(by_arm) < len(answer):
            raise InputError(f"answers[{expert!r}] names an arm twice")
        by_arm = {arm: value for arm, value in by_arm.items() if not is_gap(value)}
    else:
        listed = isinstance(answer, list | tuple) or getattr(answer, "ndim", None) == 1
        if not (listed and len(answer) == len(arms)):
            allowed = f"an arm, a list of {len(arms)} values, a dict from arms to values, or None"
            require(False, f"answers[{expert!r}]", f"{answer!r:.80}", allowed)
        by_arm = dict(enumerate(answer.tolist() if hasattr(answer, "tolist") else answer))
    values = [1 / len(arms)] * len(arms)
    for arm, value in by_arm.items():
        if (share := on_scale(value, scale)) is None:
            raise scale_error(f"answers[{expert!r}][{arms.names[arm]!r}]", value, scale)
        values[arm] = share
    return values
