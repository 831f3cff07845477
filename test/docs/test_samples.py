"""The manual's code samples work as they are printed, from the root of a checkout."""

import runpy

import pytest
import typer
import yaml
from manual import PAGES, ROOT, blocks, commands
from typer.testing import CliRunner

import stride_ros
from stride_ros import Request, Scene
from stride_ros.cli.app import app
from stride_ros.planning.objectives.message import Wish

READERS = {"world": Scene.load, "goal_constraints": Request.load, "objectives": Wish.load}
QUICK = ("plan", "follow", "sequence", "task")


@pytest.fixture(autouse=True)
def checkout(tmp_path, monkeypatch):
    for folder in "config", "examples", "urdf":
        (tmp_path / folder).symlink_to(ROOT / folder)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name
)
def test_a_page_s_python_runs_from_top_to_bottom(page, tmp_path):
    (script := tmp_path / "page.py").write_text("\n".join(blocks(page, "python")))
    runpy.run_path(str(script))


@pytest.mark.parametrize("arguments", [line for line in commands("stride") if line[0] in QUICK], ids=" ".join)
def test_a_quick_command_succeeds(arguments):
    result = CliRunner().invoke(app, arguments)
    assert result.exit_code == 0, result.output


@pytest.mark.parametrize(
    "arguments", [line for line in commands("stride") if line[0] not in QUICK], ids=" ".join
)
def test_a_long_command_s_options_exist(arguments):
    command, rest = typer.main.get_command(app), list(arguments)
    while hasattr(command, "commands"):
        command = command.commands[rest.pop(0)]
    known = {option for parameter in command.params for option in parameter.opts + parameter.secondary_opts}
    assert {word for word in rest if word.startswith("--")} <= known


def test_the_sample_files_are_read(tmp_path):
    read = set()
    for text in blocks(ROOT / "docs/files.md", "yaml"):
        [key] = READERS.keys() & yaml.safe_load(text).keys()
        (path := tmp_path / "sample.yaml").write_text(text)
        READERS[key](path)
        read.add(key)
    assert read == READERS.keys()


def test_the_reference_lists_every_exported_name():
    listed = (ROOT / "docs/reference/python.md").read_text().splitlines()
    assert {name for name in stride_ros.__all__ if f"::: stride_ros.{name}" not in listed} == {
        "PlanningError"
    }
