"""Experts' answers as arrays that the kernels can play, with the user's own names."""

import hashlib
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float, Int

from bandits_jax.errors import InputError, require
from bandits_jax.settings import MAX_ARMS
from bandits_jax.worlds.task_table import Tasks

MAX_EXPERTS = 10_000
MAX_CELLS = 200_000_000


class Panel(NamedTuple):
    arrays: Tasks
    tasks: list[Any]
    experts: list[Any]
    arms: list[Any]
    notes: list[str]
    """What was read, dropped and merged."""
    categories: tuple[int, ...] = ()
    """Those of each coordinate of the context, as in a `Problem`."""
    context_values: dict[str, list[Any]] | None = None
    """By column, each task's number or category before it became a coordinate, or None."""

    @property
    def fingerprint(self) -> str:
        digest = hashlib.sha256(repr((self.tasks, self.experts, self.arms)).encode())
        digest.update(bytes(repr(self.categories), "ascii") if self.categories else b"")
        for array in self.arrays:
            digest.update(b"" if array is None else np.ascontiguousarray(array).data)
        return "sha256:" + digest.hexdigest()[:12]


def require_arms(source: str, experts: int, arms: int) -> None:
    if experts == 0:
        raise InputError(f"{source} has no answer to a task that can be used")
    if not 2 <= arms <= MAX_ARMS:
        raise InputError(f"{source} has {arms} arms (possible answers): 2 to {MAX_ARMS} work")


def require_size(source: str, tasks: int, rows: int, experts: int, arms: int) -> None:
    require_arms(source, experts if tasks else 0, arms)
    if experts > MAX_EXPERTS:
        raise InputError(f"{source} has {experts:,} workers; the limit is {MAX_EXPERTS:,}")
    if tasks * rows * arms > MAX_CELLS:
        raise InputError(
            f"{source} has {tasks:,} tasks, up to {rows:,} answers to one, and {arms} arms; "
            f"the limit on their product is {MAX_CELLS:,}"
        )


def pack(
    source: str,
    task: Int[np.ndarray, " cells"],
    expert: Int[np.ndarray, " cells"],
    arm: Int[np.ndarray, " cells"],
    value: Float[np.ndarray, " cells"],
    shape: tuple[int, int, int],
    fill: float,
) -> dict[str, Any]:
    """Lay out advice with a row for each expert who answered a task; `fill` is for unnamed arms."""
    tasks, experts, arms = shape
    pairs, pair = np.unique(task * experts + expert, return_inverse=True)
    pair_task, pair_expert = np.divmod(pairs, max(experts, 1))
    slot = np.arange(len(pairs)) - np.searchsorted(pair_task, pair_task)
    rows = int(slot.max(initial=0)) + 1
    require_size(source, tasks, rows, experts, arms)
    dense = rows == experts
    slot = pair_expert if dense else slot
    advice = np.full((tasks, rows, arms), fill, np.float32)
    present, ids = np.zeros((tasks, rows), bool), np.zeros((tasks, rows), np.int32)
    advice[task, slot[pair], arm] = value
    present[pair_task, slot], ids[pair_task, slot] = True, pair_expert
    return {
        "advice": advice,
        "present": None if present.all() else present,
        "ids": None if dense else ids,
    }


def panel_from_arrays(
    advice: Any, rewards: Any, present: Any, confidence: Any, context: Any = None
) -> Panel:
    shape = np.shape(advice)
    require(len(shape) == 3, "advice.shape", shape, "(tasks, experts, arms)")
    tasks, experts, arms = shape
    require_size("advice", tasks, experts, experts, arms)
    present = np.ones((tasks, experts), bool) if present is None else np.asarray(present, bool)
    require(present.shape == shape[:2], "present.shape", present.shape, str(shape[:2]))
    require(
        np.shape(rewards) == (tasks, arms), "rewards.shape", np.shape(rewards), str((tasks, arms))
    )
    # An expert who never answers must not even count toward the learners' rates.
    active = np.flatnonzero(present.any(0))
    require_size("present", tasks, experts, len(active), arms)
    advice = _in_unit_range("advice", advice, present[:, :, None])[:, active]
    if confidence is not None:
        given = np.shape(confidence)
        require(given in (shape, shape[:2]), "confidence.shape", given, f"{shape} or {shape[:2]}")
        mask = present.reshape(tasks, experts, *(1,) * (len(given) - 2))
        confidence = _in_unit_range("confidence", confidence, mask)[:, active]
    present = present[:, active]
    arrays = Tasks(
        advice, _in_unit_range("rewards", rewards), None if present.all() else present, confidence
    )
    if context is not None:
        given = np.shape(context)
        require(
            len(given) == 2 and given[0] == tasks and given[1] > 0,
            "context.shape",
            given,
            f"({tasks}, coordinates)",
        )
        arrays = arrays._replace(context=_in_unit_range("context", context))
    notes = [f"Playing {tasks:,} tasks, {len(active):,} experts and {arms} arms."]
    return Panel(arrays, list(range(tasks)), active.tolist(), list(range(arms)), notes)


def _in_unit_range(name: str, values: Any, counted: Any = True) -> Any:
    values = np.where(counted, np.asarray(values, np.float32), 0)
    if len(outside := np.argwhere(~((values >= 0) & (values <= 1)))):
        place = outside[0].tolist()
        raise InputError(f"{name}{place} is {values[tuple(place)]}: must be from 0 to 1")
    return values
