"""Learners on a real table of expert answers."""

from bandits_jax.command import deferred
from bandits_jax.experiments.record import Experiment
from bandits_jax.experiments.replay.settings import ReplaySettings

EXPERIMENT = Experiment(
    "replay",
    "Play learners on a real table of expert answers",
    ReplaySettings,
    examples=(
        "table=answers.csv",
        "table=ratings.tsv task='[topic,item]' worker=1 scale='[0,100]'",
    ),
    make_job=deferred(f"{__name__}.job:replay_job"),
    report=deferred(f"{__name__}.report:report"),
    drawings=deferred(f"{__name__}.figures:drawings"),
    tables=("gains.csv", "experts.csv"),
    figures=("gains", "expert_weights"),
)
