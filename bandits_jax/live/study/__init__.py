"""A real adaptive study, one group of participants at a time."""

from typing import Annotated, Any

from pydantic import BeforeValidator

from bandits_jax.command import Command, deferred
from bandits_jax.live.study.keys import ArmName, StudyKeys
from bandits_jax.settings import MAX_SEED, FileName, Share, as_list, key


def _names(value: Any) -> Any:
    if isinstance(value, int):
        raise ValueError("must list the arms' names, and not count them")
    return as_list(value)


class AllocateSettings(StudyKeys):
    outcomes: FileName = key(None, "The table of arm,outcome rows so far; null is none yet")
    arms: Annotated[list[ArmName], BeforeValidator(_names)] = key(
        [], "Arms that may have no outcomes yet; a list of all arms also sets their order"
    )
    w: Share = key(0.9, "The weight on reward against error, from 0 to 1")
    root_seed: int = key(0, "The root of the draws that break ties", ge=0, le=MAX_SEED)
    seed: int = key(0, "The seed of a simulation whose draws to use", ge=0, le=MAX_SEED)


COMMAND = Command(
    "Allocate a study's next group of participants, and estimate every arm",
    AllocateSettings,
    ("arms='[control,short,long]' batch=20", "outcomes=study.csv w=0.9 batch=20"),
    deferred(f"{__name__}.report:run_and_report"),
    groups=("learners",),
)
