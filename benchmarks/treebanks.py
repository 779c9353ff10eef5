"""The tagger and the parser, compared with UDPipe and uuparser."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from commands import measure_one_sentence, measure_prediction, measure_training
from corpora import decompress_treebank, prepare_million_words
from peers import measure_udpipe, measure_uuparser
from rows import Row

import mojiscope
from mojiscope.tasks.registry import TASKS

_TASK_NAMES = "tagger", "parser"
_TREEBANK_NAMES = {"et": "Estonian", "hu": "Hungarian", "be": "Belarusian", "el": "Greek"}
"""Of these, the presets were tuned only on Hungarian."""
_TARGET_CODE = "et"
_UUPARSER_MEASURED_EPOCHS = 2
_UUPARSER_FULL_EPOCHS = 30


def benchmark_tagger(data_directory: Path, work_directory: Path) -> Iterator[Row]:
    """Compare the default tagger's training and prediction with UDPipe's."""
    training_row = _compare_training("tagger", _TARGET_CODE, data_directory, work_directory)
    yield replace(training_row, target_speedup=7)
    yield from _compare_prediction("tagger", data_directory, work_directory, target_speedup=7)


def benchmark_parser(data_directory: Path, work_directory: Path) -> Iterator[Row]:
    """Compare the default parser's training and prediction with UDPipe's."""
    training_row = _compare_training("parser", _TARGET_CODE, data_directory, work_directory)
    yield replace(training_row, target_speedup=5)
    yield from _compare_prediction("parser", data_directory, work_directory, target_speedup=7)


def benchmark_other_treebanks(data_directory: Path, work_directory: Path) -> Iterator[Row]:
    """Compare training with UDPipe's on treebanks of other sizes."""
    for code in "hu", "be", "el":
        yield _compare_training("tagger", code, data_directory, work_directory)
    for code in "hu", "be":
        yield _compare_training("parser", code, data_directory, work_directory)


def benchmark_presets(data_directory: Path, work_directory: Path) -> Iterator[Row]:
    """Time the training and the prediction of each preset but the default, on Hungarian."""
    input_path = prepare_million_words(data_directory, work_directory)
    corpus = data_directory / "ud-2.0/hu"
    model_directory = work_directory / "model"
    for task in _TASK_NAMES:
        for preset in TASKS[task].presets:
            if preset == "default":
                continue
            measurement = measure_training(task, corpus, model_directory, "--preset", preset)
            yield Row(f"train the {task}, {preset} preset: Hungarian", measurement)
            measurement = measure_prediction(model_directory, input_path, work_directory / "output")
            yield Row(f"run the {task}, {preset} preset, on a million words", measurement)


def benchmark_uuparser(data_directory: Path, work_directory: Path) -> Iterator[Row]:
    """Compare the parser's training with that of uuparser, extrapolated to a full run."""
    train_path, dev_path, _ = decompress_treebank(data_directory, "hu", work_directory)
    partial_run = measure_uuparser(
        train_path, dev_path, work_directory / "uuparser", _UUPARSER_MEASURED_EPOCHS
    )
    full_seconds = partial_run.seconds * _UUPARSER_FULL_EPOCHS / _UUPARSER_MEASURED_EPOCHS
    note = f"the peer's {_UUPARSER_MEASURED_EPOCHS} epochs, scaled to {_UUPARSER_FULL_EPOCHS}"
    model_directory = work_directory / "model"
    for preset in "default", "paper":
        yield Row(
            f"train the parser, {preset} preset: Hungarian",
            measure_training("parser", train_path.parent, model_directory, "--preset", preset),
            peer_name="uuparser",
            peer_measurement=replace(partial_run, seconds=full_seconds),
            note=note,
        )


def _compare_training(task: str, code: str, data_directory: Path, work_directory: Path) -> Row:
    """Train `task` and UDPipe on the treebank `code`. Both models stay in `work_directory`."""
    train_path, dev_path, test_path = decompress_treebank(data_directory, code, work_directory)
    model_directory = work_directory / f"{task}-{code}"
    peer_model_path = work_directory / f"udpipe-{code}"
    peer_output_path = work_directory / "output.conllu"
    measurement = measure_training(task, train_path.parent, model_directory)
    peer_measurement = measure_udpipe("train", task, train_path, dev_path, peer_model_path)
    measure_udpipe("predict", task, peer_model_path, test_path, peer_output_path)
    word_count = sum(len(words) for words, _ in mojiscope.read("tagger", train_path.parent))
    return Row(
        f"train the {task}: {_TREEBANK_NAMES[code]}, {word_count / 1000:.0f}k words",
        measurement,
        peer_name="UDPipe",
        peer_measurement=peer_measurement,
        score=mojiscope.load(model_directory, threads=1).evaluate(test_path).score,
        peer_score=mojiscope.score(task, test_path, peer_output_path)[0].score,
    )


def _compare_prediction(
    task: str, data_directory: Path, work_directory: Path, target_speedup: float
) -> Iterator[Row]:
    """Run the `_TARGET_CODE` models of `task` that `_compare_training` left in `work_directory`."""
    model_directory = work_directory / f"{task}-{_TARGET_CODE}"
    peer_model_path = work_directory / f"udpipe-{_TARGET_CODE}"
    input_path = prepare_million_words(data_directory, work_directory)
    output_path = work_directory / "output"
    startup = measure_one_sentence(model_directory, "Koer haugub .", work_directory)
    yield Row(
        f"run the {task} on a million words",
        measure_prediction(model_directory, input_path, output_path),
        peer_name="UDPipe",
        peer_measurement=measure_udpipe("predict", task, peer_model_path, input_path, output_path),
        target_speedup=target_speedup,
    )
    yield Row(f"run the {task} on one sentence", startup)
