"""Replaying a table of answers, or the user's arrays, as a job."""

from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from jaxtyping import Array, ArrayLike, Bool, Float, PRNGKeyArray

from bandits_jax.core.algorithm import Algorithm
from bandits_jax.core.play import Learners
from bandits_jax.core.policies import TIE_TOLERANCE
from bandits_jax.core.protocol import Problem
from bandits_jax.errors import InputError
from bandits_jax.results.statistics import VOTE
from bandits_jax.settings import ReplaySettings
from bandits_jax.simulation.replay import Tasks, simulate_replay
from bandits_jax.sweeps.job import Job, smoothed, time_coords
from bandits_jax.sweeps.lineup import LearnerChoice, as_mapping, make_lineup, state_floats
from bandits_jax.sweeps.probes import learner_probe
from bandits_jax.sweeps.runner import Out, run_job
from bandits_jax.tables.answers import read_answers
from bandits_jax.tables.panel import Panel, panel_from_arrays

BLOCK_FLOATS = 1e6


class Inputs(Algorithm):
    problem: Problem
    learners: Learners
    tasks: Tasks
    vote_row: int
    bin_width: int
    block: int
    shuffle: bool


def run_replay(
    table: str | PathLike[str] | pd.DataFrame,
    learners: LearnerChoice = None,
    *,
    out: Out = None,
    progress: bool = False,
    **settings: Any,
) -> xr.Dataset:
    """Run `bandits-jax replay` on a file or a DataFrame, with its other keys as arguments."""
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
    out: Out = None,
    progress: bool = False,
    **settings: Any,
) -> xr.Dataset:
    """Replay advice and rewards in [0, 1]. `shuffle=False` keeps the tasks in their order."""
    panel = panel_from_arrays(advice, rewards, present, confidence)
    return run_job(panel_job(ReplaySettings.parse(settings), learners, panel), out, progress)


def replay_job(settings: ReplaySettings, learners: LearnerChoice) -> Job:
    if settings.table is None:
        raise InputError("table is missing: give table=FILE, the answers to replay")
    return panel_job(settings, learners, read_answers(settings))


def panel_job(settings: ReplaySettings, learners: LearnerChoice, panel: Panel) -> Job:
    tasks = panel.arrays
    steps, rows, arms = tasks.advice.shape
    problem = Problem(
        arms,
        len(panel.experts),
        steps,
        neutral_advice=1 / arms,
        reward_centre=1 / arms,
        confidence_varies=tasks.confidence is not None,
        slots=None if tasks.ids is None else rows,
    )
    probe = learner_probe(problem, absences=tasks.present is not None)
    # Gains are measured against the vote, so it always plays.
    lineup = make_lineup("replay", {VOTE: VOTE} | as_mapping("replay", learners), problem, probe)
    width = -(-steps // settings.curve_points)
    block = int(np.clip(BLOCK_FLOATS // (rows * arms), 1, 100))
    coords = {"expert": panel.experts, "task": panel.tasks, "arm": panel.arms}
    fixed = xr.Dataset(
        _expert_records(tasks, problem) | {"arm_reward": ("arm", np.mean(tasks.rewards, 0, float))},
        coords | lineup.coords(["best_constant_arm"]) | time_coords(steps, width),
        {"reading": "\n".join(panel.notes)},
    )
    states = state_floats(lineup, problem)
    floats = 3 * states + 4 * block * rows * arms + 6 * steps * len(lineup.rows)
    return Job(
        "replay",
        settings,
        lineup,
        _one_seed,
        Inputs(
            problem, lineup.entries, tasks, lineup.rows.index(VOTE), width, block, settings.shuffle
        ),
        finals=dict.fromkeys(("reward", "gain_over_vote"), ("learner",))
        | {"expert_weight": ("learner", "expert")},
        curves={"reward_curve": ("learner", "step"), "task_reward": ("learner", "task")}
        | {"reward_curve_smoothed": ("learner", "window"), "vote_reward": ("task",)},
        metrics=("reward", "gain_over_vote"),
        fixed=fixed,
        seed_bytes=4 * floats,
        size_keys="the number of workers in table, or of learners",
        runs=1,
        seed_work=steps * (states + 2500 + 10 * rows * arms),
        data_identity={"table": panel.fingerprint, "gold_table": None},
    )


def _expert_records(tasks: Tasks, problem: Problem) -> dict[str, Any]:
    """How often each expert answered, and the mean reward of following them when they did."""
    advice, shape = np.asarray(tasks.advice), tasks.advice.shape[:2]
    best = advice >= advice.max(2, keepdims=True) - TIE_TOLERANCE
    followed = np.einsum("tra,ta->tr", best, tasks.rewards) / best.sum(2)
    present = np.ones(shape, bool) if tasks.present is None else np.asarray(tasks.present)
    ids = np.broadcast_to(np.arange(shape[1]) if tasks.ids is None else tasks.ids, shape)[present]
    answers = np.bincount(ids, minlength=problem.experts)
    rewards = np.bincount(ids, followed[present], problem.experts) / answers
    return {"answers": ("expert", answers), "expert_reward": ("expert", rewards)}


def _one_seed(key: PRNGKeyArray, inputs: Inputs) -> dict[str, Array]:
    tasks = inputs.tasks
    replay = simulate_replay(
        key, inputs.problem, inputs.learners, tasks, inputs.shuffle, inputs.bin_width, inputs.block
    )
    vote = replay.task_reward[inputs.vote_row]
    return replay._asdict() | {
        "reward": replay.task_reward.mean(1),
        "gain_over_vote": (replay.task_reward - vote[None]).mean(1),
        "vote_reward": vote,
        "reward_curve": replay.curve,
        "reward_curve_smoothed": smoothed(replay.curve),
    }
