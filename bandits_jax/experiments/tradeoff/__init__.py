"""Adaptive experiments that trade reward against estimation error."""

from bandits_jax.command import deferred
from bandits_jax.experiments.record import Experiment
from bandits_jax.experiments.tradeoff.settings import TradeoffSettings

EXPERIMENT = Experiment(
    "tradeoff",
    "Simulate adaptive experiments that trade reward against estimation error",
    TradeoffSettings,
    examples=(
        "means='[1,2]' stds='[1,3]' w='[0.6,0.9]'",
        "outcomes=pilot.csv w='[0,0.6,0.9]' steps=500 batch=50",
        "instance=synthetic64",
    ),
    make_job=deferred(f"{__name__}.job:tradeoff_job"),
    report=deferred(f"{__name__}.report:report"),
    drawings=deferred(f"{__name__}.figures:drawings"),
    version=2,
    groups=("learners", "instance", "launcher"),
    lowest_wins=("regret", "rescaled_regret", "error", "rel_dcg", "rank_error", "rmse"),
    unranked=deferred(f"{__name__}.report:unranked"),
    tables=("plan.csv", "estimates.csv"),
    figures=("plan",),
)
