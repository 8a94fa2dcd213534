"""The built-in configuration in `conf/`: which learners exist, and which run by default."""

from pathlib import Path
from typing import Any

import yaml

_PACKAGE = Path(__file__).resolve().parent
# A wheel carries conf/ inside the package; a checkout has it alongside.
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"


def read_conf(*parts: str) -> dict[str, Any]:
    return yaml.safe_load(CONF.joinpath(*parts).with_suffix(".yaml").read_text("utf-8"))


def choices(group: str) -> list[str]:
    return sorted(path.stem for path in (CONF / group).glob("*.yaml"))


def learner_configs(experiment: str) -> dict[str, dict[str, Any]]:
    """The config of each built-in learner that suits the experiment, by name."""
    configs = {name: read_conf("learners", name)[name] for name in choices("learners")}
    return {
        name: config
        for name, config in configs.items()
        if (".allocation." in config["_target_"]) == (experiment == "tradeoff")
    }


def default_learners(experiment: str) -> list[str]:
    entries = read_conf(experiment)["defaults"]
    return next(x["learners"] for x in entries if isinstance(x, dict) and "learners" in x)
