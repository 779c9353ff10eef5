"""What a command that runs a model imports, and how its process ends."""

import re
import subprocess
import sys

from helpers import FORMAT_1_DIRECTORY

SCRIPT = """
import atexit
from mojiscope.cli import main

def run():
    atexit.register(print, "unflushed", end="")
    return 2

main.run = run
main.main()
"""


def test_predict_imports_no_compiler(cli):
    arguments = ["predict", FORMAT_1_DIRECTORY / "biaffine", FORMAT_1_DIRECTORY / "words.txt"]
    expected = cli(*arguments).out  # also fills the cache of kernels
    command = [sys.executable, "-X", "importtime", "-m", "mojiscope", *arguments]
    process = subprocess.run(command, capture_output=True, check=True)
    assert process.stdout.decode() == expected
    assert b" numba\n" in process.stderr
    assert not re.search(rb" (sympy|scipy\.linalg|torch\._dynamo|triton)\b", process.stderr)


def test_exit_runs_handlers_and_flushes_output(monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    process = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, check=False)
    assert (process.returncode, process.stdout) == (2, b"unflushed")
