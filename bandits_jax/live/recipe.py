"""How a file names its learner. Only this package's own classes are ever built from one."""

import dataclasses
import functools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hydra.utils import get_object

from bandits_jax import catalog
from bandits_jax.core.algorithm import Algorithm, is_built_in, require_one_setting
from bandits_jax.core.hyperparameters import as_annotated, listed_fields
from bandits_jax.core.protocol import Learner
from bandits_jax.errors import InputError, require
from bandits_jax.live.file import CONTENT_ERRORS, readable
from bandits_jax.settings import require_known
from bandits_jax.sweeps.building import build
from bandits_jax.sweeps.description import describe

Recipe = dict[str, Any]


def chosen_learner(choice: Any) -> Learner:
    if isinstance(choice, str):
        require_known("learner", choice, _configs())
        choice = _configs()[choice]
    learner = build("learner", choice, Learner)
    for name, values in listed_fields(learner).items():
        require(False, f"learner.{name}", values, "one value")
    require_one_setting(learner)
    return as_annotated(learner)


def recipe_of(value: Any) -> Recipe:
    """A built-in's defaults are left out, so that it follows those of a later release."""
    if not isinstance(value, Algorithm):
        kind = "value" if value is None or isinstance(value, str | int | float) else "own value"
        name = next((name for name, x in _built_ins().items() if x is value), None)
        return {"function": name} if name else {kind: dict(describe("", value))[""]}
    ours = _built_ins().get(type(value).__name__) is type(value)
    settings = {
        field.name: recipe
        for field in dataclasses.fields(value)  # type: ignore[arg-type]
        for recipe in [recipe_of(getattr(value, field.name))]
        if not (ours and recipe == recipe_of(field.default))
    }
    return {"class" if ours else "own class": type(value).__name__, "settings": settings}


def saved_learner(path: Path, recipe: Recipe, given: Any) -> Learner:
    with readable(path):
        saved = _written(recipe)
    if given is not None:
        if (own := recipe_of(learner := chosen_learner(given))) != recipe:
            raise InputError(f"learner={_written(own)}: must be {saved}, which {path} holds")
        return learner
    try:
        learner = _built(recipe)
        require(isinstance(learner, Learner), "learner", saved, "a learner")
        return chosen_learner(learner)
    except CONTENT_ERRORS:
        raise InputError(
            f"{path} holds the learner {saved}, which is not built in: pass it as learner="
        ) from None


def _built(recipe: Recipe) -> Any:
    """Raises a `KeyError` if any part is not built in."""
    if "value" in recipe:
        return recipe["value"]
    if "function" in recipe:
        return _built_ins()[recipe["function"]]
    settings = {name: _built(inner) for name, inner in recipe["settings"].items()}
    kind = _built_ins()[recipe["class"]]
    if not is_built_in(kind):
        raise KeyError(recipe["class"])
    return kind(**settings)


def _written(recipe: Recipe) -> str:
    """As one would type it."""
    what = next(x for kind, x in recipe.items() if kind != "settings")
    if "settings" not in recipe:
        return f"{what!r:.80}"
    return f"{what}({', '.join(f'{k}={_written(x)}' for k, x in recipe['settings'].items())})"


@functools.cache
def _configs() -> dict[str, Any]:
    configs = {x: catalog.read_conf("learners", x)[x] for x in catalog.choices("learners")}
    return {x: config for x, config in configs.items() if ".learners." in config["_target_"]}


@functools.cache
def _built_ins() -> dict[str, Any]:
    """The classes and optimizers that the built-in configs name."""

    def paths(config: dict[str, Any]) -> Iterator[str]:
        yield config.get("path", config["_target_"])
        for inner in config.values():
            yield from paths(inner) if isinstance(inner, dict) else ()

    found = (get_object(path) for config in _configs().values() for path in paths(config))
    return {x.__name__: x for x in found}
