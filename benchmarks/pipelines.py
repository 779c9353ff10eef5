"""The pipeline on raw text, compared with UDPipe and its default options."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from commands import measure_one_sentence, measure_prediction, measure_training
from corpora import LATIN_SCRIPT_CODES, decompress_splits, read_sentences
from peers import measure_udpipe
from rows import Row

import mojiscope
from mojiscope.corpora.segmentation import read_segmentation
from mojiscope.io.writing import write_text

_TREEBANKS = {
    "French": "ud-train/UD_French-Sequoia",
    "Vietnamese": "ud-train/UD_Vietnamese-VTB",
    "Hungarian": "ud-2.0/hu",
}
"""Of these, the presets were not tuned on French."""
_TARGET_LANGUAGE = "French"
_NOTED_METRICS = "Words", "Sentences", "UPOS", "UFeats", "Lemmas"
_RAW_WORD_COUNT = 250_000
_LINE_LENGTHS = 10**6, 10**7


def benchmark_pipeline(data_directory: Path, work_directory: Path) -> Iterator[Row]:
    """Compare the default pipeline's training and prediction with UDPipe's."""
    yield _compare_training(_TARGET_LANGUAGE, data_directory, work_directory)
    yield from compare_prediction(
        work_directory / f"pipeline-{_TARGET_LANGUAGE}",
        work_directory / f"udpipe-{_TARGET_LANGUAGE}",
        data_directory,
        work_directory,
    )


def benchmark_other_pipelines(data_directory: Path, work_directory: Path) -> Iterator[Row]:
    """Compare training with UDPipe's on the other treebanks."""
    for language in _TREEBANKS:
        if language != _TARGET_LANGUAGE:
            yield _compare_training(language, data_directory, work_directory)


def _compare_training(language: str, data_directory: Path, work_directory: Path) -> Row:
    """Train both programs on `language`. Their models stay in `work_directory`."""
    corpus = work_directory / language
    train_path, dev_path, test_path = decompress_splits(
        data_directory / _TREEBANKS[language], corpus
    )
    model_directory = work_directory / f"pipeline-{language}"
    peer_model_path = work_directory / f"udpipe-{language}"
    measurement = measure_training("pipeline", corpus, model_directory)
    peer_measurement = measure_udpipe("train", "pipeline", train_path, dev_path, peer_model_path)
    ours, peer = score_models(model_directory, peer_model_path, test_path, work_directory)
    return Row(
        f"train the pipeline: {language}",
        measurement,
        peer_name="UDPipe",
        peer_measurement=peer_measurement,
        target_speedup=4,
        score=ours["LAS"],
        peer_score=peer["LAS"],
        note=", ".join(f"{name} {ours[name]:.2f}/{peer[name]:.2f}" for name in _NOTED_METRICS),
    )


def score_models(
    model_directory: Path, peer_model_path: Path, test_path: Path, work_directory: Path
) -> list[dict[str, float]]:
    """Run our model and the peer's on the raw text of `test_path`, and return their scores."""
    input_path = work_directory / "test.txt"
    annotations = (annotation for _, annotation in mojiscope.read("pipeline", test_path))
    write_text(input_path, ("".join(annotation.labels["tokens"]) for annotation in annotations))
    output_path = work_directory / "ours.conllu"
    peer_output_path = work_directory / "udpipe.conllu"
    measure_prediction(model_directory, input_path, output_path)
    measure_udpipe("predict", "pipeline", peer_model_path, input_path, peer_output_path)
    evaluations = mojiscope.score("pipeline", test_path, output_path, peer_output_path)
    return [evaluation.scores for evaluation in evaluations]


def compare_prediction(
    model_directory: Path, peer_model_path: Path, data_directory: Path, work_directory: Path
) -> Iterator[Row]:
    """Run both models on raw text, and ours on lines of two lengths, whose memory should agree."""
    input_path = work_directory / "raw.txt"
    output_path = work_directory / "output"
    startup = measure_one_sentence(model_directory, "Le chien aboie.", work_directory)
    write_text(input_path, islice(_read_tokens(data_directory), _RAW_WORD_COUNT))
    yield Row(
        f"run the pipeline on {_RAW_WORD_COUNT:,} words of raw text",
        measure_prediction(model_directory, input_path, output_path),
        peer_name="UDPipe",
        peer_measurement=measure_udpipe(
            "predict", "pipeline", peer_model_path, input_path, output_path
        ),
        target_speedup=3,
    )
    yield Row("run the pipeline on one sentence", startup)
    text = "".join(_read_tokens(data_directory))
    for length in _LINE_LENGTHS:
        repeat_count = 1 + length // len(text)
        write_text(input_path, [(text * repeat_count)[:length]])
        measurement = measure_prediction(model_directory, input_path, output_path)
        yield Row(f"run the pipeline on one line of {length:,} characters", measurement)


def _read_tokens(data_directory: Path) -> Iterator[str]:
    """Yield the tokens of many treebanks with their spaces. Repeated text would flatter a cache."""
    for sentence in read_sentences(data_directory, LATIN_SCRIPT_CODES.split()):
        yield from read_segmentation(sentence).tokens
