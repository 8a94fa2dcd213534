"""Identifying a user's learner or world by what it computes, wherever its code is written."""

import functools
import hashlib
from collections.abc import Iterator, Mapping
from importlib import metadata
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import Literal

from bandits_jax.backend import full_precision, use_backend
from bandits_jax.backend.options import QUICK_TO_COMPILE
from bandits_jax.core.algorithm import over_variants
from bandits_jax.results.identity import Fingerprint
from bandits_jax.sweeps.description import is_key, without_addresses
from bandits_jax.sweeps.probes import Probe

# Parameters that only say what the source calls things.
LABELS = ("name", "debug", "debug_info")


class Program:
    """The probe of one learner or world, traced. Nothing is compiled until it is run."""

    def __init__(self, probe: Probe, entries: list[Any]) -> None:
        def run(entries: list[Any]) -> jax.Array:
            figures = [jnp.atleast_2d(over_variants(entry, probe)) for entry in entries]
            return jnp.nan_to_num(jnp.concatenate(figures)).mean(0)

        self._entries = entries
        # Or a GPU's coarser products would pass for an edit.
        with full_precision(), use_backend("reference"):
            self._traced = jax.jit(run).trace(entries)
        text = "\n".join(_words(self._traced.jaxpr))
        self.digest = hashlib.sha256(text.encode()).hexdigest()[:16]

    def fingerprint(self, probed: bool) -> Fingerprint:
        return Fingerprint({tracing_software(): self.digest}, self._outcome if probed else None)

    @functools.cached_property
    def _outcome(self) -> list[float]:
        with full_precision():
            # It runs for a moment, so optimising it would only delay the job.
            run = self._traced.lower().compile(QUICK_TO_COMPILE)
        return [float(f"{figure:.6g}") for figure in run(self._entries).tolist()]


def tracing_software() -> str:
    """All that can change the trace of a learner that was not edited."""
    return ", ".join(f"{x} {metadata.version(x)}" for x in ("bandits_jax", "jax", "optax", "numpy"))


def _words(value: Any) -> Iterator[str]:
    """A jaxpr or one of its parameters, without names, addresses or source lines."""
    if hasattr(value, "eqns"):
        yield from _words(list(getattr(value, "consts", ())))
        yield from _equations(getattr(value, "jaxpr", value))
    elif isinstance(value, Mapping):
        yield from _words(sorted(value.items(), key=lambda item: str(item[0])))
    elif isinstance(value, list | tuple):
        yield str(len(value))
        for inner in value:
            yield from _words(inner)
    elif is_key(value):
        yield from _words(jax.random.key_data(value))
    elif hasattr(value, "__array__") and not isinstance(value, type):
        array = np.asarray(value)
        yield f"{array.dtype}{array.shape} {hashlib.sha256(array.tobytes()).hexdigest()}"
    elif isinstance(value, set | frozenset):
        yield from sorted(map(str, value))
    elif isinstance(value, type) or not _is_function(value):
        yield without_addresses(str(value))


def _equations(jaxpr: Any) -> Iterator[str]:
    numbers: dict[Any, int] = {}

    def named(variables: list[Any]) -> Iterator[str]:
        for x in variables:
            if isinstance(x, Literal):
                yield from _words(np.asarray(x.val))
            else:
                yield f"{numbers.setdefault(x, len(numbers))}: {x.aval}"

    yield from named([*jaxpr.constvars, *jaxpr.invars])
    for equation in jaxpr.eqns:
        yield equation.primitive.name
        options = {key: x for key, x in equation.params.items() if key not in LABELS}
        yield from _words(options)
        yield from named([*equation.invars, *equation.outvars])
    yield from named(jaxpr.outvars)


def _is_function(value: Any) -> bool:
    """JAX wraps some functions, such as derivative rules, in objects that print their source."""
    return callable(value) or hasattr(value, "call_wrapped")
