"""One job of a run or a multirun, in whichever process Hydra's launcher gives it."""

import functools
import hashlib
import logging
import os
import re
import shlex
import sys
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from bandits_jax.cli import crew
from bandits_jax.cli.commands import COMMANDS, config_defaults
from bandits_jax.command import Command, Request
from bandits_jax.errors import BanditsError
from bandits_jax.settings import DeviceSettings
from bandits_jax.sweeps.interrupts import interruptible

NAME_BYTES = 255  # the longest name that file systems take


def run_configured_job(command: str, config: DictConfig, swept_keys: list[str]) -> None:
    hydra = HydraConfig.get()
    values: Any = OmegaConf.to_container(config, resolve=True)
    root, swept = Path(values.pop("out")), {}
    if hydra.mode == RunMode.MULTIRUN:
        root = Path(hydra.sweep.dir)
        keys = [*swept_keys, *(key.lstrip("+") for key in hydra.sweeper.get("params") or {})]
        swept = {key: _swept_value(key, values, hydra.runtime.choices) for key in keys}
    folder = root / folder_name(swept)
    learners = values.pop("learners", {})
    # A key that was not given leaves the world's own value as it is.
    typed = {word.partition("=")[0].lstrip("+") for word in hydra.overrides.task}
    defaults = config_defaults(command)
    values = {
        k: x for k, x in values.items() if k in typed or k not in defaults or x != defaults[k]
    }
    _log_to_stderr()
    again = f"run the same command with out={shlex.quote(str(root.absolute()))}"
    try:
        with (
            crew.working(f"\nStopped. Finished chunks are saved: to go on, {again}"),
            interruptible(),
        ):
            crew.take_gpu(hydra.launcher.get("n_jobs", 1))
            _run(COMMANDS[command], values, Request(folder, learners, swept))
    except BanditsError as error:
        if not swept:
            raise
        # The other jobs go on, and Hydra raises only the first failure at the end.
        print(f"error in {folder.name}: {error}", file=sys.stderr)
        raise BanditsError(f"job {folder.name} failed; the other jobs' results stand") from None


def folder_name(swept: dict[str, Any]) -> str:
    """`arms=4,experts=32`; a digest keeps apart names that had to be cleaned or cut."""
    exact = ",".join(
        f"{key}={'+'.join(map(str, value)) if isinstance(value, list) else value}"
        for key, value in swept.items()
    )
    name = re.sub(r"[^\w=,.+-]", "_", exact)[:100]
    if name == exact and len(name.encode()) <= NAME_BYTES:
        return name
    digest = f"-{hashlib.sha256(os.fsencode(exact)).hexdigest()[:6]}"
    return name.encode()[: NAME_BYTES - len(digest)].decode(errors="ignore") + digest


def _swept_value(key: str, values: dict[str, Any], choices: Any) -> Any:
    if key == "learners":
        return list(values.get(key, {}))
    if key in choices:
        return choices[key]
    return functools.reduce(lambda node, part: node[part], key.split("."), values)


def _log_to_stderr() -> None:
    log = logging.getLogger("bandits_jax")
    log.handlers, log.propagate = [logging.StreamHandler()], False
    log.setLevel(logging.INFO)


def _run(command: Command, values: Any, request: Request) -> None:
    settings = command.keys.parse(values)
    # Imported only now, so that bad settings are refused before JAX loads.
    from bandits_jax.sweeps.tuning import setup

    setup(settings.memory_gb if isinstance(settings, DeviceSettings) else None)
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))  # for a `_target_` in the user's own file
    print(command.run(settings, request), flush=True)
