"""A mean beside its error, with as many digits as that error justifies."""

import math
from typing import Any

MOST_DIGITS = 7
"""What float32 holds: a smaller error is only rounding, unless the value has a large offset."""
LEAST_FELT = 1e-5
DIGITS_WITHOUT_ERROR = 4


def reach_of(std: Any, seeds: Any, band: str | None) -> Any:
    """How far a band reaches to each side of the mean."""
    if band == "ci":
        from scipy.special import stdtrit  # slow to load

        return stdtrit(seeds - 1, 0.975) * std / seeds**0.5
    return {"std": std, "sem": std / seeds**0.5}.get(str(band), std * math.nan)


def rounded(value: float, error: float) -> str:
    """To the place of the error's first digit, or of its second if the first is 1."""
    if not math.isfinite(value):
        return "-" if math.isnan(value) else str(value)
    if not _is_felt(value, error):
        large = abs(value) >= 10 ** (DIGITS_WITHOUT_ERROR - 1)
        return f"{round(value, 2):.15g}" if large else f"{value:z.{DIGITS_WITHOUT_ERROR}g}"
    places = -math.floor(math.log10(error / 2))
    return f"{round(value, places):z.{max(places, 0)}f}"


def with_error(mean: float, error: float, between: str = "±") -> str:
    if not (math.isfinite(mean) and _is_felt(mean, error)):
        return rounded(mean, error)
    return f"{rounded(mean, error)}{between}{rounded(error, error)}"


def as_setting(value: object) -> str:
    """With every digit that somebody typed, so that close values stay apart."""
    if not isinstance(value, float):
        return str(value)
    return f"{value:.12g}" if float(f"{value:.12g}") == value else f"{value:g}"


def as_interval(low: float, high: float) -> str:
    """A 95% one, which reaches about two standard errors each way."""
    error = (high - low) / 4
    return "-" if math.isnan(error) else f"[{rounded(low, error)}, {rounded(high, error)}]"


def with_interval(mean: float, low: float, high: float) -> str:
    error = (high - low) / 4
    return rounded(mean, error) + f" {as_interval(low, high)}" * _is_felt(mean, error)


def _is_felt(value: float, error: float) -> bool:
    return math.isfinite(error) and bool(error > min(abs(value) * 10**-MOST_DIGITS, LEAST_FELT))
