"""All that the command line knows of a command. This module loads no JAX, so help is quick."""

import pkgutil
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from bandits_jax.settings import Keys


class Request(NamedTuple):
    """What the command line gives one job, beside its settings."""

    folder: Path
    learners: dict[str, Any]
    """Their configs, by label."""
    swept: dict[str, Any]
    """This job's values of the keys that a multirun sweeps."""


class Command(NamedTuple):
    summary: str
    keys: type[Keys]
    examples: tuple[str, ...]
    run: Callable[[Any, Request], str]
    """From its settings and the rest of the request, the printout."""
    groups: tuple[str, ...] = ()
    """The folders of `conf/` that it chooses from."""


def deferred(name: str, *first: Any) -> Callable[..., Any]:
    """The function `module:name`, imported only when it is called, with `first` as its start."""
    return lambda *arguments: pkgutil.resolve_name(name)(*first, *arguments)
