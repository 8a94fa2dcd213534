"""The commands and their help. Nothing here loads Hydra or JAX, so help is quick."""

import textwrap
import typing

from bandits_jax import benchmark, catalog, experiments, prediction, reproduce
from bandits_jax.command import Command, deferred
from bandits_jax.experiments.plot_keys import PlotSettings
from bandits_jax.live import study
from bandits_jax.settings import Keys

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
PLOT_SUMMARY = "Draw the results saved in DIR as PNG, PDF and a LaTeX table, into DIR/figures"
PLOT_EXAMPLE = "sweep metric=regret learners='[wmv,meta_cmab]' band=ci ylim='[0,200]'"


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
    if name == "plot":
        return _field_rows(PlotSettings)
    command = COMMANDS[name]
    rows = [row for row in _field_rows(command.keys) if row[0] not in command.groups]
    for group in command.groups:
        learners = group == "learners"
        default = _written(catalog.default_choice(name, group))
        options = ", ".join(catalog.learner_configs(name) if learners else catalog.choices(group))
        rows.append((group, default, f"{'Any' if learners else 'One'} of {options}"))
    return [*rows, ("out", f"outputs/{name}/TIME", "The folder for results; reuse it to resume")]


def _field_rows(keys: type[Keys]) -> list[tuple[str, str, str]]:
    rows = []
    for key, field in keys.model_fields.items():
        literal = typing.get_origin(field.annotation) is typing.Literal
        options = f": {', '.join(typing.get_args(field.annotation))}" if literal else ""
        rows.append((key, _written(field.default), f"{field.description}{options}"))
    return rows


def command_help(name: str) -> str:
    plots = name == "plot"
    summary = PLOT_SUMMARY if plots else COMMANDS[name].summary
    lines = [
        f"usage: bandits-jax {name} {'DIR' if plots else '[-m]'} [key=value ...]",
        "",
        f"{summary}.",
        "",
    ]
    lines += [
        f"  bandits-jax {name} {x}" for x in ([PLOT_EXAMPLE] if plots else COMMANDS[name].examples)
    ]
    lines += ["", "Keys and their defaults:"]
    for key, default, meaning in key_rows(name):
        setting, indent = f"  {key}={default}", " " * 30
        first = setting.ljust(30) if len(setting) < 30 else indent
        lines += [setting] * (first == indent)
        lines.append(textwrap.fill(meaning, 100, initial_indent=first, subsequent_indent=indent))
    lines += [
        "",
        *["-m runs every combination of comma-separated values; --cfg job shows the config."]
        * (not plots),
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
