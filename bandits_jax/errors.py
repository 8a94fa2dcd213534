"""Failures that are the user's to fix. The command line prints them without a traceback."""

from typing import Any


class BanditsError(Exception):
    """A failure whose message says what happened and what to do.

    It is the base of `InputError`, `LearnerError`, `WorldError` and `StorageError`.

    Examples:
        >>> try:
        ...     bj.Feedback(delay=-1)
        ... except bj.BanditsError as error:
        ...     print(error)
        delay=-1: must be at least 0
    """


class InputError(BanditsError, ValueError):
    """A setting, file or array that cannot be used.

    Examples:
        >>> bj.Problem(arms=0, experts=4, steps=100)
        Traceback (most recent call last):
        bandits_jax.errors.InputError: arms=0: must be a whole number from 1
    """


class LearnerError(BanditsError):
    """A learner that breaks the protocol or yields no distribution over the arms.

    Examples:
        >>> class Eager(bj.Learner):
        ...     def act(self, state, round, noise):
        ...         return jnp.ones(round.problem.arms), None
        >>> bj.check_learner(Eager())
        Traceback (most recent call last):
        bandits_jax.errors.LearnerError: Eager, ... probabilities that do not sum to 1 at step 0
    """


class WorldError(BanditsError):
    """A world that breaks the protocol, or whose rounds cannot be played.

    Examples:
        >>> bj.check_world(bj.TaskTable(bj.Tasks(jnp.ones((3, 1, 2)), jnp.full((3, 2), 5.0))))
        Traceback (most recent call last):
        bandits_jax.errors.WorldError: TaskTable: ... rewards that are not from 0 to 1 at step 0
    """


class StorageError(BanditsError):
    """Results that cannot be saved, or that would replace different ones.

    Examples:
        >>> results = bj.run_tradeoff(["uniform"], steps=20, seeds=2, out="taken")
        >>> bj.run_tradeoff(["uniform"], steps=30, seeds=2, out="taken")
        Traceback (most recent call last):
        bandits_jax.errors.StorageError: ...steps...
    """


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
