"""Preparing the user's `key=value` words for Hydra, and refusing unknown ones with the choices."""

import os
import re
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser

from bandits_jax import catalog
from bandits_jax.cli.commands import COMMANDS
from bandits_jax.errors import InputError
from bandits_jax.settings import require_known

PATH_KEYS = ("out", "table", "gold_table", "outcomes")
# What Hydra's grammar takes without quotes; braces and brackets are its own syntax.
PLAIN = re.compile(r"[A-Za-z0-9_\-+./\\:$%*@?| ]*|.*[{}()'\"].*")


def prepare(command: str, words: list[str]) -> tuple[list[str], list[str]]:
    """The words as Hydra should get them, and the keys that a multirun sweeps."""
    multirun = bool({"-m", "--multirun"} & set(words))
    defined = re.findall(r"learners\.(\w+)\._target_=", " ".join(words))
    prepared, swept = [], []
    for word in words:
        if word.startswith("-") or "=" not in word:
            prepared.append(word)
            continue
        written_key, value = word.split("=", 1)
        written_key = "out" if written_key == "hydra.run.dir" else written_key
        key = written_key.lstrip("+~")
        allowed = [*COMMANDS[command].keys.model_fields, *COMMANDS[command].groups, "out"]
        if (top := re.split(r"[./@]", key)[0]) != "hydra":
            require_known("key", top, allowed)
        if key == "learners":
            value = _learner_lists(command, value, defined)
        elif key in COMMANDS[command].groups:
            for choice in value.split(","):
                require_known(key, choice, catalog.choices(key))
        else:
            value = _quoted(key, value, multirun and key != "out")
        prepared.append(f"{written_key}={value}")
        if _parse(prepared[-1], word).is_sweep_override():
            if not multirun:
                raise InputError(
                    f"{word} has several values: write [{value}] for a list, or add -m"
                )
            swept.append(key)
    return prepared, swept


def _parse(prepared: str, word: str) -> Any:
    try:
        return OverridesParser.create().parse_overrides([prepared])[0]
    except Exception as error:
        reason = str(error).splitlines()[0]
        raise InputError(f"cannot read {word} ({reason}); put the value in quotes") from error


def _learner_lists(command: str, value: str, defined: list[str]) -> str:
    """Lists of config files only: `wmv` becomes `[wmv]`, and the user's own names drop out."""
    lists = []
    for choice in re.findall(r"\[[^\]]*\]|[^,\[\]]+", value):
        names = [name for name in re.findall(r"[^,\[\]\s'\"]+", choice) if name not in defined]
        for name in names:
            require_known("entry of learners", name, catalog.learner_configs(command))
        lists.append(f"[{','.join(dict.fromkeys(names))}]")
    return ",".join(lists) or "[]"


def _quoted(key: str, value: str, sweepable: bool) -> str:
    def quote(text: str) -> str:
        return "'" + re.sub(r"(\\*)('|$)", lambda m: m[1] * 2 + (m[2] and "\\'"), text) + "'"

    if value[:1] in ("'", '"') or value == "null":
        return value
    if key in PATH_KEYS or key == "title":
        paths = value.split(",") if sweepable else [value]
        return ",".join(quote(os.path.expanduser(path)) for path in paths)  # noqa: PTH111
    if PLAIN.fullmatch(value):
        return value
    return re.sub(r"[^,\[\]]+", lambda m: m[0] if PLAIN.fullmatch(m[0]) else quote(m[0]), value)
