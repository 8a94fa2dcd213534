"""From what the user types in a shell to the values that Hydra gets."""

import re
import shlex
import shutil
import subprocess

import pytest
from hydra.core.override_parser.overrides_parser import OverridesParser

import bandits_jax as bj
from bandits_jax.cli.commands import COMMANDS, command_help
from bandits_jax.cli.overrides import prepare
from tests.test_docs import PAGES

# Bash passes on a pattern that matches no file; failglob makes it as strict as zsh.
SHELLS = {"bash": ["bash", "-O", "failglob", "-ec"], "zsh": ["zsh", "-fec"]}


def parsed(*words):
    return OverridesParser.create().parse_overrides(prepare("replay", list(words))[0][-1:])[0]


def documented_commands():
    pages = "\n".join(page.read_text("utf-8") for page in PAGES)
    blocks = re.findall(r"```(?:sh|bash)\n([^`]*)```", pages)
    helps = "\n".join(map(command_help, [*COMMANDS, "plot"]))
    return [
        *(
            part
            for block in blocks
            for line in block.splitlines()
            for part in re.split("&&|>+", line)
        ),
        *re.findall(r"(?m)^  (bandits-jax .*)", helps),
        *re.findall(r"`(bandits-jax [^`\n]*|[\w.+]+=[^` ]*\[[^` ]*)`", pages),
    ]


@pytest.mark.parametrize("shell", SHELLS)
def test_documented_commands_pass_through_the_shell_unchanged(shell, tmp_path):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    commands = documented_commands()
    assert len(commands) > 30
    for command in commands:
        done = subprocess.run(
            [*SHELLS[shell], rf"printf '%s\0' {command}"], cwd=tmp_path, capture_output=True
        )
        # A comment fails here, as it does at zsh's prompt.
        words = done.stdout.decode().split("\0")[:-1]
        assert words == shlex.split(command), done.stderr
        if words[0] == "bandits-jax" and words[1] in COMMANDS:
            assert len(prepare(words[1], words[2:])[0]) == len(words[2:])


@pytest.mark.parametrize(
    ("word", "value"),
    [
        ("task=Item (id)", "Item (id)"),
        ("task='Item (id)'", "Item (id)"),
        ("task=Item (id, long)", "Item (id, long)"),
        ("task=[id] of item", "[id] of item"),
        ("task=[Item (id),'a, b',numéro,2]", ["Item (id)", "a, b", "numéro", 2]),
        ("label=worker's answer", "worker's answer"),
        ('label=said "yes"?', 'said "yes"?'),
        ("label=Answer, final", "Answer, final"),
        ("label=Q1[a]", "Q1[a]"),
        ("label={answer}", "{answer}"),
        ("label=a=b", "a=b"),
        ("label=range(1,3)", "range(1,3)"),
        ("gold=true", "true"),
        ("gold=1.10", "1.10"),
        ("worker=1", 1),
        (
            "missing=[-1,-2.5,#N/A,NULL,NaN,don't know]",
            [-1, -2.5, "#N/A", "NULL", "NaN", "don't know"],
        ),
        ("missing=[]", []),
        ("table='96 (final).csv", "'96 (final).csv"),
        ("table=C:\\data\\", "C:\\data\\"),
        ("gold_table=null", None),
        ("scale=[0, 100]", [0, 100]),
        ("learners=['wmv', meta_cmab,wmv]", ["wmv", "meta_cmab"]),
        ("learners=", []),
    ],
)
def test_a_value_reaches_hydra_as_it_was_meant(word, value):
    assert parsed(word).value() == value


@pytest.mark.parametrize(
    ("word", "values"),
    [
        ("label=First (a),Second (b)", ["First (a)", "Second (b)"]),
        ("label=range(2,4)", [2, 3]),
        ("task=[a,b],c", [["a", "b"], "c"]),
        ("learners=[wmv,exp4p],meta_cmab", [["wmv", "exp4p"], ["meta_cmab"]]),
    ],
)
def test_a_multirun_splits_at_the_outer_commas(word, values):
    assert [getattr(x, "text", x) for x in parsed("-m", word).sweep_iterator()] == values


@pytest.mark.parametrize(
    ("word", "message"),
    [("scale=[0,1", r"cannot read scale=\[0,1"), ("task=a,b", r"write '\[a,b\]' for a list")],
)
def test_a_malformed_value_is_named(word, message):
    with pytest.raises(bj.InputError, match=message):
        parsed(word)


@pytest.mark.slow
def test_a_header_with_brackets_names_a_column(cli, tmp_path):
    (tmp_path / "a.csv").write_text("Item (id),worker,label,gold\n1,w,a,a\n2,w,a,b\n")
    done = cli("replay", "table=a.csv", "task=Item (id)", "learners=wmv", "seeds=2", "out=x")
    assert "playing 2 tasks" in done.stdout + done.stderr
