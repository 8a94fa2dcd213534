"""The built-in configuration in `conf/`: which learners and worlds exist, and the defaults."""

from pathlib import Path
from typing import Any

import yaml

_PACKAGE = Path(__file__).resolve().parent
# A wheel carries conf/ inside the package; a checkout has it alongside.
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"
PAPER_LEARNERS = ["wmv", "meta_mab", "exp4p", "meta_cmab"]


def read_conf(*parts: str) -> dict[str, Any]:
    return yaml.safe_load(CONF.joinpath(*parts).with_suffix(".yaml").read_text("utf-8"))


def choices(group: str) -> list[str]:
    return sorted(path.stem for path in (CONF / group).glob("*.yaml"))


def learner_configs(experiment: str) -> dict[str, dict[str, Any]]:
    """The config of each built-in learner from the package of the experiment's default ones."""
    configs = {name: read_conf("learners", name)[name] for name in choices("learners")}
    packages = {name: config["_target_"].split(".")[:2] for name, config in configs.items()}
    suitable = packages[default_choice(experiment, "learners")[0]]
    return {name: config for name, config in configs.items() if packages[name] == suitable}


def default_choice(experiment: str, group: str) -> Any:
    entries = read_conf(experiment)["defaults"]
    return next(x[group] for x in entries if isinstance(x, dict) and group in x)


def world_config(name: str) -> dict[str, Any]:
    return read_conf("world", name)["world"]


def learners_of_world(name: str) -> list[str] | None:
    """Those that a built-in world chooses in place of its experiment's."""
    entries = read_conf("world", name).get("defaults", [])
    return next((entry["override /learners"] for entry in entries), None)
