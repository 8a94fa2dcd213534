import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import bandits_jax as bj
from scripts.config_reference import reference

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_references_are_complete():
    assert (ROOT / "docs" / "configuration.md").read_text("utf-8") == reference() + "\n"
    api = (ROOT / "docs" / "api.md").read_text("utf-8")
    assert [name for name in bj.__all__ if not re.search(rf"`{name}\b", api)] == []
    assert all(callable(getattr(bj, name)) for name in bj.__all__)


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\(([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), (page, target)


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path):
    """Blocks marked `sh` or `python` run; `.ci/run` covers the README's `bash` blocks."""
    shutil.copytree(ROOT / "scripts", tmp_path / "scripts")
    programs = {"sh": "", "python": ""}
    for language, title, code in re.findall(
        r'```(sh|python)(?: title="(.*)")?\n([^`]*)```', page.read_text("utf-8")
    ):
        if title:
            (tmp_path / title).write_text(code, "utf-8")
        else:
            programs[language] += code
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for command in (["bash", "-ec", programs["sh"]], [sys.executable, "-c", programs["python"]]):
        done = subprocess.run(
            command, cwd=tmp_path, env=os.environ | {"PATH": path}, capture_output=True
        )
        assert done.returncode == 0, done.stderr.decode()


@pytest.mark.slow
@pytest.mark.parametrize("script", ["own_learner", "own_world", "own_jax_program", "plan_a_study"])
def test_scripts_run(script, tmp_path):
    assert subprocess.check_output(
        [sys.executable, ROOT / "scripts" / f"{script}.py"], cwd=tmp_path
    )
