"""Choosing an operation's form by the device that its program is compiled for."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, get_args

import jax
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir
from jaxtyping import Array

from bandits_jax.errors import require

Backend = Literal["auto", "reference", "cpu", "gpu"]
Leaves = list[Array]

# A release joins the list for "gpu" once the kernel has run under it on a GPU, and matched.
TESTED_RELEASES: dict[str, list[tuple[int, int]]] = {"cpu": [(0, 12)], "gpu": []}
TESTED_CAPABILITY = "9.0"  # Hopper: the H100 and H200

# Two forms within forms: a CPU's step with a run in each lane, and the GPU kernel played on a CPU.
IN_LANES, EMULATED = "cpu in lanes", "emulated gpu"
FALLBACKS = {IN_LANES: "cpu", EMULATED: "gpu"}

_chosen = jax.make_user_context("auto")


def use_backend(backend: Backend) -> contextlib.AbstractContextManager:
    """A context in which the kernels are traced in one [form](gpu.md#back-ends), on any device.

    Args:
        backend: `"reference"`, `"cpu"` or `"gpu"`, which a CPU emulates; `"auto"` goes by the
            device.

    Examples:
        >>> with bj.use_backend("reference"):
        ...     jax.jit(bj.greedy)(jnp.array([0.2, 0.7])).tolist()
        [0.0, 1.0]
    """
    require(backend in get_args(Backend), "backend", backend, "auto, reference, cpu or gpu")
    return _chosen(backend)


def chosen_backend() -> Backend:
    """What `use_backend` asks for; `reference` under a JAX release that has no tested form."""
    return _chosen.value if _chosen.value != "auto" or _is_tested("cpu") else "reference"


def backend_of(device: Any) -> Backend:
    """The form that a program compiled for `device` gets."""
    if (chosen := chosen_backend()) != "auto":
        return chosen
    if device.platform == "cpu":
        return "cpu"
    capability = getattr(device, "compute_capability", None)
    return "gpu" if capability == TESTED_CAPABILITY and _is_tested("gpu") else "reference"


def _is_tested(backend: str) -> bool:
    return jax.__version_info__[:2] in TESTED_RELEASES[backend]


def varying_axes(tree: Any) -> frozenset:
    """The mesh axes along which `shard_map` knows `tree` to vary. Only `reference` keeps track."""
    types = [jax.typeof(x).manual_axis_type for x in jax.tree.leaves(tree)]
    return frozenset().union(*(x.varying for x in types))


class Operation:
    """A function of arrays that stays whole until its program is compiled.

    Its derivatives are those of its reference form.
    """

    is_loop = False

    def form(self, backend: str) -> Callable[..., Leaves]:
        raise NotImplementedError

    def results(self, *operands: Any) -> list[Any]:
        """The types of the results, from those of the operands."""
        return written_out(self, "reference", operands).out_avals

    def mapped(
        self, operands: Sequence[Array], axes: Sequence[int | None]
    ) -> tuple[Leaves, list[int | None]]:
        """The results under `vmap`, and their mapped axes."""
        raise NotImplementedError

    def __call__(self, *operands: Any) -> Leaves:
        if chosen_backend() == "reference" or varying_axes(operands):
            return self.form("reference")(*operands)
        return operation_p.bind(*operands, operation=self, backend=chosen_backend())

    def __repr__(self) -> str:
        return type(self).__name__


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Forms(Operation):
    """An operation that is given by a function for each back end."""

    functions: Mapping[str, Callable[..., Leaves]]

    def form(self, backend: str) -> Callable[..., Leaves]:
        names = backend, FALLBACKS.get(backend, backend), "reference"
        return next(self.functions[name] for name in names if name in self.functions)

    def mapped(
        self, operands: Sequence[Array], axes: Sequence[int | None]
    ) -> tuple[Leaves, list[int | None]]:
        functions = {name: jax.vmap(f, tuple(axes)) for name, f in self.functions.items()}
        results = Forms(functions)(*operands)
        return results, [0] * len(results)


def written_out(operation: Operation, backend: str, types: tuple[Any, ...]) -> Any:
    """The trace of one form, for operands of these types."""
    return jax.make_jaxpr(operation.form(backend))(*types)


def by_device(reference: Callable[..., Array], **others: Callable[..., Array]) -> Any:
    """A function from arrays to one array, in the form for the device, or else `reference`."""

    def listed(function: Callable[..., Array]) -> Callable[..., Leaves]:
        return lambda *operands: [function(*operands)]

    forms = Forms({name: listed(f) for name, f in (others | {"reference": reference}).items()})
    return lambda *operands: forms(*operands)[0]


operation_p = Primitive("by_device")
operation_p.multiple_results = True


@operation_p.def_impl
def _run(*operands: Any, operation: Operation, backend: Backend) -> Leaves:
    """Outside `jit`, only a loop is worth compiling."""
    if not operation.is_loop:
        return operation.form("reference")(*operands)
    bound = functools.partial(operation_p.bind, operation=operation, backend=backend)
    with jax.disable_jit(False):
        return jax.jit(bound)(*operands)


@operation_p.def_abstract_eval
def _results(*operands: Any, operation: Operation, backend: Backend) -> list[Any]:
    return operation.results(*operands)


def _map(operands: Any, axes: Any, *, operation: Operation, backend: Backend) -> Any:
    with use_backend(backend):
        return operation.mapped(operands, axes)


def _differentiate(primals: Any, tangents: Any, *, operation: Operation, backend: Backend) -> Any:
    tangents = tuple(map(ad.instantiate_zeros, tangents))
    return jax.jvp(operation.form("reference"), tuple(primals), tangents)


def _lower(context: Any, *operands: Any, operation: Operation, backend: Backend) -> Any:
    module = context.module_context
    if backend == "auto":
        backend = _target(module)
    elif backend == "gpu" and _target(module) == "cpu":
        backend = EMULATED  # type: ignore[assignment]
    return mlir.lower_fun(operation.form(backend))(context, *operands)


def _target(module: Any) -> Backend:
    if tuple(module.platforms) == ("cpu",):
        return "cpu"
    if tuple(module.platforms) != ("cuda",) or getattr(module.backend, "platform", "") != "gpu":
        return "reference"
    # XLA cannot split a kernel of ours over devices: only `shard_map` can.
    axes = module.axis_context
    by_hand = hasattr(axes, "mesh") and set(axes.manual_axes) >= set(axes.mesh.axis_names)
    if not (by_hand or getattr(axes, "num_devices", 0) == 1):
        return "reference"
    with use_backend("auto"):
        return backend_of(module.backend.devices()[0])


batching.primitive_batchers[operation_p] = _map
ad.primitive_jvps[operation_p] = _differentiate
mlir.register_lowering(operation_p, _lower)
