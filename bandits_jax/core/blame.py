"""Turning a failure in a user's code into a message that names the method."""

import contextlib
import traceback
from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp

from bandits_jax.errors import BanditsError, LearnerError


@contextlib.contextmanager
def blaming(name: str, method: str, kind: type[BanditsError] = LearnerError) -> Iterator[None]:
    try:
        yield
    except BanditsError:
        raise
    except jax.errors.JAXTypeError as error:
        raise kind(
            f"{name}: {method} treats an array or a float field as a Python value. "
            "Use jnp.where in place of if, and jax.numpy in place of numpy and math."
        ) from error
    except Exception as error:
        raise kind(f"{name}: {method} failed: {explained(error)}") from error


def explained(error: BaseException) -> str:
    """An error's message or, for a bare `assert` and the like, the line that raised it."""
    if str(error):
        return str(error)
    frame = traceback.extract_tb(error.__traceback__)[-1]
    place = f"{type(error).__name__} in {frame.filename}, line {frame.lineno}"
    return f"{place}: {frame.line}" if frame.line else place


def require_same_state(before: Any, after: Any) -> None:
    if (made := _signature(after)) != (given := _signature(before)):
        raise TypeError(
            f"it returns {made} for the state {given}; "
            "structure, shapes and dtypes must stay the same"
        )


def _signature(state: Any) -> Any:
    return jax.tree.map(lambda x: f"{jnp.asarray(x).dtype}{list(jnp.shape(x))}", state)
