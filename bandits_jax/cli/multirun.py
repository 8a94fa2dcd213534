"""Hydra records a multirun in `multirun.yaml`, and would write that over a file of the user's."""

import contextlib
import os
import sys
from pathlib import Path
from typing import Any

import yaml
from hydra.experimental.callback import Callback
from omegaconf import DictConfig

from bandits_jax.cli.commands import COMMANDS


class KeepUsersFile(Callback):
    def on_multirun_start(self, config: DictConfig, **_: Any) -> None:
        path = Path(config.hydra.sweep.dir) / "multirun.yaml"
        if os.path.lexists(path) and not _is_ours(path):
            # Hydra turns a callback's exceptions into warnings, and goes on.
            sys.exit(
                f"error: {path} would be replaced, but bandits_jax did not write it: "
                "move it, or choose another out"
            )


def _is_ours(path: Path) -> bool:
    with contextlib.suppress(OSError, yaml.YAMLError, KeyError, TypeError):
        record = yaml.safe_load(path.read_bytes())
        return record["hydra"]["job"]["config_name"] in COMMANDS and "root_seed" in record
    return False
