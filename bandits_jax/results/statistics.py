"""Summaries, intervals and comparisons over seeds."""

import json
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bandits_jax.errors import InputError, require
from bandits_jax.results.moments import MEAN, mean_and_std
from bandits_jax.results.selection import CROSSOVER, KEEP_CURVES, as_selected
from bandits_jax.results.windows import last_tenth
from bandits_jax.settings import require_known

VOTE = "wmv"


def metrics(results: xr.Dataset) -> list[str]:
    """The final measures that each learner has, the headline first."""
    return [name for name in results.attrs["metrics"].split() if name in results]


def summarize(results: xr.Dataset, settings: dict[str, Any] | None = None) -> pd.DataFrame:
    """A row for each learner, Δ or w, and metric, led by `settings` (default: the swept ones)."""
    results = _with_exact_vote(as_selected(results))
    seeds, tables = results.sizes["seed"], []
    for metric in metrics(results):
        mean, std = mean_and_std(results, metric)
        table = xr.Dataset({"mean": mean, "std": std}).reset_coords(drop=True)
        order = sorted(mean.dims, key=lambda dim: dim != "learner")
        frame = (
            table.to_dataframe(order).reset_index() if order else pd.DataFrame([table.to_pandas()])
        )
        frame.insert(len(order), "metric", metric)
        tables.append(frame.assign(sem=frame["std"] / seeds**0.5, seeds=seeds))
    summary = pd.concat(tables, ignore_index=True)
    settings = json.loads(results.attrs["swept"]) if settings is None else settings
    for name, value in reversed(settings.items()):
        if name not in summary:
            summary.insert(0, name, value if np.isscalar(value) else json.dumps(value))
    return summary


def interval(samples: xr.DataArray, dim: str = "seed", level: float = 0.95) -> xr.Dataset:
    """The mean over `dim`, its standard error, and the ends of Student's interval."""
    from scipy.special import stdtrit  # slow to load, and most commands never need it

    count = samples.sizes[dim]
    mean = samples.astype(float).mean(dim, skipna=False)
    sem = samples.astype(float).std(dim, ddof=1) / count**0.5 if count > 1 else mean * np.nan
    reach = sem * stdtrit(count - 1, (1 + level) / 2)
    return xr.Dataset({"mean": mean, "sem": sem, "low": mean - reach, "high": mean + reach})


def compare(
    results: xr.Dataset, first: str, second: str, metric: str | None = None, level: float = 0.95
) -> xr.Dataset:
    """`first` less `second`, paired by seed: `mean`, `sem`, and the interval `low` to `high`.

    A replay's seeds are orders of one table. It gets `sem`, `low` and `high` twice more, with
    names that end in `_over_orders` and `_over_tasks`.
    """
    picked = {"delta", "confidence_noise", "w"} & set(results.coords) - set(results.dims)
    results = _with_exact_vote(as_selected(results)).squeeze(picked)
    metric = metric or metrics(results)[0]
    require_known("metric", metric, metrics(results))
    require(0 < level < 1, "level", level, "between 0 and 1")
    for label in (first, second):
        require_known("learner", label, results.learner.values.tolist())

    def gap(name: str) -> xr.DataArray:
        values = results[name].reset_coords(drop=True).astype(float)
        return values.sel(learner=first, drop=True) - values.sel(learner=second, drop=True)

    over_seeds = interval(gap(metric), level=level)
    if results.attrs["experiment"] != "replay":
        return over_seeds
    by_task = gap("task_reward" + MEAN) if "task_reward" + MEAN in results else None
    return over_seeds.assign(_over_orders_and_tasks(over_seeds, by_task, level))


def gains_over_vote(results: xr.Dataset) -> pd.DataFrame:
    """Each learner's reward in a replay, and its gain with 95% intervals over orders and tasks."""
    results = _with_exact_vote(_selected_from("replay", results))
    by_task = results.get("task_reward" + MEAN)
    vote = results.get("vote_reward" + MEAN)
    if by_task is not None and VOTE in results.learner:
        vote = by_task.sel(learner=VOTE, drop=True)
    orders = interval(results.gain_over_vote)
    ends = _over_orders_and_tasks(
        orders, None if by_task is None or vote is None else by_task - vote
    )
    columns = {"reward": interval(results.reward)["mean"], "gain": orders["mean"]}
    columns |= {name: end for name, end in ends.items() if not name.startswith("sem")}
    return pd.DataFrame(
        {"learner": results.learner.values} | {k: v.values for k, v in columns.items()}
    )


def expert_table(results: xr.Dataset) -> pd.DataFrame:
    """Each expert of a replay: their answers, the reward of following them, and learned weights."""
    results = _selected_from("replay", results)
    weights = results.expert_weight.astype(float).mean("seed", skipna=False)
    columns = {name: results[name] for name in ("expert", "answers", "expert_reward")}
    for label in weighing_learners(results):
        columns[f"weight_{label}"] = weights.sel(learner=label)
    return pd.DataFrame({name: np.atleast_1d(values) for name, values in columns.items()})


def weighing_learners(results: xr.Dataset) -> list[str]:
    return results.expert_weight.dropna("learner", how="all").learner.values.tolist()


def most_and_least_trusted(results: xr.Dataset, count: int) -> tuple[str, pd.DataFrame]:
    """The best-scoring learner that has weights, and the experts at both ends of its ranking."""
    label = results.reward.sel(learner=weighing_learners(results)).mean("seed").to_series().idxmax()
    table = expert_table(results).rename(columns={f"weight_{label}": "weight"})
    ranked = table.sort_values("weight", ascending=False)[[*table.columns[:3], "weight"]]
    return str(label), pd.concat([ranked[:count], ranked[count:][-count:]])


def crossover_step(results: xr.Dataset) -> xr.DataArray:
    """The step from which each learner's mean curve, over these seeds, leads the best expert's.

    That is where its running total stands furthest behind, which noise in single steps cannot
    fake. It is NaN unless the learner leads, by two standard errors, over the last tenth.
    """
    results, best = _selected_from("cdm", results), {"learner": "best_expert"}
    if CROSSOVER in results:
        return results[CROSSOVER]
    if "scaled_reward_curve" + MEAN not in results:
        raise InputError(f"{CROSSOVER} needs the curves of the selected seeds: {KEEP_CURVES}")
    if "best_expert" not in results.learner:
        raise InputError(f"{CROSSOVER} needs best_expert among the selected learners")
    mean, std = mean_and_std(results, "scaled_reward_curve")
    lead = mean - mean.sel(best, drop=True)
    tail = {"step": last_tenth(results.sizes["step"])}
    if "late_scaled_reward" in results:
        late = results.late_scaled_reward.astype(float)
        spread = mean_and_std((late - late.sel(best, drop=True)).to_dataset(name="gap"), "gap")[1]
    else:  # Saved by 0.2.0, whose moments allow no more than to take the steps as independent.
        variance = (std**2 + std.sel(best, drop=True) ** 2).isel(tail)
        spread = variance.sum("step") ** 0.5 / variance.sizes["step"]
    leads = lead.isel(tail).mean("step") > 2 * spread.fillna(0) / results.sizes["seed"] ** 0.5
    deficit = lead.cumsum("step") - lead
    steps = results.step.values[deficit.values.argmin(deficit.get_axis_num("step"))]
    return leads.copy(data=np.where(leads, steps, np.nan)).rename(CROSSOVER)


def _selected_from(experiment: str, results: xr.Dataset) -> xr.Dataset:
    if (found := results.attrs["experiment"]) != experiment:
        raise InputError(f"this needs the results of {experiment}, and these are of {found}")
    return as_selected(results)


def _with_exact_vote(results: xr.Dataset) -> xr.Dataset:
    """Results saved by 0.2.0 hold a rounding error as the vote's gain over itself."""
    if "gain_over_vote" not in results or "learner" not in results.dims:
        return results
    return results.assign(gain_over_vote=results.gain_over_vote.where(results.learner != VOTE, 0))


def _over_orders_and_tasks(
    orders: xr.Dataset, by_task: xr.DataArray | None, level: float = 0.95
) -> dict[str, xr.DataArray]:
    """Both intervals by name. The second is NaN where these seeds' own tasks were not kept."""
    tasks = orders * np.nan if by_task is None else interval(by_task, "task", level)
    return {
        f"{name}_over_{over}": found[name]
        for over, found in (("orders", orders), ("tasks", tasks))
        for name in ("sem", "low", "high")
    }
