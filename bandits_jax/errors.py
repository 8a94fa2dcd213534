"""Failures that are the user's to fix. The command line prints them without a traceback."""


class BanditsError(Exception):
    """A failure whose message says what happened and what to do."""


class InputError(BanditsError, ValueError):
    """A setting, file or array that cannot be used."""


class LearnerError(BanditsError):
    """A learner that breaks the protocol or yields no distribution over the arms."""


class StorageError(BanditsError):
    """Results that cannot be saved, or that would replace different ones."""


def require(holds: bool, key: str, value: object, allowed: str) -> None:
    if not holds:
        raise InputError(f"{key}={value}: must be {allowed}")
