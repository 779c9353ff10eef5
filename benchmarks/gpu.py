"""Check and time every GPU path: python benchmarks/gpu.py DATA [SECTION ...]

DATA has `ud-2.0/hu`, `ud-2.0/en` and `ja-zh`. Each row is printed as soon as it is measured.
"""

import argparse
import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import mean, stdev
from tempfile import TemporaryDirectory

import plain_pytorch
import torch

from mojiscope.corpora.corpus import ReadOptions
from mojiscope.data.samplers import make_epoch_batches
from mojiscope.data.splits import SamplingConfig, SplitLoader
from mojiscope.inference.device import DeviceConfig, count_usable_cores
from mojiscope.studies.directory import StudyDirectory
from mojiscope.tasks.registry import TASKS
from mojiscope.training.run_identity import RunSpec
from mojiscope.training.state import TrainState
from mojiscope.training.trainer import Trainer

CORPORA = {"tagger": "ud-2.0/hu", "parser": "ud-2.0/hu", "translator": "ja-zh"}
PLAIN_NETWORKS = {"tagger": plain_pytorch.Tagger, "translator": plain_pytorch.Translator}
GPU_TESTS = ["tests/test_gpu.py", "tests/ops", "tests/layers", "tests/models/test_biaffine_head.py"]
UPDATE_COUNT = 80
RUN_COUNT = 64
THROUGHPUT_EPOCHS = 6


def build_trainer(task_name: str, corpus: Path, device: str, **overrides: object) -> Trainer:
    task = TASKS[task_name]
    settings = task.presets["default"].apply_overrides(overrides)
    loader = SplitLoader(task, task.open_corpus(corpus, ReadOptions(pair="ja-zh")), settings)
    train, dev = loader.get_training_data(SamplingConfig(), 1)
    return Trainer(RunSpec(task, settings, 1, loader.corpus, train, dev), DeviceConfig(device, 1))


def time_call(function: Callable[[], object], warmup_count: int) -> float:
    """Return the seconds that `function` takes on the GPU, after `warmup_count` untimed calls."""
    for _ in range(warmup_count):
        function()
    torch.cuda.synchronize()
    start = time.perf_counter()
    function()
    torch.cuda.synchronize()
    return time.perf_counter() - start


def time_updates(trainer: Trainer, batches: list[list[int]]) -> float:
    def train() -> None:
        state = TrainState()
        for state.batch_index in range(len(batches)):
            trainer.policy.run_step(batches, state, learning_rate=0.001)

    with trainer.predictor.use_device():
        return time_call(train, warmup_count=2) / len(batches)  # the second pass ends all captures


def time_plain_updates(trainer: Trainer, batches: list[list[int]]) -> float:
    run = trainer.run
    network = PLAIN_NETWORKS[run.task.name](run.settings, trainer.predictor.vocabulary).cuda()
    optimizer = torch.optim.AdamW(network.parameters(), fused=True)

    def train() -> None:
        for batch in batches:
            optimizer.zero_grad()
            network([run.train[index] for index in batch]).backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
            optimizer.step()

    return time_call(train, warmup_count=1) / len(batches)


def measure_updates(data: Path) -> Iterator[str]:
    for task_name, corpus in CORPORA.items():
        trainer = build_trainer(task_name, data / corpus, "cuda")
        lengths = trainer.dataset.sentences.lengths.tolist()
        batches = make_epoch_batches(lengths, trainer.settings, seed=1, epoch=1)[:UPDATE_COUNT]
        seconds = time_updates(trainer, batches)
        row = f"one update of the {task_name}: {1000 * seconds:.2f} ms"
        if task_name in PLAIN_NETWORKS:
            plain_seconds = time_plain_updates(trainer, batches)
            row += f", plain {1000 * plain_seconds:.1f} ms, ratio {plain_seconds / seconds:.1f}"
        yield row


def start_study(corpus: Path, output: Path, device: str, *options: str) -> subprocess.Popen[bytes]:
    command = [sys.executable, "-m", "mojiscope", "study", corpus, "--out", output, *options]
    command += ["--seeds", str(RUN_COUNT), "--device", device]
    with (output / "log.txt").open("w") as log_file:
        return subprocess.Popen(command, stdout=log_file, stderr=log_file)


def wait_for_study(process: subprocess.Popen[bytes], output: Path) -> None:
    """Wait for `process`, and exit with its log if a run failed or a worker had a problem."""
    status = process.wait()
    log = (output / "log.txt").read_text()
    if status or "GPU worker" in log:
        raise SystemExit(log)


def read_test_scores(output: Path) -> list[float]:
    """Return the main metric of each run of the study in `output`."""
    records = (json.loads(path.read_bytes()) for path in output.glob("runs/*.json"))
    return [
        next(iter(test["scores"].values())) for run in records for test in run["tests"].values()
    ]


def compare_studies(task_name: str, data: Path) -> Iterator[str]:
    seconds = {}
    scores = {}
    for device in "cuda", "cpu":
        with TemporaryDirectory() as directory:
            output = Path(directory)
            start = time.perf_counter()
            process = start_study(data / "ud-2.0/hu", output, device, "--task", task_name)
            wait_for_study(process, output)
            seconds[device] = time.perf_counter() - start
            scores[device] = read_test_scores(output)
        yield (
            f"{RUN_COUNT} {task_name}s on {device}: {seconds[device]:.1f} s, test score "
            f"{mean(scores[device]):.2f}, standard deviation {stdev(scores[device]):.2f}"
        )
    yield f"ratio to {count_usable_cores()} cores: {seconds['cpu'] / seconds['cuda']:.1f}"
    if abs(mean(scores["cuda"]) - mean(scores["cpu"])) > stdev(scores["cpu"]):
        raise SystemExit("The GPU's mean score is outside the spread of the CPU's seeds.")


def measure_gpu_rate(corpus: Path) -> float:
    """Return the epochs a second of a study, from a fifth to four fifths of its training."""
    samples = []
    progress: dict[str, float] = {}
    with TemporaryDirectory() as directory:
        output = Path(directory)
        process = start_study(corpus, output, "cuda", "--set", f"epochs={THROUGHPUT_EPOCHS}")
        while process.poll() is None:
            for model_directory in output.glob("models/*/"):
                run_name = model_directory.name
                fraction = StudyDirectory(output).read_progress(run_name)
                progress[run_name] = max(progress.get(run_name, 0), fraction)
            samples.append((time.perf_counter(), sum(progress.values())))
            time.sleep(0.25)
        wait_for_study(process, output)
    window = [sample for sample in samples if 0.2 <= sample[1] / RUN_COUNT <= 0.8]
    (start, start_runs), (stop, stop_runs) = window[0], window[-1]
    return THROUGHPUT_EPOCHS * (stop_runs - start_runs) / (stop - start)


def measure_throughput(data: Path) -> Iterator[str]:
    """Compare training words a second. Both rates include scoring dev after each epoch."""
    corpus = data / "ud-2.0/en"
    build_trainer("tagger", corpus, "cpu", updates=2).train()  # compiles the CPU kernels
    trainer = build_trainer("tagger", corpus, "cpu", epochs=1)
    word_count = int(trainer.dataset.sentences.lengths.sum())
    core_rate = word_count / time_call(trainer.train, warmup_count=0)
    gpu_rate = word_count * measure_gpu_rate(corpus)
    yield (
        f"training words a second on English: {gpu_rate:,.0f} for {RUN_COUNT} taggers, "
        f"{core_rate:,.0f} on one core, ratio {gpu_rate / core_rate:.0f}"
    )


def run_tests(data: Path) -> Iterator[str]:
    command = [sys.executable, "-m", "pytest", "-q", "-n", "8", *GPU_TESTS]
    subprocess.run(command, cwd=Path(__file__).parents[1], check=True)
    yield "the GPU tests passed"


# The earlier sections compile the kernels for the later ones.
SECTIONS = {
    "tests": run_tests,
    "updates": measure_updates,
    "throughput": measure_throughput,
    "taggers": partial(compare_studies, "tagger"),
    "parsers": partial(compare_studies, "parser"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("sections", nargs="*", choices=SECTIONS)
    arguments = parser.parse_args()
    print(torch.cuda.get_device_name(), "with PyTorch", torch.__version__)
    for section in arguments.sections or SECTIONS:
        for row in SECTIONS[section](arguments.data):
            print(row, flush=True)


if __name__ == "__main__":
    main()
