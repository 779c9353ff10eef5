"""The classifier on SIB-200 and on a large generated corpus, and the character encoders."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import mean
from string import ascii_lowercase
from typing import Any

import numpy as np
from commands import measure_prediction, measure_training
from rows import Row
from timing import Measurement, measure_call

import mojiscope
from mojiscope.io.writing import write_text

_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_SENTENCE_WORDS = 25
_WORD_TYPE_COUNT = 100_000
_LABEL_COUNT = 7


def benchmark_classifier(data_directory: Path, work_directory: Path) -> Iterator[Row]:
    """Time training and prediction on a million words, and score each language of SIB-200."""
    corpus = write_generated_corpus(work_directory / "generated")
    model_directory = work_directory / "model"
    measurement = measure_training("classifier", corpus, model_directory, epochs=1)
    yield Row("train the classifier: one epoch of a million words", measurement)
    measurement = measure_prediction(model_directory, corpus / "input.txt", work_directory / "out")
    yield Row("classify a million words", measurement)

    corpora = sorted((data_directory / "sib-200").glob("*/"))
    for name, settings in ("default", {}), ("with an encoder", {"encoder": _ENCODER}):
        results = [_train_and_score("classifier", path, "test", **settings) for path in corpora]
        seconds, scores = zip(*results, strict=True)
        workload = f"train the classifier, {name}: mean of {len(corpora)} languages of SIB-200"
        yield Row(workload, Measurement(mean(seconds)), score=mean(scores))


def benchmark_char_encoders(data_directory: Path, work_directory: Path) -> Iterator[Row]:
    """Train the tagger on Hungarian with each `char_encoder`, and score it on dev."""
    corpus = data_directory / "ud-2.0/hu"
    for name in "lstm", "cnn", "ngrams":
        _train_and_score("tagger", corpus, "dev", char_encoder=name, updates=1)  # loads the kernels
        seconds, score = _train_and_score("tagger", corpus, "dev", char_encoder=name)
        yield Row(f"train the tagger, {name}: Hungarian", Measurement(seconds), score=score)


def _train_and_score(task: str, corpus: Path, split: str, **settings: Any) -> tuple[float, float]:
    """Return the CPU time of training `task` on `corpus`, and the model's score on `split`."""
    models = []
    train_model = partial(mojiscope.train, task, corpus, threads=1, **settings)
    measurement = measure_call(lambda: models.append(train_model()))
    return measurement.seconds, models[0].evaluate(corpus, split).score


def write_generated_corpus(directory: Path) -> Path:
    """Write a million words each to `train.tsv` and `input.txt` in `directory`, and a dev split.

    The words are random strings with Zipf's distribution. A fifth of them depend on the label.
    """
    rng = np.random.default_rng(0)
    letters = rng.choice(list(ascii_lowercase), (_WORD_TYPE_COUNT, 12))
    lengths = rng.integers(2, 13, _WORD_TYPE_COUNT)
    words = np.array(["".join(row[:length]) for row, length in zip(letters, lengths, strict=True)])
    weights = 1 / np.arange(1, _WORD_TYPE_COUNT + 1)

    def sample_rows(count: int) -> list[tuple[int, str]]:
        labels = rng.integers(_LABEL_COUNT, size=count)
        ranks = rng.choice(_WORD_TYPE_COUNT, (count, _SENTENCE_WORDS), p=weights / weights.sum())
        ranks[:, ::5] += 1000 * labels[:, None]
        sentences = map(" ".join, words[ranks % _WORD_TYPE_COUNT].tolist())
        return list(zip(labels.tolist(), sentences, strict=True))

    directory.mkdir(parents=True)
    sentence_count = 1_000_000 // _SENTENCE_WORDS
    for split, count in ("train", sentence_count), ("dev", 1000):
        lines = (f"{label}\t{text}\n" for label, text in sample_rows(count))
        write_text(directory / f"{split}.tsv", ["label\ttext\n", *lines])
    write_text(directory / "input.txt", (f"{text}\n" for _, text in sample_rows(sentence_count)))
    return directory
