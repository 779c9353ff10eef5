"""Measuring the time and memory of a command, or the time of a Python call."""

import os
import resource
import subprocess
import sys
import time
import timeit
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

type Argument = str | Path | int

# Every program gets one thread and OpenBLAS's own choice of kernels.
_ENVIRONMENT = {
    **{key: value for key, value in os.environ.items() if not key.startswith("OPENBLAS_")},
    "OMP_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
}


@dataclass(frozen=True)
class Measurement:
    """CPU time in `seconds`. A command also has its peak resident memory and wall-clock time."""

    seconds: float
    peak_megabytes: float | None = None
    wall_seconds: float = 0


def measure_call(function: Callable[[], object], repeat_count: int = 1) -> Measurement:
    """Return the minimum CPU time of `repeat_count` calls of `function`."""
    durations = timeit.repeat(
        function, setup="gc.enable()", timer=time.process_time, repeat=repeat_count, number=1
    )
    return Measurement(min(durations))


def measure_command(*command: Argument, **environment: str) -> Measurement:
    """Run `command` with the extra variables `environment`. Show its log only if it fails.

    A child inherits its parent's peak memory, so this file runs as a small intermediate process.
    """
    arguments = list(map(str, command))
    process = subprocess.run(
        [sys.executable, __file__, *arguments],
        capture_output=True,
        text=True,
        env=_ENVIRONMENT | environment,
    )
    if process.returncode:
        sys.exit(f"{' '.join(arguments)} failed:\n{process.stderr[-3000:]}")
    return Measurement(*map(float, process.stdout.split()))


def main() -> None:
    """Run the command in `sys.argv`, and print the fields of its `Measurement`."""
    start_time = time.perf_counter()
    subprocess.run(sys.argv[1:], stdout=sys.stderr, check=True)
    wall_seconds = time.perf_counter() - start_time
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    units_per_megabyte = 2**20 if sys.platform == "darwin" else 2**10
    print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / units_per_megabyte, wall_seconds)


if __name__ == "__main__":
    main()
