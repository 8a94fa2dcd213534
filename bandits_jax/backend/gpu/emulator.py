"""Running a thread's program in NumPy, so that the `gpu` form can be tested without a GPU.

All threads go in step. Memory starts as NaN, and a missing sync is an error.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from jaxtyping import Array, Int

from bandits_jax.backend.forms import Leaves
from bandits_jax.backend.gpu.graph import FLOAT, INT
from bandits_jax.backend.gpu.program import Instruction, Program, Value

FUNCTIONS: dict[str, Callable[..., Any]] = {
    "sub": np.subtract,
    "mul": np.multiply,
    "div": lambda a, b: a / b if a.dtype == FLOAT else np.trunc(a / b),
    "rem": np.fmod,
    "neg": np.negative,
    "max": np.maximum,
    "min": np.minimum,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "fma": lambda a, b, c: np.multiply(a, b, dtype=np.float64) + c,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
    "eq": np.equal,
    "ne": np.not_equal,
    "select": np.where,
}


def launch(
    program: Program, runs: int, count: Int[Array, ""], given: Leaves, results: Sequence[Any]
) -> Leaves:
    _require_syncs(program)
    return jax.pure_callback(functools.partial(_run, program, runs, results), results, count, given)


def _require_syncs(program: Program) -> None:
    """Loads and stores of shared memory must have a sync between them, around the loop too."""
    before, inside, after = program.sections()
    since_sync: set[str] = set()
    for value in before + inside + inside + after:
        name = program.instructions[value].name
        since_sync = set() if name == "sync" else since_sync | {name}
        assert not {"load_shared", "store_shared"} <= since_sync, f"no sync before {value}"


def _run(program: Program, runs: int, types: Sequence[Any], count: Any, given: Any) -> Leaves:
    results = [np.full(x.shape, np.nan, FLOAT).view(x.dtype) for x in types]
    arrays = [*map(np.asarray, given), *results]
    threads = _Threads(program, runs, arrays)
    before, inside, after = program.sections()
    with np.errstate(all="ignore"):
        threads.run(before)
        threads.values |= {x: threads.values[start] for x, (start, _) in program.carried.items()}
        for index in range(int(count)):
            threads.values[program.step] = np.full((1, 1), index, INT)
            threads.run(inside)
            threads.values |= {x: threads.values[end] for x, (_, end) in program.carried.items()}
        threads.run(after)
    return results


class _Threads:
    """A value has the shape [lanes, runs], with 1 along an axis where it does not vary."""

    def __init__(self, program: Program, runs: int, arrays: list[np.ndarray]) -> None:
        self.program, self.arrays = program, arrays
        self.starts, words = program.shared_layout()
        self.shared = np.full((words, runs), np.nan, FLOAT)
        self.lanes, self.runs = np.arange(program.team)[:, None], np.arange(runs)[None]
        self.values: dict[Value, np.ndarray] = {}

    def run(self, section: list[Value]) -> None:
        for value in section:
            instruction = self.program.instructions[value]
            if (result := self._apply(instruction)) is not None:
                self.values[value] = result.astype(instruction.dtype, copy=False)

    def _apply(self, instruction: Instruction) -> np.ndarray | None:
        name, dtype, sources, detail = instruction
        operands = [self.values[x] for x in sources]
        match name:
            case "constant":
                return np.frombuffer(detail, dtype).reshape(1, 1)
            case "run":
                return self.runs
            case "lane":
                return self.lanes
            case "in_lanes":
                return detail >> self.lanes & 1
            case "exchange":
                return (
                    operands[0][self.lanes[:, 0] ^ detail] if len(operands[0]) > 1 else operands[0]
                )
            case "load":
                return self.arrays[detail[0]][operands[0] + detail[1]]
            case "store":
                at, value = np.broadcast_arrays(*operands)
                self.arrays[detail[0]][at + detail[1]] = value
            case "load_shared":
                return self.shared.view(dtype)[self._in_shared(operands[0], *detail)]
            case "store_shared":
                self.shared.view(dtype)[self._in_shared(operands[0], *detail)] = operands[1]
            case "sync":
                pass
            case "convert" if dtype == INT:  # a GPU saturates, and takes NaN to 0
                return np.clip(np.nan_to_num(operands[0].astype(float)), -(2**31), 2**31 - 1)
            case "convert":
                return operands[0]
            case _:
                return (FUNCTIONS.get(name) or getattr(np, name))(*operands)
        return None

    def _in_shared(self, at: np.ndarray, buffer: int, offset: int) -> Any:
        at = at + offset
        assert at.min() >= 0 and at.max() < self.program.buffers[buffer]
        at += self.starts[buffer]
        return at[:, 0] if at.shape[1] == 1 else (at, self.runs)
