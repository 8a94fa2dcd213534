"""Preparing the user's `key=value` words for Hydra, and refusing unknown ones with the choices."""

import os
import re
from collections.abc import Iterator
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.errors import HydraException

from bandits_jax import catalog
from bandits_jax.cli.commands import COMMANDS
from bandits_jax.errors import InputError
from bandits_jax.experiments.plot_keys import PlotSettings
from bandits_jax.settings import require_known

OPEN_GROUPS = ("learners", "world")
PATH_KEYS = ("out", "table", "gold_table", "outcomes")
COLUMN_KEYS = ("worker", "label", "gold", "arm", "value", "reward", "order_by", "outcome")
# What Hydra may make of an entry of these keys; anything else, such as `true`, is meant as text.
ENTRY_TYPES = dict.fromkeys((*COLUMN_KEYS, "task", "context", "workers"), (int, str)) | {
    "missing": (int, float, str)
}


def prepare(command: str, words: list[str]) -> tuple[list[str], list[str]]:
    """The words as Hydra should get them, and the keys that a multirun sweeps."""
    multirun = bool({"-m", "--multirun"} & set(words))
    keys = [word.partition("=")[0].split(".") for word in words]
    defined = [key[1] for key in keys if key[2:] == ["_target_"]]
    prepared, swept = [], []
    for word in words:
        if word.startswith("-") or "=" not in word:
            prepared.append(word)
            continue
        written_key, value = word.split("=", 1)
        written_key = "out" if written_key == "hydra.run.dir" else written_key
        key = written_key.lstrip("+~")
        allowed = [*COMMANDS[command].keys.model_fields, *COMMANDS[command].groups, "out"]
        if (top := key.split(".")[0].split("/")[0].split("@")[0]) != "hydra":
            require_known("key", top, allowed)
        if key in COMMANDS[command].groups and key != "learners":
            if key == "world" and "." in value:
                raise InputError(f"{word} is no built-in world: write world._target_={value}")
            for choice in value.split(","):
                require_known(key, choice, catalog.choices(key))
        else:
            value = _for_hydra(key, value, multirun and key != "out")
        if top in OPEN_GROUPS and "." in key and not written_key.startswith("~"):
            written_key = f"++{key}"  # their defaults are on their classes, not in the config
        override = _parse(f"{written_key}={value}", word)
        if override.is_sweep_override():
            if not multirun:
                listed = word.split("=", 1)[1]
                raise InputError(
                    f"{word} has several values: write '[{listed}]' for a list, or add -m"
                )
            swept.append(key)
        if key == "learners":
            value = _learner_lists(command, override, defined)
        prepared.append(f"{written_key}={value}")
    return prepared, swept


def plot_words(words: list[str]) -> tuple[str, dict[str, Any]]:
    """The folder and the checked keys. A job's folder has `=` in its name, so it comes first."""
    if not words or not all("=" in word for word in words[1:]):
        raise InputError("plot takes one folder, and then keys: see bandits-jax plot --help")
    keys: dict[str, Any] = {}
    for word in words[1:]:
        key, value = word.split("=", 1)
        require_known("key", key, PlotSettings.model_fields)
        if key == "learners":
            # Hydra's grammar has no place for labels such as ucb[ridge=1,floor=0], or for spaces.
            inside = value[1:-1] if value.startswith("[") else value
            labels = re.findall(r"""\s*(?:"([^"]*)"|'([^']*)'|((?:\[.*?]|[^,])+))""", inside)
            keys[key] = ["".join(x).strip() for x in labels]
        else:
            override = _parse(word, word)
            keys[key] = (
                list(override.sweep_iterator()) if override.is_choice_sweep() else override.value()
            )
    PlotSettings.parse(keys)
    return words[0], keys


def hyperparameter_words(command: str, prepared: list[str]) -> list[str]:
    """Words that put the chosen built-in learners' defaults into the config, to show it."""
    from hydra.utils import instantiate

    from bandits_jax.sweeps.description import describe  # loads JAX

    if "learners" not in COMMANDS[command].groups:
        return []
    typed = dict(word.partition("=")[::2] for word in prepared)
    names: Any = catalog.default_choice(command, "learners")
    if typed.get("world") in catalog.choices("world"):
        names = catalog.learners_of_world(typed["world"]) or names
    if "learners" in typed:
        names = _parse(f"key={typed['learners']}", "learners").value()
    configs = catalog.learner_configs(command)
    return [
        f"++{key}={value}"
        for name in (names if isinstance(names, list) else [])
        for key, value in describe(f"learners.{name}", instantiate(configs[str(name)]))
        if isinstance(value, int | float) and not key.endswith("behaviour_version")
    ]


def _parse(prepared: str, word: str) -> Override:
    try:
        return OverridesParser.create().parse_overrides([prepared])[0]
    except HydraException as error:
        raise InputError(f"cannot read {word}: {str(error).splitlines()[0]}") from error


def _parsed(value: str) -> Override | None:
    try:
        return _parse(f"key={value}", value)
    except InputError:
        return None


def _learner_lists(command: str, override: Override, defined: list[str]) -> str:
    """Lists of config files only: `wmv` becomes `[wmv]`, and the user's own names drop out."""
    choices = override.sweep_iterator() if override.is_choice_sweep() else [override.value()]
    lists = []
    for choice in choices:
        entries = choice if isinstance(choice, list) else [choice]
        names = [x.text if isinstance(x, QuotedString) else str(x) for x in entries]
        names = [name for name in dict.fromkeys(names) if name and name not in defined]
        for name in names:
            require_known("entry of learners", name, catalog.learner_configs(command))
        lists.append(f"[{','.join(names)}]")
    return ",".join(lists)


def _for_hydra(key: str, value: str, sweepable: bool) -> str:
    """The value, with quotes around any text that Hydra would refuse or take for something else."""
    parsed = _parsed(value)
    if key in PATH_KEYS or key == "title":
        if value == "null" or (parsed and value[:1] in ("'", '"')):
            return value
        paths = value.split(",") if sweepable else [value]
        return ",".join(_quoted(os.path.expanduser(path)) for path in paths)  # noqa: PTH111
    if key == "lambda_min" and "{" in value:  # Hydra would take a name such as 1.10 for a number
        choices = _items(value) if sweepable else [value]
        return ",".join(_quoted(x) if x.startswith("{") else x for x in choices)
    if key == "control" or (key == "arms" and value.startswith("[")):
        return _as_names(value, sweepable)
    if key not in ENTRY_TYPES and (parsed or value.count("[") != value.count("]")):
        return value
    if sweepable and parsed and parsed.is_sweep_override() and len(list(_items(value))) == 1:
        return value  # a function such as range(1,3)
    if key in COLUMN_KEYS:
        return ",".join(_entry(key, item) for item in (_items(value) if sweepable else [value]))
    return ",".join(_entry_or_list(key, item) for item in _items(value))


def _as_names(value: str, sweepable: bool) -> str:
    """Arms' names, of which `01` and `1.10` are no numbers."""
    if value.startswith("[") and value.endswith("]"):
        return f"[{_as_names(value[1:-1], True)}]"
    names = [x.strip() for x in _items(value)] if sweepable else [value]
    return ",".join(x if x in ("", "null") or x[0] in "'\"" else _quoted(x) for x in names)


def _entry_or_list(key: str, text: str) -> str:
    if text.startswith("[") and text.endswith("]"):
        return f"[{','.join(_entry(key, item) for item in _items(text[1:-1]))}]"
    return _entry(key, text)


def _entry(key: str, text: str) -> str:
    if parsed := _parsed(text):
        value = parsed.value()
        finite = not isinstance(value, float) or abs(value) < float("inf")
        if key not in ENTRY_TYPES or (type(value) in ENTRY_TYPES[key] and finite):
            return text
    return _quoted(text)


def _items(text: str) -> Iterator[str]:
    """Split at the commas outside brackets and quotes. Hydra cannot, until the items are quoted."""
    pieces: list[str] = []
    for piece in text.split(","):
        pieces.append(piece)
        item = ",".join(pieces).strip()
        balanced = sum(map(item.count, "([{")) <= sum(map(item.count, ")]}"))
        if _parsed(item) or (balanced and not item.startswith(("'", '"'))):
            yield item
            pieces = []
    if pieces:
        yield ",".join(pieces).strip()


def _quoted(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()
