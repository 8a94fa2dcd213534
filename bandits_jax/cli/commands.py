"""The commands and their help. Nothing here loads Hydra or JAX, so help is quick."""

import textwrap
import typing

from bandits_jax import benchmark, catalog, experiments, prediction, reproduce
from bandits_jax.command import Command, deferred
from bandits_jax.live import study

_SWEEP = "bandits_jax.experiments.reporting:run_and_report"
COMMANDS = {
    x.name: Command(x.summary, x.keys, x.examples, deferred(_SWEEP, x.name), x.groups)
    for x in map(experiments.named, experiments.names())
} | {
    "predict": prediction.COMMAND,
    "allocate": study.COMMAND,
    "reproduce": reproduce.COMMAND,
    "benchmark": benchmark.COMMAND,
}
PLOT_SUMMARY = "Draw figures from the saved results in DIR, as PNG and PDF"
PLOT_HELP = f"usage: bandits-jax plot DIR\n\n{PLOT_SUMMARY}, into DIR/figures."


def overview() -> str:
    summaries = {name: command.summary for name, command in COMMANDS.items()}
    lines = [
        f"  {name:<11}{text}" for name, text in (summaries | {"plot DIR": PLOT_SUMMARY}).items()
    ]
    usage = "usage: bandits-jax COMMAND [-m] [key=value ...]"
    return "\n".join(
        [usage, "", *lines, "", "`bandits-jax COMMAND --help` lists a command's keys."]
    )


def config_defaults(name: str) -> dict[str, typing.Any]:
    """The keys that Hydra's config starts with."""
    command = COMMANDS[name]
    return command.keys.model_construct().model_dump(mode="json", exclude=set(command.groups))


def key_rows(name: str) -> list[tuple[str, str, str]]:
    """Each key of a command, with its default and its meaning."""
    command, rows = COMMANDS[name], []
    fields = command.keys.model_fields
    for key, field in ((key, x) for key, x in fields.items() if key not in command.groups):
        literal = typing.get_origin(field.annotation) is typing.Literal
        options = f": {', '.join(typing.get_args(field.annotation))}" if literal else ""
        rows.append((key, _written(field.default), f"{field.description}{options}"))
    for group in command.groups:
        learners = group == "learners"
        default = _written(catalog.default_choice(name, group))
        options = ", ".join(catalog.learner_configs(name) if learners else catalog.choices(group))
        rows.append((group, default, f"{'Any' if learners else 'One'} of {options}"))
    return [*rows, ("out", f"outputs/{name}/TIME", "The folder for results; reuse it to resume")]


def command_help(name: str) -> str:
    command = COMMANDS[name]
    lines = [f"usage: bandits-jax {name} [-m] [key=value ...]", "", f"{command.summary}.", ""]
    lines += [f"  bandits-jax {name} {example}" for example in command.examples]
    lines += ["", "Keys and their defaults:"]
    for key, default, meaning in key_rows(name):
        setting, indent = f"  {key}={default}", " " * 30
        first = setting.ljust(30) if len(setting) < 30 else indent
        lines += [setting] * (first == indent)
        lines.append(textwrap.fill(meaning, 100, initial_indent=first, subsequent_indent=indent))
    lines += [
        "",
        "-m runs every combination of comma-separated values; --cfg job shows the config.",
        "Put a list in quotes, as in key='[1,2]', so that the shell leaves it alone.",
    ]
    return "\n".join(lines)


def _written(value: object) -> str:
    """A value as it is typed on the command line."""
    if isinstance(value, list | tuple):
        items = [_written(item) for item in value]
        return f"[{','.join(items if len(items) < 10 else [*items[:2], '...', items[-1]])}]"
    if isinstance(value, float):
        return f"{value:.3g}"
    return "null" if value is None else str(value).lower()
