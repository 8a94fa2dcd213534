"""Failures that are the user's to fix. The command line prints them without a traceback."""

from typing import Any


class BanditsError(Exception):
    """A failure whose message says what happened and what to do."""


class InputError(BanditsError, ValueError):
    """A setting, file or array that cannot be used."""


class LearnerError(BanditsError):
    """A learner that breaks the protocol or yields no distribution over the arms."""


class WorldError(BanditsError):
    """A world that breaks the protocol, or whose rounds cannot be played."""


class StorageError(BanditsError):
    """Results that cannot be saved, or that would replace different ones."""


def require(holds: bool, key: str, value: object, allowed: str) -> None:
    if not holds:
        raise InputError(f"{key}={value}: must be {allowed}")


def require_shape(name: str, array: Any, *shape: int | None) -> None:
    """`None` allows any length. Arrays of other sizes could broadcast or clamp without a word."""
    found = tuple(array.shape)
    if len(found) != len(shape) or any(
        n not in (None, m) for n, m in zip(shape, found, strict=True)
    ):
        wanted = ", ".join("any" if n is None else str(n) for n in shape)
        raise InputError(f"{name} has the shape {list(found)}: must be [{wanted}]")
