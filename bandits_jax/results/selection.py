"""Results after `sel`, `isel` or `where`, made true to the seeds that they still hold."""

import xarray as xr

from bandits_jax.errors import InputError
from bandits_jax.results.layout import layout_of
from bandits_jax.results.moments import COUNT, MEAN, SQUARES, moment_names

KEEP_CURVES = "run the job with save_curves=true, which keeps each seed's own curves"
WITHIN_A_RUN = ("arm", "expert", "step", "window", "task")


def as_selected(results: xr.Dataset) -> xr.Dataset:
    """`results` with every axis in place, and nothing that describes seeds it does not hold."""
    if "seed" not in results.coords:
        raise InputError("these results have no seed coordinate: select seeds without drop=True")
    _require_whole_runs(results)
    results, layout = _without_masked(results), layout_of(results)
    if empty := [dim for dim in layout.axes if results.sizes.get(dim) == 0]:
        raise InputError(f"the selection holds no {empty[0]}")
    whole = _has_all_seeds(results)
    results = _with_axes(results)
    if whole:
        return results
    for name in moment_names(results):
        results = results.drop_vars([name + MEAN, name + SQUARES], errors="ignore")
        if name in results:
            curves = results[name].astype(float)
            results[name + MEAN] = mean = curves.mean("seed", skipna=False)
            results[name + SQUARES] = ((curves - mean) ** 2).sum("seed", skipna=False)
    return results.drop_vars(layout.derived, errors="ignore").assign({COUNT: results.sizes["seed"]})


def _require_whole_runs(results: xr.Dataset) -> None:
    """Metrics are of whole runs, and cannot follow a selection within one."""
    metrics = [results[name] for name in results.attrs["metrics"].split() if name in results]
    if spread := [dim for dim in WITHIN_A_RUN if any(dim in x.dims for x in metrics)]:
        raise InputError(f"where repeats every metric for each {spread[0]}: use sel or isel")
    times = [results[dim] for dim in ("step", "window") if dim in results.coords]
    if any(x.ndim == 0 or x.size == 0 for x in times):
        raise InputError("metrics are of whole runs: for one step, read the curves themselves")
    if "task" in results.coords and any(results.task.size < x.max() for x in times):
        raise InputError("metrics are over all tasks: for some of them, average task_reward_mean")


def _without_masked(results: xr.Dataset) -> xr.Dataset:
    """`where` leaves what it masks in place, as NaN, unless it is told to drop it."""
    names = [name for name in results.attrs["metrics"].split() if name in results]
    if not names or not results[names[0]].isnull().any():
        return results
    for dim in set(layout_of(results).axes) & set(results[names[0]].dims):
        results = results.dropna(dim, how="all", subset=names[:1])
    if results[names[0]].isnull().any():
        raise InputError(
            f"the selection masks {names[0]} in scattered places: "
            "select whole seeds, learners or values of an axis"
        )
    return results


def _has_all_seeds(results: xr.Dataset) -> bool:
    """Whether the seeds are those that the moments were taken over, each once."""
    if COUNT not in results or "seed" in results[COUNT].dims or "seed" not in results.dims:
        return False
    seeds = results.indexes["seed"]
    return seeds.is_unique and len(seeds) == results[COUNT].max()


def _with_axes(results: xr.Dataset) -> xr.Dataset:
    """An axis of which one value was picked comes back, with that value."""
    layout = layout_of(results)
    axes = layout.axes
    picked = [dim for dim in axes if dim in results.coords and dim not in results.dims]
    results = results.expand_dims(picked)
    # `where` and `expand_dims` spread every variable over an axis, even one that has none.
    own_axes = layout.own_axes | {COUNT: ()}
    moments = [name + suffix for name in moment_names(results) for suffix in (MEAN, SQUARES)]
    for name in map(str, list(results)):
        own = own_axes.get(name, axes[1:] if name in (*moments, *layout.derived) else axes)
        if spread := {dim: 0 for dim in axes if dim in results[name].dims and dim not in own}:
            results[name] = results[name].isel(spread, drop=True)
    return results
