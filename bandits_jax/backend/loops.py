"""The sequential loops that all experiments share."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Int

from bandits_jax.backend import reference
from bandits_jax.backend.batch import Batched, cut_to, over_runs
from bandits_jax.backend.cpu import loop as cpu
from bandits_jax.backend.forms import Forms, Leaves, Operation, varying_axes
from bandits_jax.backend.gpu import loop as gpu
from bandits_jax.backend.tracing import TracedStep

Count = int | Int[Array, ""]

_irregular = jax.make_user_context(False)


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Along:
    """Draws whose steps run along `axis`. A step sees only its own part of `array`."""

    array: Array
    axis: int = dataclasses.field(metadata={"static": True})


def over_steps(function: Callable[[Any], Any], drawn: Any) -> Any:
    """`vmap` of `function` over the steps of `drawn`."""
    arrays, axes, structure = _unwrapped(drawn)
    return jax.vmap(lambda row: function(jax.tree.unflatten(structure, row)), (axes,))(arrays)


def one_step(drawn: Any) -> Any:
    """The shapes that a step sees."""
    rows = jax.eval_shape(functools.partial(over_steps, lambda row: row), drawn)
    return jax.tree.map(lambda x: jax.ShapeDtypeStruct(x.shape[1:], x.dtype), rows)


def _unwrapped(drawn: Any) -> tuple[Leaves, list[int], Any]:
    leaves, structure = jax.tree.flatten(drawn, lambda x: isinstance(x, Along))
    leaves = [x if isinstance(x, Along) else Along(x, 0) for x in leaves]
    return [jnp.asarray(x.array) for x in leaves], [x.axis for x in leaves], structure


def scan_steps(
    step: Callable[[Any, Any], tuple[Any, Any]],
    state: Any,
    drawn: Any,
    count: Count,
    sizes: tuple[int, ...],
) -> tuple[Any, Any]:
    """`lax.scan` of `step` over the first `count` steps of `drawn`; later outputs are zero.

    `sizes` are those of the problem, such as its arms and experts.
    """
    draws, axes, structure = _unwrapped(drawn)
    row = jax.tree.unflatten(
        structure, [lax.index_in_dim(x, 0, at, False) for x, at in zip(draws, axes, strict=True)]
    )
    traced, shapes, state = _traced(step, state, row)
    _require_same_state(state, shapes[0])
    kept = [*map(jnp.asarray, traced.consts), *jax.tree.leaves(state)]
    orders = [tuple(range(x.ndim)) for x in kept]
    orders += [(at, *range(at), *range(at + 1, x.ndim)) for x, at in zip(draws, axes, strict=True)]
    whole = isinstance(count, int) and count == draws[0].shape[axes[0]]
    scan = Scan(TracedStep(traced.jaxpr, len(jax.tree.leaves(state))), sizes, whole, tuple(orders))
    # An effect, such as a print, must happen once in each step of each run.
    run = scan.form("cpu") if traced.effects else scan
    results = run(jnp.asarray(count, jnp.int32), *kept, *draws)
    return jax.tree.unflatten(jax.tree.structure(shapes), results)


@dataclasses.dataclass(frozen=True, repr=False)
class Scan(Operation):
    """The loop under `maps` vmaps: (count, constants, state, draws) to (state, outputs)."""

    step: TracedStep
    sizes: tuple[int, ...]
    whole: bool
    """Whether every step is played."""
    orders: tuple[tuple[int, ...], ...]
    maps: int = 0
    is_loop = True

    def form(self, backend: str) -> Callable[..., Leaves]:
        def run(count: Array, *arrays: Array) -> Leaves:
            step, operands = self.step, list(map(Batched, arrays, self.orders, strict=True))
            shapes, results = [x.shape for x in self.results(count, *arrays)], None
            if backend == "cpu":
                results = cpu.scan(step, self.maps, self.sizes, count, operands, shapes)
            elif backend.endswith("gpu"):
                results = gpu.scan(step, self.maps, self.whole, count, operands, backend != "gpu")
            if results is None:
                one_run = functools.partial(reference.scan, step, self.whole, count)
                results = over_runs(one_run, self.maps, [x.ordered for x in operands])
            return cut_to(results, shapes)

        return run

    def results(self, *operands: Any) -> list[Any]:
        shapes = [x.shape for x in map(Batched, operands[1:], self.orders, strict=True)]
        length, types = shapes[-1][self.maps], []
        for place, one in enumerate(self.step.result_types):
            batches = [shapes[i][: self.maps] for i in self.step.sources[place]]
            batch = jnp.broadcast_shapes((1,) * self.maps, *batches)
            steps = (length,) * (place >= self.step.state_count)
            types.append(jax.core.ShapedArray(batch + steps + one.shape, one.dtype))
        return types

    def mapped(
        self, operands: Sequence[Array], axes: Sequence[int | None]
    ) -> tuple[Leaves, list[int | None]]:
        if axes[0] is not None:  # runs of unequal length cannot go in step
            return Forms({"reference": self.form("reference")}).mapped(operands, axes)
        (count, *arrays), axes = operands, axes[1:]
        parts = zip(arrays, self.orders, axes, strict=True)
        arrays, orders = zip(*(Batched(x, order).mapped(at) for x, order, at in parts), strict=True)
        results = dataclasses.replace(self, orders=orders, maps=self.maps + 1)(count, *arrays)
        varies = [any(axes[i] is not None for i in sources) for sources in self.step.sources]
        results = [x if own else x[0] for x, own in zip(results, varies, strict=True)]
        return results, [0 if own else None for own in varies]


def _traced(body: Callable[[Any, Any], Any], carry: Any, other: Any) -> tuple[Any, Any, Any]:
    """The trace of a loop's body, its results' shapes, and a carry that varies as they do."""
    carry = jax.tree.map(jnp.asarray, carry)
    traced, shapes = jax.make_jaxpr(body, return_shape=True)(carry, other)
    axes = varying_axes((traced.consts, carry, other))
    if all(varying_axes(x) == axes for x in jax.tree.leaves(carry)):
        return traced, shapes, carry
    carry = jax.tree.map(lambda x: lax.pcast(x, tuple(axes - varying_axes(x)), to="varying"), carry)
    return _traced(body, carry, other)


def _require_same_state(before: Any, after: Any) -> None:
    types = [jax.tree.map(lambda x: f"{x.dtype}{list(x.shape)}", x) for x in (before, after)]
    if types[0] != types[1]:
        raise TypeError(f"a step turns the state {types[0]} into {types[1]}")


def repeat(body: Callable[[Int[Array, ""], Any], Any], carry: Any, turns: Count) -> Any:
    """`lax.fori_loop` from 0 to `turns`.

    Under `vmap` a `scan` transposes the body's constants at every turn, so it serves only for
    derivatives, which a `while_loop` lacks.
    """
    traced, _, carry = _traced(lambda carry, index: body(index, carry), carry, jnp.zeros((), int))
    leaves, structure = jax.tree.flatten(carry)

    def turn(constants: Leaves, index: Array, leaves: Leaves) -> Leaves:
        return jax.core.eval_jaxpr(traced.jaxpr, constants, *leaves, index)

    def as_while(constants: Leaves, leaves: Leaves) -> Leaves:
        def advance(carry: tuple[Array, Leaves]) -> tuple[Array, Leaves]:
            return carry[0] + 1, turn(constants, *carry)

        return lax.while_loop(lambda x: x[0] < turns, advance, (jnp.zeros((), int), leaves))[1]

    def as_scan(constants: Leaves, leaves: Leaves) -> Leaves:
        return lax.fori_loop(0, turns, functools.partial(turn, constants), leaves)

    run: Any = as_while
    if isinstance(turns, int):
        run = jax.custom_jvp(as_while)
        run.defjvp(functools.partial(jax.jvp, as_scan))
    return jax.tree.unflatten(structure, run(list(traced.consts), leaves))


def irregular_updates(irregular: bool = True) -> contextlib.AbstractContextManager:
    """Marks an update that some steps discard, so that `periodically` can follow no schedule."""
    return _irregular(irregular)


def periodically(
    tidy: Callable[[Any], Any], state: Any, waited: Int[Array, ""], period: int
) -> tuple[Any, Int[Array, ""]]:
    """Apply `tidy` once `waited` reaches `period`; return the state and the steps since.

    Call it once in a step. A loop may tidy sooner, on a fixed schedule that needs no branch, so
    `tidy` must not change what the state means.
    """
    due = waited >= period if _irregular.value else reference.Due(period)(waited)[0]
    leaves, structure = jax.tree.flatten(state)

    tidied = _when(tidy, structure)(due, *leaves)
    return jax.tree.unflatten(structure, tidied), jnp.where(due, 0, waited)


@functools.cache  # or each call outside `jit` would compile its branch again
def _when(tidy: Callable[[Any], Any], structure: Any) -> Forms:
    def tidied(leaves: Leaves) -> Leaves:
        return jax.tree.leaves(tidy(jax.tree.unflatten(structure, leaves)))

    def in_plain_jax(due: Array, *leaves: Array) -> Leaves:
        return lax.cond(due, tidied, list, list(leaves))

    return Forms({"reference": in_plain_jax, "cpu": functools.partial(cpu.in_place_if, tidied)})
