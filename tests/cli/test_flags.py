"""Rewriting of Python keywords as command-line flags."""

import ast
import re

import pytest
import typer
from helpers import REPOSITORY_ROOT

from mojiscope.cli.flags import FlagRewriter
from mojiscope.cli.main import app

FLAG = re.compile(r"(?<![\w-])--[a-z][a-z-]*")


@pytest.mark.parametrize(
    ("command_name", "message", "expected"),
    [
        ("train", "Use `resume=True`, or `overwrite=True`.", "Use --resume, or --overwrite."),
        ("score", "`system_encoding=`", "--system-encoding"),
        ("train", "`pair=ja-zh`", "--pair ja-zh"),
        ("correlate", '`unit="row"`', "--unit row"),
        ("study", "`tasks=parser`", "--task parser"),
        ("report", "`drop_earlier=True`", "--drop-earlier"),
        ("train", "`tags=false`", "--set tags=false"),
        ("train", "`feature_sizes.radical=4`", "--set feature_sizes.radical=4"),
        ("evaluate", "`tokenize=char`", "--tokenize char"),
        ("train", "`tokenize=char`", "--set tokenize=char"),
        ("train", "`module=`, `pair` and pair=ja-zh", "`module=`, `pair` and pair=ja-zh"),
    ],
)
def test_rewrite_maps_keyword_to_flag(command_name, message, expected):
    assert FlagRewriter(typer.main.get_group(app), command_name).rewrite(message) == expected


def test_library_strings_contain_no_flags():
    package_directory = REPOSITORY_ROOT / "src" / "mojiscope"
    occurrences = []
    for path in sorted(package_directory.rglob("*.py")):
        if path.is_relative_to(package_directory / "cli"):
            continue
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                location = f"{path.relative_to(package_directory)}:{node.lineno}"
                occurrences += [f"{location}: {flag}" for flag in FLAG.findall(node.value)]
    assert occurrences == []
