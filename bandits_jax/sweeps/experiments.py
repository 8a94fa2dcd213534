"""Each experiment's job, by name."""

from collections.abc import Callable
from typing import Any

from bandits_jax.settings import CdmSettings, ReplaySettings, SweepSettings, TradeoffSettings
from bandits_jax.sweeps.cdm import cdm_job
from bandits_jax.sweeps.job import Job
from bandits_jax.sweeps.lineup import LearnerChoice
from bandits_jax.sweeps.replay import replay_job
from bandits_jax.sweeps.tradeoff import tradeoff_job

JOBS: dict[str, Callable[[Any, LearnerChoice], Job]] = {
    "cdm": cdm_job,
    "tradeoff": tradeoff_job,
    "replay": replay_job,
}
SETTINGS: dict[str, type[SweepSettings]] = {
    "cdm": CdmSettings,
    "tradeoff": TradeoffSettings,
    "replay": ReplaySettings,
}


def make_job(experiment: str, keys: dict[str, Any], learners: LearnerChoice = None) -> Job:
    return JOBS[experiment](SETTINGS[experiment].parse(keys), learners)
