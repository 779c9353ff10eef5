"""Measuring mojiscope's own commands."""

import sys
from pathlib import Path

from timing import Argument, Measurement, measure_command

MOJISCOPE_COMMAND = sys.executable, "-m", "mojiscope"


def measure_mojiscope(*arguments: Argument, threads: int = 1, **settings: object) -> Measurement:
    """Run mojiscope with `arguments` on `threads` threads, and pass `settings` with `--set`."""
    set_options = [*("--set", f"{key}={value}") for key, value in settings.items()]
    return measure_command(*MOJISCOPE_COMMAND, *arguments, *set_options, "--threads", threads)


def measure_training(
    task: str, corpus: Path, model_directory: Path, *options: str, **settings: object
) -> Measurement:
    """Train `task` on `corpus`, after an untimed update has compiled its kernels."""
    arguments = "train", task, corpus, "--out", model_directory, "--overwrite", *options
    measure_mojiscope(*arguments, **settings | {"updates": 1})
    return measure_mojiscope(*arguments, **settings)


def measure_prediction(
    model_directory: Path, input_path: Path, output_path: Path, threads: int = 1, **settings: object
) -> Measurement:
    """Run the model in `model_directory` on `input_path`, and overwrite `output_path`."""
    arguments = "predict", model_directory, input_path, "-o", output_path, "--overwrite"
    return measure_mojiscope(*arguments, threads=threads, **settings)


def measure_one_sentence(model_directory: Path, sentence: str, work_directory: Path) -> Measurement:
    """Run the model in `model_directory` on `sentence`, after an untimed run has compiled it."""
    input_path = work_directory / "sentence.txt"
    input_path.write_text(f"{sentence}\n", encoding="utf-8")
    measure_mojiscope("predict", model_directory, input_path)
    return measure_mojiscope("predict", model_directory, input_path)
