"""The experiments. Each is a module here that holds `EXPERIMENT`, and a file in `conf/`."""

import importlib
import pkgutil
from typing import Any

from bandits_jax import catalog
from bandits_jax.experiments.record import Experiment
from bandits_jax.settings import require_known


def names() -> list[str]:
    return [x.name for x in pkgutil.iter_modules(__path__) if x.name in catalog.choices("")]


def named(name: str) -> Experiment:
    require_known("experiment", name, names())
    return importlib.import_module(f"{__name__}.{name}").EXPERIMENT


def make_job(name: str, keys: dict[str, Any], learners: Any = None) -> Any:
    experiment = named(name)
    return experiment.make_job(experiment.keys.parse(keys), learners)
