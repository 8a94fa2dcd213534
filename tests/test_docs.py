import doctest
import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import bandits_jax as bj
from bandits_jax import catalog
from scripts import api_reference, config_reference

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize(
    ("page", "script"), [("api.md", api_reference), ("configuration.md", config_reference)]
)
def test_the_references_are_not_stale(page, script):
    assert (ROOT / "docs" / page).read_text("utf-8") == script.reference() + "\n"


def test_every_public_name_has_an_example():
    assert all(callable(getattr(bj, name)) for name in bj.__all__)
    # Not `inspect.getdoc`, which would take a base class's.
    docstrings = {name: getattr(bj, name).__doc__ or "" for name in bj.__all__}
    lacking = {name for name, text in docstrings.items() if not re.search(r"Examples:\s+>>>", text)}
    assert not lacking


@pytest.mark.slow
@pytest.mark.required
@pytest.mark.parametrize("name", bj.__all__)
def test_docstring_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"bj": bj, "jax": jax, "jnp": jnp, "np": np}
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS)
    for test in doctest.DocTestFinder().find(getattr(bj, name), name, globs=names):
        report = []
        assert not runner.run(test, out=report.append).failed, "".join(report)


def test_the_leaderboard_has_every_learner_and_world():
    lines = (ROOT / "docs" / "leaderboard.md").read_text("utf-8").splitlines()
    header, _, *rows = [line.strip("| ").split(" | ") for line in lines if line.startswith("|")]
    assert set(header[1:]) == set(catalog.choices("world"))
    assert {row[0] for row in rows} >= set(catalog.learner_configs("cdm"))


def test_links_lead_somewhere():
    for page in PAGES:
        for name, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / name if name else page
            assert target.exists(), (page, name)
            if anchor:
                headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8").lower())
                anchors = [re.sub(r"[^\w -]", "", x).replace(" ", "-") for x in headings]
                assert anchor in anchors, (page, name, anchor)


def blocks_of(page):
    """Those marked `sh` or `python` run; `.ci/run` covers the README's `bash` blocks."""
    return re.findall(r'```(sh|python)(?: title="(.*)")?\n((?s:.*?))```', page.read_text("utf-8"))


@pytest.mark.slow
@pytest.mark.required
@pytest.mark.parametrize("page", list(filter(blocks_of, PAGES)), ids=lambda page: page.name)
@pytest.mark.optimised
def test_examples_run(page, tmp_path):
    shutil.copytree(ROOT / "scripts", tmp_path / "scripts")
    programs = {"sh": "", "python": ""}
    for language, title, code in blocks_of(page):
        if title:
            (tmp_path / title).write_text(code, "utf-8")
        else:
            programs[language] += code
    assert any(programs.values())
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for command in (["bash", "-ec", programs["sh"]], [sys.executable, "-c", programs["python"]]):
        done = subprocess.run(
            command, cwd=tmp_path, env=os.environ | {"PATH": path}, capture_output=True
        )
        assert done.returncode == 0, done.stderr.decode()


@pytest.fixture
def script(tmp_path, monkeypatch):
    """Runs one, and gives the variables that it ends with."""
    monkeypatch.chdir(tmp_path)
    return lambda name: runpy.run_path(ROOT / "scripts" / f"{name}.py", run_name="__main__")


@pytest.mark.slow
@pytest.mark.required
@pytest.mark.optimised
def test_the_scripts_own_learner_turns_inverted_experts_around(script):
    results = script("own_learner")["results"].sel(delta=1)
    assert bj.compare(results, "mine[rate=0.1]", "wmv")["low"] > 0.5


@pytest.mark.slow
@pytest.mark.required
@pytest.mark.optimised
def test_the_scripts_local_learner_learns_in_its_world(script):
    results = script("own_world")["results"]
    assert (bj.compare(results, "local[decay=0.03]", "random")["low"] > 0.1).all()
    turncoat = results.scaled_reward.sel(learner="worst_expert")
    assert (turncoat.sel(at=0.6) > turncoat.sel(at=0.3)).all()


@pytest.mark.slow
@pytest.mark.required
@pytest.mark.optimised
def test_the_scripts_own_program_learns(script, capsys):
    script("own_jax_program")
    vote, *learned = map(float, re.findall(r"0\.\d+", capsys.readouterr().out))
    assert len(learned) == 2 and min(learned) > vote + 0.1
