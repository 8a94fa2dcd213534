"""The sequential loops that all experiments share."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Int

from bandits_jax.backend import reference
from bandits_jax.backend.cpu import loop as cpu
from bandits_jax.backend.forms import Forms, Leaves, Operation
from bandits_jax.backend.gpu import loop as gpu
from bandits_jax.backend.tracing import TracedStep, bind, replay

Count = int | Int[Array, ""]


def scan_steps(
    step: Callable[[Any, Any], tuple[Any, Any]],
    state: Any,
    drawn: Any,
    count: Count,
    sizes: tuple[int, ...],
) -> tuple[Any, Any]:
    """`lax.scan` of `step` over the first `count` rows of `drawn`; later outputs are zero.

    `sizes` are those of the problem, such as its arms and experts.
    """
    state, drawn = jax.tree.map(jnp.asarray, (state, drawn))
    row = jax.tree.map(lambda x: x[0], drawn)
    traced, shapes = jax.make_jaxpr(step, return_shape=True)(state, row)
    _require_same_state(state, shapes[0])
    leaves, whole = jax.tree.leaves(state), jax.tree.leaves(drawn)
    scan = Scan(
        TracedStep(traced.jaxpr, len(leaves)),
        sizes,
        isinstance(count, int) and count == len(whole[0]),
    )
    operands = jnp.asarray(count, jnp.int32), *traced.consts, *leaves, *whole
    if traced.effects:  # such as a print, which must happen once for each step of each run
        results = cpu.one_run(scan.step, "reference", *operands)
    else:
        results = scan(*operands)
    return jax.tree.unflatten(jax.tree.structure(shapes), results)


@dataclasses.dataclass(frozen=True, repr=False)
class Scan(Operation):
    """The loop under `maps` vmaps. Every array leads with an axis for each, of size 1 if shared."""

    step: TracedStep
    sizes: tuple[int, ...]
    whole: bool
    """Whether every row is played."""
    maps: int = 0

    def form(self, backend: str) -> Callable[..., Leaves]:
        def run(count: Array, *arrays: Array) -> Leaves:
            results = None
            if backend == "cpu":
                results = cpu.scan(self.step, self.maps, self.sizes, count, arrays)
            elif backend.endswith("gpu"):
                results = gpu.scan(
                    self.step, self.maps, self.whole, count, arrays, backend != "gpu"
                )
            if results is None:
                one_run = functools.partial(reference.scan, self.step, self.whole, count)
                results = reference.over_runs(one_run, self.maps, arrays)
            shapes = [x.shape for x in self.results(count, *arrays)]
            return [lax.slice(x, [0] * x.ndim, s) for x, s in zip(results, shapes, strict=True)]

        return run

    def results(self, *operands: Any) -> list[Any]:
        _, *arrays = operands
        length, types = arrays[-1].shape[self.maps], []
        for place, one in enumerate(self.step.result_types):
            batches = [arrays[i].shape[: self.maps] for i in self.step.sources[place]]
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
        pairs = zip(arrays, axes, strict=True)
        leading = [
            jnp.expand_dims(x, 0) if at is None else jnp.moveaxis(x, at, 0) for x, at in pairs
        ]
        results = dataclasses.replace(self, maps=self.maps + 1)(count, *leading)
        varies = [any(axes[i] is not None for i in sources) for sources in self.step.sources]
        results = [x if own else x[0] for x, own in zip(results, varies, strict=True)]
        return results, [0 if own else None for own in varies]


def _require_same_state(before: Any, after: Any) -> None:
    types = [jax.tree.map(lambda x: f"{x.dtype}{list(x.shape)}", x) for x in (before, after)]
    if types[0] != types[1]:
        raise TypeError(f"a step turns the state {types[0]} into {types[1]}")


def repeat(body: Callable[[Int[Array, ""], Any], Any], carry: Any, turns: Count) -> Any:
    """`lax.fori_loop` from 0 to `turns`.

    Under `vmap` a `scan` transposes the body's constants at every turn, so it serves only for
    derivatives, which a `while_loop` lacks.
    """
    index, (leaves, structure) = jnp.zeros((), int), jax.tree.flatten(carry)
    traced = jax.make_jaxpr(body)(index, carry)

    def turn(constants: Leaves, index: Array, leaves: Leaves) -> Leaves:
        return replay(traced.jaxpr, [*constants, index, *leaves], bind)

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


def periodically(
    tidy: Callable[[Any], Any], state: Any, waited: Int[Array, ""], period: int
) -> tuple[Any, Int[Array, ""]]:
    """Apply `tidy` once `waited` reaches `period`; return the state and the steps since.

    Call it once in a step. A loop may tidy sooner, on a fixed schedule that needs no branch, so
    `tidy` must not change what the state means.
    """
    (due,) = reference.Due(period)(waited)
    leaves, structure = jax.tree.flatten(state)

    def tidied(leaves: Leaves) -> Leaves:
        return jax.tree.leaves(tidy(jax.tree.unflatten(structure, leaves)))

    when = Forms(
        {
            "reference": lambda due, *leaves: lax.cond(due, tidied, list, list(leaves)),
            "cpu": functools.partial(cpu.in_place_if, tidied),
        }
    )
    return jax.tree.unflatten(structure, when(due, *leaves)), jnp.where(due, 0, waited)
