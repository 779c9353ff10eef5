"""Start-up and the global options of the command line."""

import re
import subprocess
import sys
from importlib.metadata import version

import pytest

from mojiscope.registry import Registry


@pytest.mark.parametrize("arguments", [["--help"], ["describe", "."], ["features", "溝"]])
def test_light_command_imports_no_heavy_library(treebank, arguments):
    command = [sys.executable, "-X", "importtime", "-m", "mojiscope", *arguments]
    imports = subprocess.run(command, cwd=treebank, capture_output=True, check=True).stderr
    assert b" typer\n" in imports
    assert not re.search(rb" (torch|numba|pandas|matplotlib)\b", imports)


@pytest.mark.parametrize("arguments", [["settings", "tagger"], ["study", "--help"]])
def test_task_registry_imports_no_pytorch(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "mojiscope", *arguments]
    imports = subprocess.run(command, capture_output=True, check=True).stderr
    assert b" mojiscope.tasks.task\n" in imports
    assert not re.search(rb" torch\b", imports)


@pytest.mark.parametrize("arguments", [["--help"], ["features", "溝"], ["settings", "tagger"]])
def test_command_scans_no_entry_points(cli, monkeypatch, arguments):
    monkeypatch.setattr(Registry, "_entry_points", property(lambda _: pytest.fail("scanned")))
    assert cli(*arguments).status == 0


def test_global_options_include_version_and_completion(cli):
    assert cli("--version").out == f"mojiscope {version('mojiscope')}\n"
    assert "--install-completion" in cli("--help").out


def test_command_help_lists_registered_choices(cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "300")
    assert "tagger, parser, translator" in cli("train", "--help").out
    assert "parser: default, paper, best" in cli("train", "--help").out
    influence_help = cli("influence", "--help").out
    for name in "swap-matched", "graphemes", "chrF":
        assert name in influence_help
