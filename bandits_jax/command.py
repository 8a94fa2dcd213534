"""All that the command line knows of a command. This module loads no JAX, so help is quick."""

import pkgutil
from collections.abc import Callable
from typing import Any, NamedTuple

from bandits_jax.settings import Keys


class Command(NamedTuple):
    summary: str
    keys: type[Keys]
    examples: tuple[str, ...]
    run: Callable[..., str]
    """From its settings and its folder, the printout. With the group `learners`, it is also given
    their configs and the keys that a multirun sweeps."""
    groups: tuple[str, ...] = ()
    """The folders of `conf/` that it chooses from."""


def deferred(name: str, *first: Any) -> Callable[..., Any]:
    """The function `module:name`, imported only when it is called, with `first` as its start."""
    return lambda *arguments: pkgutil.resolve_name(name)(*first, *arguments)
