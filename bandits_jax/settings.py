"""Every key of every command: its type, default, limits and meaning. This module loads no JAX."""

import difflib
import math
from collections.abc import Iterable
from typing import Annotated, Any, ClassVar, Literal, Self

import pydantic
from pydantic import BeforeValidator, Field

from bandits_jax.errors import InputError, require

MAX_STEPS = 10_000_000
MAX_SEED = 2**31 - 1


def _as_list(value: Any) -> Any:
    value = value.tolist() if hasattr(value, "tolist") else value
    return list(value) if isinstance(value, list | tuple | range) else [value]


def _distinct(values: list[float]) -> list[float]:
    if len(set(values)) < len(values):
        raise ValueError("must not repeat a value")
    return values


Axis = (BeforeValidator(_as_list), pydantic.AfterValidator(_distinct), Field(min_length=1))
Share = Annotated[float, Field(ge=0, le=1)]
Shares = Annotated[list[Share], *Axis]
Column = Annotated[int, Field(strict=True, ge=0)] | str
FileName = Annotated[
    str | None, BeforeValidator(lambda x: x.__fspath__() if hasattr(x, "__fspath__") else x)
]
ExpertModel = Literal["kernel_ridge", "kernel_ucb", "oracle"]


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
        room = MAX_SEED - self.first_seed
        require(self.seeds <= room, "seeds", self.seeds, f"at most {room} at this first_seed")

    def identity(self) -> dict[str, Any]:
        """The keys that two sets of results must share to be merged."""
        return self.model_dump(exclude=set(self.RUN_KEYS))


class CdmSettings(SweepSettings):
    arms: int = key(4, "The number of arms, 2 to 1024", ge=2, le=1024)
    experts: int = key(4, "The number of experts, 1 to 4096", ge=1, le=4096)
    configuration: Literal["homogeneous", "heterogeneous", "polarized"] = key(
        "homogeneous", "How the experts' biases spread around Δ"
    )
    deltas: Shares = key([i / 12 for i in range(13)], "One or more biases Δ, each from 0 to 1")
    steps: int = key(1000, "Steps in a run, 1 to 10 million", ge=1, le=MAX_STEPS)
    expert_model: ExpertModel = key("kernel_ridge", "How experts learn their biased bandit")
    advice: Literal["value", "probability"] = key("value", "Estimated values, or greedy policies")
    confidence: Literal["none", "hindsight", "self_reported"] = key(
        "none", "The confidence that comes with the advice"
    )
    confidence_noise: Annotated[list[Annotated[float, Field(ge=0)]], *Axis] = key(
        [0.0], "One or more noise levels η on hindsight confidence"
    )
    keep_top: float = key(1.0, "The share of experts kept, best in hindsight first", gt=0, le=1)
    formulation: Literal["shared", "disjoint"] = key(
        "shared", "A landscape for each arm, or a context for each arm"
    )
    linear_oracle: bool = key(False, "Add the best fixed linear rule, at the cost of a second pass")
    grid: int = key(5, "Gradients along each side of a landscape, 2 to 17", ge=2, le=17)
    training_samples: int = key(100, "Samples per arm that train an expert", ge=1, le=4096)
    expert_ridge: float = key(0.1, "The ridge of the experts' regression, from 0.001", ge=1e-3)
    kernel_scale: float = key(
        12**0.5, "The factor on distances in the experts' kernels", gt=0, le=1e6
    )
    laplacian_share: Share = key(0.5, "The chance that an expert has the sharper kernel")
    expert_exploration: float = key(1.0, "The weight on σ while kernel_ucb experts train", ge=0)
    camp_radius: Share = key(0.05, "A polarized expert's distance from its camp's centre")

    def check_combination(self) -> None:
        super().check_combination()
        if self.confidence == "self_reported" and self.expert_model == "oracle":
            raise InputError(
                "confidence=self_reported cannot go with expert_model=oracle: "
                "oracle experts have no uncertainty to report"
            )
        if self.confidence != "hindsight" and self.confidence_noise != [0]:
            raise InputError(
                f"confidence_noise={self.confidence_noise} needs confidence=hindsight, "
                f"not confidence={self.confidence}"
            )


FIVE_MEANS = [1.0, 1.5, 2.0, 4.0, 5.0]
FIVE_STDS = [math.sqrt(variance) for variance in (0.05, 0.1, 0.2, 4, 0.5)]
Outcome = Annotated[float, Field(ge=-1e15, le=1e15)]


class TradeoffSettings(SweepSettings):
    curve_points: int = key(200, "The most points in a curve over time", ge=1, le=100_000)
    means: Annotated[list[Outcome], BeforeValidator(_as_list)] | None = key(
        None, "The means of 2 to 1024 arms; null is the five-arm instance"
    )
    stds: Annotated[list[Annotated[Outcome, Field(ge=0)]], BeforeValidator(_as_list)] | None = key(
        None, "The standard deviation of each Gaussian arm"
    )
    rewards: Literal["gaussian", "bernoulli"] = key("gaussian", "The arms' distribution")
    outcomes: FileName = key(None, "A table of arm,outcome rows to resample in place of means")
    title: str | None = key(None, "A name for the arms, shown in tables and figures")
    w: Shares = key([0.9], "One or more weights on reward against error, each from 0 to 1")
    eta: float = key(1.0, "Every arm is forced to eta·√t pulls", ge=0)
    lambda_min: Share = key(0.0, "The least share of any arm, from 0 to 1/arms")
    steps: int = key(10_000, "Steps in a run, from twice the arms to 10 million", le=MAX_STEPS)

    def check_combination(self) -> None:
        super().check_combination()
        if self.outcomes is not None:
            if self.means or self.stds or self.rewards != "gaussian":
                raise InputError("outcomes gives the arms, so leave out means, stds and rewards")
        elif self.rewards == "bernoulli":
            inside = self.means is not None and all(0 <= mean <= 1 for mean in self.means)
            require(inside, "means", self.means, "a list from 0 to 1 for rewards=bernoulli")
            require(self.stds is None, "stds", self.stds, "left out for rewards=bernoulli")
        elif (self.means, self.stds) != (None, None):
            means, stds = len(self.means or []), len(self.stds or [])
            if means != stds:
                raise InputError(f"means has {means} values and stds has {stds}: give one per arm")


class ReplaySettings(SweepSettings):
    table: FileName = key(None, "The table of answers: CSV, TSV or space-separated text")
    gold_table: FileName = key(None, "A separate table of each task's right answer")
    header: bool = key(True, "Whether the table has a header")
    task: Annotated[list[Column], BeforeValidator(_as_list), Field(min_length=1)] = key(
        ["task"], "The column or columns that name the task, by header or position from 0"
    )
    worker: Column = key("worker", "The column that names the expert")
    label: Column = key("label", "The column of answers in a label table")
    gold: Column = key("gold", "The column of right answers, in a label table or in gold_table")
    arm: Column = key("arm", "The column of arms in a value table")
    value: Column = key("value", "The column of advice in a value table")
    reward: Column = key("reward", "The column of rewards in a value table")
    missing: Annotated[list[int | float | str], BeforeValidator(_as_list)] = key(
        [], "Codes that mean no answer or no gold, as an empty cell does"
    )
    scale: tuple[float, float] = key((0.0, 1.0), "The [low,high] range of values and rewards")
    shuffle: bool = key(True, "Play each seed's tasks in a random order, or all as sorted by id")

    def check_combination(self) -> None:
        super().check_combination()
        require(self.scale[0] < self.scale[1], "scale", list(self.scale), "[low,high], low first")


class ReproduceSettings(Keys):
    seeds: int = key(100, "Seeds behind every point, at least 2", ge=2, le=MAX_SEED)
    root_seed: int = key(0, "The root of all random draws", ge=0, le=MAX_SEED)
    expert_model: ExpertModel = key("kernel_ridge", "The experts behind the paper's figures")
    sources: Annotated[list[Literal["paper", "poster"]], *Axis] = key(
        ["paper", "poster"], "What to reproduce: the expert-bias paper, the trade-off poster"
    )
    many: int = key(32, "The larger count of arms and experts; lower it for a trial", ge=5, le=128)
    steps: int = key(1000, "Steps in a run of the paper; lower it for a trial", ge=20, le=100_000)
    devices: int | None = key(None, "The most devices or CPU cores to use; null is all", ge=1)
    memory_gb: float | None = key(None, "The memory a job may use; null is what is free", gt=0)


class BenchmarkSettings(DeviceSettings):
    seconds: float = key(2.0, "About how long to time each case, twice", gt=0, le=60)


def require_known(kind: str, name: str, allowed: Iterable[str]) -> None:
    allowed = list(allowed)
    if name not in allowed:
        close = difflib.get_close_matches(name, allowed, 1)
        hint = f" Did you mean {close[0]}?" if close else ""
        raise InputError(f"unknown {kind} {name!r}.{hint} Allowed: {', '.join(allowed)}")
