"""Builds and installs the generated project and the examples, and runs their own tests."""

import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from click.testing import CliRunner

from modfs.cli import main
from modfs_conformance import all_cases

EXAMPLES = Path(__file__).parents[2] / "examples"


def new_plugin(*arguments):
    return CliRunner().invoke(main, ["new-plugin", *map(str, arguments)])


def install_and_test(project, folder):
    """The numbers of cases that passed and that were not offered."""
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--disable-pip-version-check"]
    pip = [sys.executable, "-m", "pip", "install", "-q", *offline, "--target", folder / "site"]
    subprocess.run([*pip, project], check=True)
    # Away from the source, so that only what was installed can be found.
    (folder / "test_conformance.py").write_bytes((project / "test_conformance.py").read_bytes())
    path = os.pathsep.join([str(folder / "site"), str(EXAMPLES.parent)])
    guarded = ["-p", "tests.support.loopback", f"--basetemp={folder / 'scratch'}"]
    ended = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", *guarded, "test_conformance.py"],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": path, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        capture_output=True,
        text=True,
    )
    assert ended.returncode == 0, ended.stdout + ended.stderr
    return tuple(map(int, re.search(r"(\d+) passed, (\d+) not offered", ended.stdout).groups()))


def test_the_generated_project_passes_as_it_is(tmp_path):
    assert new_plugin("my-store", tmp_path / "project").exit_code == 0
    passed, not_offered = install_and_test(tmp_path / "project", tmp_path)
    assert passed + not_offered == len(all_cases())
    assert passed > 2 * not_offered


@pytest.mark.parametrize(("name", "least"), [("sqlite", 350), ("archive", 180)])
def test_an_example_passes(name, least, tmp_path):
    passed, not_offered = install_and_test(EXAMPLES / name, tmp_path)
    assert passed + not_offered == len(all_cases())
    assert passed > least


@pytest.mark.parametrize("name", ["demo", "Demo", "demo://", " demo ", "modfs-demo", "modfs_demo"])
def test_a_name_is_taken_as_people_type_it(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "modfs conformance demo://x" in new_plugin(name).output
    project = tomllib.loads(Path("modfs-demo/pyproject.toml").read_text())["project"]
    assert project["entry-points"] == {"modfs": {"demo": "modfs_demo"}}


@pytest.mark.parametrize(
    "name", ["", "1st", "my store", "../up", 'a"b', "démo", "a" * 41, "S3", "plugins"]
)
def test_a_name_that_cannot_work_writes_nothing(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = new_plugin(name)
    assert (result.exit_code, list(tmp_path.iterdir())) == (2, [])
    assert re.search("cannot be a scheme|is taken", result.output)


def test_a_new_repository_is_filled_but_no_work_is_overwritten(tmp_path):
    (tmp_path / ".git").mkdir()
    assert new_plugin("demo", tmp_path).exit_code == 0
    (tmp_path / "modfs_demo.py").write_text("mine")
    assert "already holds files" in new_plugin("demo", tmp_path).output
    assert (tmp_path / "modfs_demo.py").read_text() == "mine"
