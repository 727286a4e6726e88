"""Every `sh` and `python` block of the manual runs, page by page, where the demo has just run."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from caselight.cli.app import build_app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.fixture(scope="module")
def demo(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    return folder, cli("demo", cwd=folder)


def test_the_demo_says_that_it_is_synthetic_and_draws_its_readings(demo):
    folder, result = demo
    assert "synthetic" in result.stdout
    for kind, count in (("fundus", 12), ("esophagus", 6)):
        assert len(list((folder / "caselight-demo" / f"{kind}-readings").glob("*.png"))) == count


@pytest.mark.parametrize("page", [p for p in PAGES if examples(p)], ids=lambda page: page.name)
def test_the_examples_run(page, demo, tmp_path):
    shutil.copytree(demo[0], tmp_path, dirs_exist_ok=True)
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    blocks = examples(page)
    programs = [["bash", "-euo", "pipefail", "-c", code] for kind, code in blocks if kind == "sh"]
    programs.append([sys.executable, "-c", "".join(c for kind, c in blocks if kind == "python")])
    for program in programs:
        result = subprocess.run(program, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert result.returncode == 0, f"{program[-1]}\n{result.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_reference_names_every_command_and_option():
    from typer.main import get_command

    def names(command):
        yield from (param.opts[0] for param in command.params if param.opts[0].startswith("--"))
        for name, each in getattr(command, "commands", {}).items():
            yield name
            yield from names(each)

    words = set(re.findall(r"[\w-]+", (ROOT / "docs" / "commands.md").read_text()))
    assert set(names(get_command(build_app()))) - words == set()
