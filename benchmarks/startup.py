"""The start-up time of commands."""

from collections.abc import Iterator
from pathlib import Path

from commands import MOJISCOPE_COMMAND
from rows import Row
from timing import measure_command


def benchmark_startup(data_directory: Path, work_directory: Path) -> Iterator[Row]:
    """Time two commands that need no model, and training with an empty kernel cache."""
    yield Row("--help", measure_command(*MOJISCOPE_COMMAND, "--help"))
    measurement = measure_command(*MOJISCOPE_COMMAND, "describe", data_directory / "ud-2.0/hu")
    yield Row("describe Hungarian", measurement)
    for task in "tagger", "parser":
        measurement = measure_command(
            *MOJISCOPE_COMMAND,
            *("train", task, data_directory / "ud-2.0/sa"),
            *("--out", work_directory / task, "--set", "updates=1"),
            NUMBA_CACHE_DIR=str(work_directory / f"{task}-kernels"),
        )
        yield Row(f"the {task}'s very first run", measurement, note="compiles the kernels")
