"""The peer programs: their virtual environment, and the fastest comparable settings of each."""

import json
import math
import os
import re
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path
from random import Random
from statistics import mean

from opennmt_export import SPACE_TOKEN
from timing import Argument, Measurement, measure_command

from mojiscope.io.cache import get_cache_directory
from mojiscope.io.text import read_lines

_VENV_DIRECTORY = get_cache_directory() / "benchmark-peers"
_BIN_DIRECTORY = _VENV_DIRECTORY / "bin"
_TRANSLATION_BATCH_SIZE = 128  # measured fastest of 32, 64, 128 and 256
_WHEELS = (
    "ufal.udpipe dynet38 loguru tqdm h5py dill scipy numpy<2 configargparse pyyaml sacrebleu "
    "rapidfuzz pyahocorasick pyonmttok six tensorboard ctranslate2 fasttext-wheel spacy"
)


def install() -> None:
    """Create the peers' virtual environment, unless it exists.

    Python 3.11 is the newest on which all three have wheels. A source build of UDPipe is slower.
    """
    marker_path = _VENV_DIRECTORY / "installed"
    if marker_path.exists():
        return
    python = os.environ.get("PEER_PYTHON") or shutil.which("python3.11")
    if not python:
        sys.exit("The peers need Python 3.11. Put python3.11 on the PATH, or set PEER_PYTHON.")
    subprocess.run([python, "-m", "venv", _VENV_DIRECTORY], check=True)
    pip_install = [_BIN_DIRECTORY / "python", "-m", "pip", "install", "-q"]
    torch_version = version("torch").partition("+")[0]
    wheels = [f"torch=={torch_version}", *_WHEELS.split()]
    subprocess.run([*pip_install, "--only-binary", ":all:", *wheels], check=True)
    subprocess.run([*pip_install, "--no-deps", "uuparser==2.4", "OpenNMT-py==3.5.1"], check=True)
    marker_path.touch()


def measure_udpipe(*arguments: Argument) -> Measurement:
    """Run `udpipe_peer.py` with `arguments`."""
    script_path = Path(__file__).with_name("udpipe_peer.py")
    return measure_command(_BIN_DIRECTORY / "python", script_path, *arguments)


def measure_spacy(*arguments: Argument) -> Measurement:
    """Run `spacy_peer.py` with `arguments`."""
    script_path = Path(__file__).with_name("spacy_peer.py")
    return measure_command(_BIN_DIRECTORY / "python", script_path, *arguments)


def measure_ctranslate2(*arguments: Argument) -> Measurement:
    """Run `ctranslate2_peer.py` with `arguments`."""
    script_path = Path(__file__).with_name("ctranslate2_peer.py")
    return measure_command(_BIN_DIRECTORY / "python", script_path, *arguments)


def measure_uuparser(
    train_path: Path, dev_path: Path, output_directory: Path, epoch_count: int
) -> Measurement:
    """Train uuparser for `epoch_count` epochs with its default sizes, which are the paper's."""
    return measure_command(
        _BIN_DIRECTORY / "uuparser",
        *("--trainfile", train_path, "--devfile", dev_path, "--outdir", output_directory),
        *("--epochs", epoch_count, "--dynet-seed", 1),
    )


class OpenNMT:
    """OpenNMT-py on the ja-zh `corpus`, with one token per character, in `work_directory`."""

    def __init__(self, corpus: Path, work_directory: Path) -> None:
        self._directory = work_directory
        for path in corpus.glob("*.[jz][ah].xz"):
            lines = [" ".join(line.replace(" ", SPACE_TOKEN)) + "\n" for line in read_lines(path)]
            if path.name.startswith("train."):
                Random(0).shuffle(lines)  # a short training reads only a prefix
            (work_directory / path.stem).write_text("".join(lines), encoding="utf-8")
        self.pair_count = sum(1 for _ in read_lines(work_directory / "train.ja"))

    def measure_training(
        self, update_count: int, batch_size: int, **settings: object
    ) -> Measurement:
        """Train with `settings`, then validate and save once. The vocabulary step is not timed."""
        directory = self._directory
        splits = {
            name: {"path_src": f"{directory}/{split}.ja", "path_tgt": f"{directory}/{split}.zh"}
            for name, split in (("corpus_1", "train"), ("valid", "dev"))
        }
        path_keys = "src_vocab", "tgt_vocab", "save_data", "save_model"
        config = {
            **{key: f"{directory}/{key}" for key in path_keys},
            "data": splits,
            "overwrite": True,
            "encoder_type": "brnn",
            "num_workers": 0,
            "batch_size": batch_size,
            "bucket_size": min(self.pair_count, update_count * batch_size),
            "train_steps": update_count,
            "valid_steps": update_count,
            "save_checkpoint_steps": update_count,
            "seed": 1,
            **settings,
        }
        config_path = directory / "config.yaml"
        config_path.write_text(json.dumps(config), encoding="utf-8")
        measure_command(
            _BIN_DIRECTORY / "onmt_build_vocab", "-config", config_path, "-n_sample", -1
        )
        return measure_command(_BIN_DIRECTORY / "onmt_train", "-config", config_path)

    def get_checkpoint_path(self, update_count: int) -> Path:
        """Return the checkpoint that `measure_training` saved after `update_count` updates."""
        return self._directory / f"save_model_step_{update_count}.pt"

    def compute_perplexity(self, checkpoint_path: Path) -> float:
        """Return the dev perplexity. That of the training log would include label smoothing."""
        directory = self._directory
        log_path = directory / "perplexity.log"
        measure_command(
            _BIN_DIRECTORY / "onmt_translate",
            *(
                "-model",
                checkpoint_path,
                "-src",
                directory / "dev.ja",
                "-tgt",
                directory / "dev.zh",
            ),
            *("-output", directory / "unused", "-log_file", log_path),
            *("-beam_size", 1, "-max_length", 1, "-max_length_ratio", 0),
            TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD="1",
        )
        log_text = log_path.read_text(encoding="utf-8")
        mean_log_probability = float(re.findall(r"GOLD SCORE: (-[\d.]+)", log_text)[-1])
        lengths = [len(line.split(" ")) + 1 for line in read_lines(directory / "dev.zh")]
        return math.exp(-mean_log_probability / mean(lengths))

    def measure_translation(
        self, checkpoint_path: Path, output_path: Path, max_length_ratio: float, beam_size: int = 5
    ) -> Measurement:
        """Translate the test split into `output_path`.

        A translation is at most `max_length_ratio` times its batch's longest source, plus 5.
        """
        measurement = measure_command(
            _BIN_DIRECTORY / "onmt_translate",
            *("-model", checkpoint_path, "-src", self._directory / "test.ja"),
            *("-output", output_path, "-beam_size", beam_size),
            *("-batch_size", _TRANSLATION_BATCH_SIZE),
            *("-max_length_ratio", str(max_length_ratio), "-ban_unk_token"),
            TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD="1",
        )
        tokenized_text = output_path.read_text(encoding="utf-8")
        raw_text = tokenized_text.replace(" ", "").replace(SPACE_TOKEN, " ")
        output_path.write_text(raw_text, encoding="utf-8")
        return measurement
