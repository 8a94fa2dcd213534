"""All that the rest of the program knows of an experiment. This module loads no JAX."""

from collections.abc import Callable
from typing import Any, NamedTuple

from bandits_jax.settings import SweepSettings


class Experiment(NamedTuple):
    name: str
    """Its command, its module in this package, and its file in `conf/`."""
    summary: str
    keys: type[SweepSettings]
    examples: tuple[str, ...]
    make_job: Callable[..., Any]
    """From its settings and the choice of learners, a `Job`."""
    report: Callable[..., str]
    """From its results, their summary and the job's folder, the printout; it writes `tables`."""
    drawings: Callable[..., Any]
    """From panels of results and a `View`, each `Drawing` by name, the main figure first."""
    version: int = 1
    """Raise it whenever a change would make a saved seed come out differently, beyond rounding."""
    groups: tuple[str, ...] = ("learners", "launcher")
    """The folders of `conf/` that it chooses from."""
    lowest_wins: tuple[str, ...] = ()
    """The metrics of which less is better."""
    unranked: Callable[[Any], tuple[str, ...]] = lambda results: ()
    """Those of which, in these results, neither more nor less is."""
    tables: tuple[str, ...] = ()
    figures: tuple[str, ...] = ()
    """Those that every job saves beside the main one."""
    completed: Callable[[Any], Any] = lambda results: results
    """Merged results, with the variables that are derived from all their seeds."""
