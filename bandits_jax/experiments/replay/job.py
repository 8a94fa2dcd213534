"""Replaying a table of answers, or the user's arrays, as a job."""

import dataclasses
import math
from os import PathLike
from typing import Any

import pandas as pd
import xarray as xr
from jaxtyping import Array, ArrayLike, Bool, Float, PRNGKeyArray

from bandits_jax.core.advance import Learners
from bandits_jax.errors import InputError
from bandits_jax.experiments.replay import EXPERIMENT
from bandits_jax.experiments.replay.baselines import BASELINES, hindsight
from bandits_jax.experiments.replay.settings import ReplaySettings
from bandits_jax.experiments.replay.statistics import VOTE
from bandits_jax.results.layout import Layout
from bandits_jax.results.moments import MEAN, SQUARES
from bandits_jax.simulation.conditions import Conditions
from bandits_jax.simulation.replay import TableWithBaselines, simulate_replay
from bandits_jax.sweeps.job import Job, accumulated, smoothed, time_coords
from bandits_jax.sweeps.lineup import LearnerChoice, as_mapping, make_lineup
from bandits_jax.sweeps.machine import Machine
from bandits_jax.sweeps.probes import learner_probe
from bandits_jax.sweeps.runner import Out, run_job
from bandits_jax.sweeps.world_choice import WorldChoice
from bandits_jax.sweeps.world_cost import block_steps
from bandits_jax.sweeps.world_job import feedback_of, world_job
from bandits_jax.tables.answers import read_answers
from bandits_jax.tables.panel import Panel, panel_from_arrays
from bandits_jax.worlds.task_table import problem_of


def run_replay(
    table: str | PathLike[str] | pd.DataFrame,
    learners: LearnerChoice = None,
    *,
    out: Out = None,
    progress: bool = False,
    **settings: Any,
) -> xr.Dataset:
    """[Replay](replay.md) a table of answers, as `bandits-jax replay` does.

    Args:
        table: A file or a DataFrame.
        learners: As for `run_cdm`. The vote, `wmv`, always plays.
        out: A folder to save in, and to resume from.
        progress: Whether to show a progress bar.
        **settings: The command's other [keys](configuration.md).

    Returns:
        The [results](sweeps.md#the-results-format-version-1). Each seed is an order of the tasks.

    Examples:
        >>> import pandas as pd
        >>> answers = {"task": [1, 2], "worker": "ann", "label": "cat", "gold": ["cat", "dog"]}
        >>> results = bj.run_replay(pd.DataFrame(answers), ["wmv"], seeds=2)
        >>> results.reward.sel(learner="wmv").values.tolist()
        [0.5, 0.5]
    """
    frame = table if isinstance(table, pd.DataFrame) else None
    parsed = ReplaySettings.parse(settings | {"table": table if frame is None else "DataFrame"})
    return run_job(panel_job(parsed, learners, read_answers(parsed, frame)), out, progress)


def run_arrays(
    advice: Float[ArrayLike, "tasks experts arms"],
    rewards: Float[ArrayLike, "tasks arms"],
    learners: LearnerChoice = None,
    *,
    present: Bool[ArrayLike, "tasks experts"] | None = None,
    confidence: Float[ArrayLike, "tasks experts *arms"] | None = None,
    context: Float[ArrayLike, "tasks coordinates"] | None = None,
    out: Out = None,
    progress: bool = False,
    **settings: Any,
) -> xr.Dataset:
    """Check arrays of advice and rewards, then [replay](replay.md) them.

    Args:
        advice: [tasks, experts, arms], from 0 to 1.
        rewards: [tasks, arms], from 0 to 1.
        learners: As for `run_cdm`. The vote, `wmv`, always plays.
        present: [tasks, experts]: who answered; by default everyone.
        confidence: [tasks, experts] or [tasks, experts, arms], from 0 to 1.
        context: [tasks, coordinates], from 0 to 1.
        out: A folder to save in, and to resume from.
        progress: Whether to show a progress bar.
        **settings: The [keys](configuration.md) of `replay`; `shuffle=False` keeps the tasks in
            their order.

    Returns:
        What `run_replay` returns.

    Examples:
        >>> rewards = np.array([[1.0, 0.0], [0.25, 0.5]])
        >>> results = bj.run_arrays(rewards[:, None], rewards, ["wmv"], seeds=2)
        >>> results.reward.sel(learner="wmv").values.tolist()
        [0.75, 0.75]
    """
    if "order_by" in settings:
        raise InputError("order_by is for tables: shuffle=False plays arrays in their order")
    panel = panel_from_arrays(advice, rewards, present, confidence, context)
    return run_job(panel_job(ReplaySettings.parse(settings), learners, panel), out, progress)


def replay_job(settings: ReplaySettings, learners: LearnerChoice) -> Job:
    if settings.table is None:
        raise InputError("table is missing: give table=FILE, the answers to replay")
    return panel_job(settings, learners, read_answers(settings))


def panel_job(settings: ReplaySettings, learners: LearnerChoice, panel: Panel) -> Job:
    tasks = panel.arrays
    problem = dataclasses.replace(
        problem_of(tasks, len(panel.experts)), categories=panel.categories
    )
    conditions = Conditions(
        feedback=feedback_of(settings),
        bin_width=math.ceil(problem.steps / settings.curve_points),
        block=block_steps(problem, 1, Machine.find(settings), problem.rows * problem.arms),
    )
    probe = learner_probe(problem, absences=tasks.present is not None)
    # Gains are measured against the vote, so it always plays.
    chosen = {VOTE: VOTE} | as_mapping(EXPERIMENT.name, learners)
    lineup = make_lineup(EXPERIMENT.name, chosen, problem, probe)
    coords = {"expert": panel.experts, "task": panel.tasks, "arm": panel.arms}
    facts, baselines = hindsight(tasks, problem.experts)
    shuffle = settings.shuffle and settings.order_by is None
    world = TableWithBaselines(tasks, shuffle, problem, baselines=baselines)
    fixed = xr.Dataset(
        facts,
        coords | lineup.coords(BASELINES) | time_coords(problem.steps, conditions.bin_width),
        {"reading": "\n".join(panel.notes)},
    )
    own_axes = dict.fromkeys((*facts, "vote_reward" + MEAN, "vote_reward" + SQUARES), ())
    return world_job(
        settings,
        WorldChoice(world, axes={}),
        lineup,
        conditions,
        _measure,
        run_floats=4 * problem.steps * len(lineup.rows),
        size_keys="the number of workers in table, or of learners",
        in_lanes=False,
        experiment=EXPERIMENT.name,
        version=EXPERIMENT.version,
        design=settings.identity(),
        data_identity={"table": panel.fingerprint, "gold_table": None},
        finals=dict.fromkeys(("reward", "gain_over_vote"), ("learner",))
        | {"expert_weight": ("learner", "expert")},
        curves={"reward_curve": ("learner", "step"), "task_reward": ("learner", "task")}
        | dict.fromkeys(("reward_curve_smoothed", "regret_curve"), ("learner", "window"))
        | {"vote_reward": ("task",)},
        metrics=("reward", "gain_over_vote"),
        fixed=fixed,
        layout=Layout(own_axes={**own_axes, "vote_reward": ("seed",)}, by_task="task_reward"),
    )


def _measure(
    key: PRNGKeyArray, world: Any, learners: Learners, conditions: Conditions
) -> dict[str, Array]:
    replay = simulate_replay(key, world, learners, conditions)
    vote = replay.by_label[VOTE]
    return replay._asdict() | {
        "reward": replay.task_reward.mean(1),
        "gain_over_vote": (replay.task_reward - vote[None]).mean(1),
        "vote_reward": vote,
        "reward_curve": replay.curve,
        "reward_curve_smoothed": smoothed(replay.curve),
        "regret_curve": accumulated(replay.binned_regret),
    }
