"""Collective decision-making: learners that combine experts, in any world."""

from bandits_jax.command import deferred
from bandits_jax.experiments.cdm.settings import CdmSettings
from bandits_jax.experiments.record import Experiment

EXPERIMENT = Experiment(
    "cdm",
    "Simulate learners that combine biased experts",
    CdmSettings,
    examples=(
        "arms=4 experts=32 configuration=heterogeneous deltas='[0,0.5,1]'",
        "-m configuration=homogeneous,polarized arms=4,32 out=sweep",
        "learners='[wmv,meta_cmab]' learners.meta_cmab.ridge='[1,10,100]'",
        "world._target_=mine.Mine world.at='[0.3,0.6]' delay=20",
    ),
    make_job=deferred(f"{__name__}.job:cdm_job"),
    report=deferred(f"{__name__}.report:report"),
    drawings=deferred(f"{__name__}.figures:drawings"),
    groups=("learners", "world", "launcher"),
    lowest_wins=("regret", "expert_regret"),
    figures=("weight_by_expert",),
    completed=deferred(f"{__name__}.crossover:with_crossover"),
)
