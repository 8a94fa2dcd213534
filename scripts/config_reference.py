"""Print docs/configuration.md from the settings that the commands check."""

from bandits_jax.cli.commands import COMMANDS, key_rows

OPENING = """# Configuration reference

Set a key with `key=value`, or pass it as an argument to `run_cdm`, `run_tradeoff` or `run_replay`.
A key that takes a list also takes one value. Unknown keys are refused. `conf/` holds the Hydra
configuration; `bandits-jax COMMAND --cfg job` prints it, with each learner's hyperparameters.
The defaults of `cdm`'s sizes are those of its [world](worlds.md#fields-and-keys).
`scripts/config_reference.py` writes this page."""
SWEEPS = ("cdm", "tradeoff", "replay")


def reference():
    rows = {name: key_rows(name) for name in [*COMMANDS, "plot"]}
    shared = [row for row in rows["cdm"] if row in rows["tradeoff"] and row in rows["replay"]]
    sections = {"cdm, tradeoff and replay": shared} | {
        name: [row for row in own if name not in SWEEPS or row not in shared]
        for name, own in rows.items()
    }
    lines = [OPENING]
    for title, own in sections.items():
        lines += ["", f"## {title}", "", "| Key | Default | Meaning |", "|---|---|---|"]
        lines += [f"| `{key}` | `{default}` | {meaning} |" for key, default, meaning in own]
    return "\n".join(lines)


if __name__ == "__main__":
    print(reference())
