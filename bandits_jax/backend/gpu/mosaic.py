"""Compiling a thread's program, through JAX's Mosaic GPU."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from jax.experimental.mosaic import gpu as mgpu
from jax.interpreters import mlir
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import arith, gpu, llvm, memref
from jaxlib.mlir.dialects import math as functions
from jaxtyping import Array, Int

from bandits_jax.backend.forms import Leaves
from bandits_jax.backend.gpu.graph import BOOL, FLOAT, INT, UnsupportedError
from bandits_jax.backend.gpu.program import WARP, Instruction, Program, Value

SHARED_WORDS = 56_000
LEAST_WARPS = 2
"""With fewer on a multiprocessor, the reference loop is faster."""


_constant: Callable[[Any, Any], Any] = arith.constant  # type: ignore[assignment]


def _ptx(instruction: str) -> Callable[..., Any]:
    def apply(*operands: Any) -> Any:
        places = ", ".join(f"${i}" for i in range(len(operands) + 1))
        registers = "=f" + ",f" * len(operands)
        return llvm.inline_asm(operands[0].type, operands, f"{instruction} {places};", registers)

    return apply


ON_FLOATS: dict[str, Callable[..., Any]] = {
    "add": arith.addf,
    "sub": arith.subf,
    "mul": arith.mulf,
    "rem": arith.remf,
    "neg": arith.negf,
    "max": arith.maximumf,
    "min": arith.minimumf,
    "abs": functions.absf,
    "pow": functions.powf,
    # These are within two units in the last place, and are what XLA uses too.
    "div": _ptx("div.full.f32"),
    "sqrt": _ptx("sqrt.approx.f32"),
    "rsqrt": _ptx("rsqrt.approx.f32"),
    "fma": _ptx("fma.rn.f32"),
}
ON_INTEGERS: dict[str, Callable[..., Any]] = {
    "add": arith.addi,
    "sub": arith.subi,
    "mul": arith.muli,
    "div": arith.divsi,
    "rem": arith.remsi,
    "neg": lambda x: arith.subi(_constant(x.type, 0), x),
    "max": arith.maxsi,
    "min": arith.minsi,
    "abs": functions.absi,
    "and": arith.andi,
    "or": arith.ori,
    "xor": arith.xori,
}
CONVERSIONS: dict[tuple[str, str], Callable[..., Any]] = {
    (BOOL, INT): arith.extui,
    (BOOL, FLOAT): arith.uitofp,
    (INT, FLOAT): arith.sitofp,
    (FLOAT, INT): lambda to, x: llvm.inline_asm(to, [x], "cvt.rzi.s32.f32 $0, $1;", "=r,f"),
}
# For floats and for integers.
COMPARISONS = {x: (f"O{x.upper()}", f"s{x}") for x in ("lt", "le", "gt", "ge")} | {
    "eq": ("OEQ", "eq"),
    "ne": ("UNE", "ne"),
}


def threads_per_block(program: Program) -> int:
    """Teams never wait for each other, so blocks are small, and many fit a multiprocessor."""
    warp_words = program.shared_layout()[1] * WARP // program.team
    if LEAST_WARPS * warp_words > SHARED_WORDS:
        raise UnsupportedError(f"{4 * warp_words} bytes of state for each warp")
    return WARP if warp_words > SHARED_WORDS // 32 else 2 * WARP


def launch(
    program: Program, runs: int, count: Int[Array, ""], arrays: Leaves, results: Sequence[Any]
) -> Leaves:
    threads, (starts, words) = threads_per_block(program), program.shared_layout()
    teams = threads // program.team

    def steps(context: Any, count: Any, *arrays: Any) -> None:
        _Writer(program, runs, teams, starts, words, arrays).write(count)

    operands = [count.reshape(1), *arrays]
    with mlir.make_ir_context(), ir.Location.unknown():
        kernel = mgpu.as_gpu_kernel(
            steps,
            grid=(math.ceil(runs / teams), 1, 1),
            block=(threads, 1, 1),
            in_shape=[jax.ShapeDtypeStruct(x.shape, x.dtype) for x in operands],
            out_shape=tuple(results),
            smem_scratch_shape=jax.ShapeDtypeStruct((max(teams * words, 1),), np.float32),
        )
        return list(kernel(*operands))


class _Writer:
    def __init__(
        self,
        program: Program,
        runs: int,
        teams: int,
        starts: dict[int, int],
        words: int,
        arrays: Any,
    ) -> None:
        self.program, self.starts, (*self.arrays, self.shared) = program, starts, arrays
        self.types = {
            FLOAT: ir.F32Type.get(),
            INT: ir.IntegerType.get_signless(32),
            BOOL: ir.IntegerType.get_signless(1),
        }
        self.index = ir.IndexType.get()
        self.values: dict[Value, Any] = {}
        thread, block = (
            arith.index_cast(self.types[INT], x(gpu.Dimension.x))
            for x in (gpu.thread_id, gpu.block_id)
        )
        team = arith.divui(thread, self._integer(program.team))
        run = arith.addi(arith.muli(block, self._integer(teams)), team)
        self.lane = arith.remui(thread, self._integer(program.team))
        # Spare teams repeat the last run, so that a whole warp reaches every sync.
        self.run = arith.minsi(run, self._integer(runs - 1))
        self.own_words = arith.muli(team, self._integer(words))

    def write(self, count: Any) -> None:
        program, values = self.program, self.values
        before, inside, after = program.sections()
        self._write_all(before)
        turns = arith.index_cast(self.index, memref.load(count, [_constant(self.index, 0)]))

        @mgpu.fori(turns, [values[start] for start, _ in program.carried.values()])
        def loop(index: Any, carried: list[Any]) -> list[Any]:
            values[program.step] = arith.index_cast(self.types[INT], index)
            values.update(zip(program.carried, carried, strict=True))
            self._write_all(inside)
            return [values[end] for _, end in program.carried.values()]

        values.update(zip(program.carried, loop.results, strict=True))
        self._write_all(after)

    def _write_all(self, section: list[Value]) -> None:
        for value in section:
            self.values[value] = self._write(self.program.instructions[value])

    def _write(self, instruction: Instruction) -> Any:
        name, dtype, sources, detail = instruction
        operands, result = [self.values[x] for x in sources], self.types[dtype]
        given = self.program.dtype(sources[0]) if sources else dtype
        match name:
            case "constant":
                return _constant(result, np.frombuffer(detail, dtype).item())
            case "run" | "lane":
                return getattr(self, name)
            case "in_lanes":
                mask = self._integer(int(np.uint32(detail).view(np.int32)))
                return arith.trunci(result, arith.shrui(mask, *operands))
            case "load":
                return memref.load(*self._in_global(*operands, *detail))
            case "store":
                return memref.store(operands[1], *self._in_global(operands[0], *detail))
            case "load_shared":
                return arith.bitcast(result, memref.load(*self._in_shared(*operands, *detail)))
            case "store_shared":
                word = arith.bitcast(self.types[FLOAT], operands[1])
                return memref.store(word, *self._in_shared(operands[0], *detail))
            case "sync":
                return mgpu.utils.warp_barrier()
            case "exchange":
                return mgpu.utils.shfl_bfly(operands[0], detail)
            case "select":
                return arith.select(*operands)
            case "convert" if dtype == BOOL:
                zero = _constant(self.types[given], 0.0 if given == FLOAT else 0)
                return _compare("ne", given, operands[0], zero)
            case "convert":
                return CONVERSIONS[given, dtype](result, *operands)
            case _ if name in COMPARISONS:
                return _compare(name, given, *operands)
            case _ if dtype == FLOAT:
                return (ON_FLOATS.get(name) or getattr(functions, name))(*operands)
        return ON_INTEGERS[name](*operands)

    def _integer(self, value: int) -> Any:
        return _constant(self.types[INT], value)

    def _place(self, at: Any, offset: int) -> Any:
        return arith.addi(arith.index_cast(self.index, at), _constant(self.index, offset))

    def _in_global(self, at: Any, array: int, offset: int) -> tuple[Any, list[Any]]:
        return self.arrays[array], [self._place(at, offset)]

    def _in_shared(self, at: Any, buffer: int, offset: int) -> tuple[Any, list[Any]]:
        return self.shared, [
            self._place(arith.addi(self.own_words, at), self.starts[buffer] + offset)
        ]


def _compare(name: str, dtype: str, a: Any, b: Any) -> Any:
    for_floats, for_integers = COMPARISONS[name]
    if dtype == FLOAT:
        return arith.cmpf(arith.CmpFPredicate[for_floats], a, b)
    return arith.cmpi(arith.CmpIPredicate[for_integers], a, b)
