"""The entry point: pick the command, hand the rest to Hydra, and turn failures into messages."""

import argparse
import atexit
import gc
import os
import sys

from bandits_jax import catalog
from bandits_jax.cli import commands, crew
from bandits_jax.errors import BanditsError, InputError
from bandits_jax.settings import require_known
from bandits_jax.sweeps.limits import usable_cores


def main() -> None:
    # Imports and tracing make many lasting objects. Searching them for cycles again and again,
    # and once more at exit, takes a fifth of a short command.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    name, *words = sys.argv[1:] or ["--help"]
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        if name in ("-h", "--help"):
            print(commands.overview())
            return
        require_known("command", name, [*commands.COMMANDS, "plot"])
        if {"-h", "--help"} & set(words):
            print(commands.command_help(name))
        elif name == "plot":
            _plot(words)
        elif _launcher(words) in crew.LOCAL_LAUNCHERS and not crew.is_supervised():
            sys.exit(crew.supervise())
        else:
            _run_with_hydra(name, words)
    except BanditsError as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        if crew.is_supervised():
            sys.exit(130)
        sys.stdout.flush()
        os._exit(130)  # all is saved, so do not wait for the chunks that are still running


def _launcher(words: list[str]) -> str | None:
    pairs = (word.partition("=") for word in reversed(words))
    return next((value for key, _, value in pairs if key in ("launcher", "hydra/launcher")), None)


def _plot(words: list[str]) -> None:
    from bandits_jax.cli.overrides import plot_words

    folder, keys = plot_words(words)
    from bandits_jax.experiments.plotting import plot_folder

    print(*plot_folder(folder, **keys), sep="\n")


def _run_with_hydra(name: str, words: list[str]) -> None:
    import hydra
    from hydra.core.config_store import ConfigStore
    from hydra.errors import HydraException
    from omegaconf import DictConfig
    from omegaconf.errors import OmegaConfBaseException

    from bandits_jax.cli.job import run_configured_job
    from bandits_jax.cli.overrides import hyperparameter_words, prepare

    if _launcher(words) == "joblib" and "hydra.launcher.n_jobs=" not in " ".join(words):
        words = [*words, f"hydra.launcher.n_jobs={len(crew.gpus()) or usable_cores()}"]
    words, swept = prepare(name, words)
    if {"--cfg", "-c"} & {word.partition("=")[0] for word in words}:
        words = [*hyperparameter_words(name, words), *words]
    ConfigStore.instance().store(f"{name}_settings", commands.config_defaults(name))

    @hydra.main(str(catalog.CONF), name, version_base="1.3")
    def job(config: DictConfig) -> None:
        run_configured_job(name, config, swept)

    # Hydra 1.3 gives an option a help that is no string, which argparse would refuse.
    argparse.ArgumentParser._check_help = lambda *_: None  # type: ignore[attr-defined]
    # Hydra then raises in place of printing, which lets our own errors through.
    os.environ["HYDRA_FULL_ERROR"] = "1"
    sys.argv = [f"bandits-jax {name}", *sorted(words, key=lambda word: "=" in word)]
    try:
        job()
    except (HydraException, OmegaConfBaseException) as error:
        raise InputError(str(error)) from error
    except OSError as error:
        raise InputError(f"cannot write to out: {error}") from error
