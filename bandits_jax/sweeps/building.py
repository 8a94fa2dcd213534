"""Making a learner or a world from the name, the Hydra config or the object that a user gives."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from hydra.errors import InstantiationException
from hydra.utils import instantiate

from bandits_jax.core.algorithm import Algorithm, Variants
from bandits_jax.core.blame import explained
from bandits_jax.errors import InputError, require
from bandits_jax.settings import require_known
from bandits_jax.sweeps.description import is_key


def build(key: str, choice: Any, base: type) -> Any:
    """`choice`, or what it is the config of, which must be a `base`."""
    if isinstance(choice, Mapping):
        try:
            _require_known_fields(key, choice)
            choice = instantiate(choice, _convert_="all")
        except InstantiationException as error:
            cause = explained(error.__cause__ or error).replace("\n", " ")
            raise InputError(f"{key}: {cause}") from error
    kind = f"an instance of a subclass of bandits_jax.{base.__name__}"
    require(isinstance(choice, base), key, choice, kind)
    return choice


def _require_known_fields(key: str, config: Mapping[str, Any]) -> None:
    if "_target_" not in config:
        raise InputError(f"{key} is not among those chosen, and has no _target_")
    target = instantiate({"_target_": config["_target_"], "_partial_": True}).func
    if dataclasses.is_dataclass(target):
        fields = [field.name for field in dataclasses.fields(target)]
        for name in (name for name in config if not name.startswith("_")):
            require_known(f"key of {key}", name, fields)


def stack(variants: list[Algorithm]) -> Any:
    """One setting with its traced fields as arrays, or several as `Variants`."""

    def stacked(*values: Any) -> Any:
        """Of one float type, since 0.1 and float32(0.1) would each be traced anew."""
        if is_key(values[0]):
            return jnp.stack(values)
        array = np.asarray(values)
        return array.astype(float) if array.dtype.kind == "f" else array

    arrays = jax.tree.map(stacked, *variants)
    return Variants(arrays) if len(variants) > 1 else jax.tree.map(lambda x: x[0, ...], arrays)
