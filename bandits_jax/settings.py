"""Keys with a type, default, limits and meaning, and those that commands share. It loads no JAX."""

import difflib
from collections.abc import Iterable
from typing import Annotated, Any, ClassVar, Literal, Self

import pydantic
from pydantic import BeforeValidator, Field

from bandits_jax.errors import InputError, require

MAX_ARMS = 1024
MAX_STEPS = 10_000_000
MAX_SEED = 2**31 - 1


def as_list(value: Any) -> Any:
    value = value.tolist() if hasattr(value, "tolist") else value
    return list(value) if isinstance(value, list | tuple | range) else [value]


def _distinct(values: list[float]) -> list[float]:
    if len(set(values)) < len(values):
        raise ValueError("must not repeat a value")
    return values


Axis = (BeforeValidator(as_list), pydantic.AfterValidator(_distinct), Field(min_length=1))
Share = Annotated[float, Field(ge=0, le=1)]
Shares = Annotated[list[Share], *Axis]
FileName = Annotated[
    str | None, BeforeValidator(lambda x: x.__fspath__() if hasattr(x, "__fspath__") else x)
]


def key(default: Any, meaning: str, **limits: Any) -> Any:
    return Field(default, description=meaning, **limits)


class Keys(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True
    )

    @classmethod
    def parse(cls, values: dict[str, Any]) -> Self:
        """Validate, or raise an `InputError` that names each bad key and what it allows."""
        for name in values:
            require_known("key", name, cls.model_fields)
        try:
            parsed = cls(**values)
        except pydantic.ValidationError as error:
            problems = {str(e["loc"][0]): e["msg"] for e in reversed(error.errors())}
            lines = [
                f"{name}={values[name]}: {message.removeprefix('Value error, ')}. "
                f"({cls.model_fields[name].description})"
                for name, message in problems.items()
            ]
            raise InputError("\n".join(lines)) from None
        parsed.check_combination()
        return parsed

    def check_combination(self) -> None:
        """Refuse values that are fine alone but make no sense together."""


class DeviceSettings(Keys):
    devices: int | None = key(None, "The most devices or CPU cores to use; null is all", ge=1)
    memory_gb: float | None = key(None, "The memory a job may use; null is what is free", gt=0)
    backend: Literal["auto", "reference", "cpu", "gpu"] = key(
        "auto", "The form of the kernels; auto follows the device"
    )


class SweepSettings(DeviceSettings):
    RUN_KEYS: ClassVar = frozenset(
        {"seeds", "first_seed", "chunk_seeds", "devices", "memory_gb", "save_every", "backend"}
    )
    """Keys that choose which seeds run and how, and leave each seed's result as it is."""

    seeds: int = key(100, "How many seeds to run", ge=1, le=MAX_SEED)
    first_seed: int = key(0, "The index of the first seed, to split a job", ge=0, le=MAX_SEED)
    root_seed: int = key(0, "The root of all random draws", ge=0, le=MAX_SEED)
    curve_points: int = key(1000, "The most points in a curve over time", ge=1, le=100_000)
    save_curves: bool = key(False, "Also keep each seed's own curves")
    chunk_seeds: int | None = key(None, "Seeds that a device runs at once; null fits it", ge=1)
    save_every: float = key(10.0, "The least seconds between saves of finished chunks", ge=0)

    def check_combination(self) -> None:
        super().check_combination()
        room = MAX_SEED - self.first_seed
        require(self.seeds <= room, "seeds", self.seeds, f"at most {room} at this first_seed")

    def identity(self) -> dict[str, Any]:
        """The keys that two sets of results must share to be merged."""
        return self.model_dump(exclude={*self.RUN_KEYS, "world"})


class FeedbackKeys(Keys):
    delay: int = key(0, "Steps by which every reward is told late", ge=0, le=MAX_STEPS)
    feedback_rate: Share = key(1.0, "The chance that a reward is ever told")


def require_known(kind: str, name: str, allowed: Iterable[str]) -> None:
    allowed = list(allowed)
    if name not in allowed:
        close = difflib.get_close_matches(name, allowed, 1)
        hint = f" Did you mean {close[0]}?" if close else ""
        raise InputError(f"unknown {kind} {name!r}.{hint} Allowed: {', '.join(allowed)}")
