"""Short operations, timed in this process through the Python interface."""

from collections.abc import Iterator
from functools import partial
from itertools import batched
from pathlib import Path
from statistics import median

import numpy as np
from corpora import prepare_million_words
from rows import Row
from timing import measure_call

import mojiscope
from mojiscope.corpora.corpus import ReadOptions
from mojiscope.io.text import read_lines
from mojiscope.io.writing import write_text
from mojiscope.pretrained.vectors import read_vectors
from mojiscope.probing.influence import ProbeResult
from mojiscope.probing.probes import CHANNEL_PROBES
from mojiscope.probing.runner import ProbeRunner

_SENTENCE_LENGTH = 20


def benchmark_python_api(data_directory: Path, work_directory: Path) -> Iterator[Row]:
    """Time prediction, probing, reading, scoring and reporting."""
    million_words_path = prepare_million_words(data_directory, work_directory)
    measurement = measure_call(partial(mojiscope.describe, million_words_path))
    yield Row("Python: describe a million words", measurement)
    yield from _benchmark_token_models(data_directory / "ud-2.0/ko", million_words_path)
    yield _benchmark_vectors(work_directory / "vectors")
    yield from _benchmark_parallel_text(data_directory / "ja-zh")
    yield _benchmark_report(data_directory, work_directory / "study")


def _benchmark_token_models(corpus: Path, million_words_path: Path) -> Iterator[Row]:
    words = [line.split("\t")[1] for line in read_lines(million_words_path) if line]
    sentences = list(map(list, batched(words, _SENTENCE_LENGTH, strict=False)))
    for task in "tagger", "parser":
        model = mojiscope.train(task, corpus, updates=60, threads=1)
        measurement = measure_call(partial(model.predict, sentences[:1]), repeat_count=20)
        yield Row(f"Python: the {task} on one sentence", measurement)
        measurement = measure_call(partial(model.predict, sentences))
        yield Row(f"Python: the {task} on 1M words", measurement)
        yield _benchmark_slowest_probe(model, corpus)

    baseline = ProbeRunner(
        model.predictor, model.read_test_examples(corpus, "test", ReadOptions())
    ).baseline
    compute_interval = partial(ProbeResult.from_statistics, baseline, baseline, {})
    measurement = measure_call(compute_interval, repeat_count=3)
    yield Row("Python: a bootstrap interval over 1,000 sentences", measurement)


def _benchmark_slowest_probe(model: mojiscope.Model, corpus: Path) -> Row:
    """Time the slowest probe of `model` on `corpus`, relative to an evaluation without one."""
    examples = model.read_test_examples(corpus, "test", ReadOptions())
    runner = ProbeRunner(model.predictor, examples)

    def evaluate() -> object:
        return ProbeRunner(model.predictor, examples).baseline

    def run_probe(name: str) -> object:
        return runner.run_probe("chars", CHANNEL_PROBES[name], 1)

    def measure_time_ratio(name: str) -> float:
        # Interleave the two, because the machine's speed drifts.
        return measure_call(partial(run_probe, name)).seconds / measure_call(evaluate).seconds

    ratios = {name: median(measure_time_ratio(name) for _ in range(7)) for name in CHANNEL_PROBES}
    slowest_name = max(ratios, key=ratios.get)
    return Row(
        f"Python: the costliest probe of a {model.task}, Korean",
        measure_call(partial(run_probe, slowest_name), repeat_count=3),
        note=f"{slowest_name}: {ratios[slowest_name]:.2f} plain evaluations",
    )


def _benchmark_vectors(path: Path) -> Row:
    vector = " ".join(f"{value:.4f}" for value in np.random.default_rng(0).normal(size=300))
    write_text(path, (f"w{index} {vector}\n" for index in range(200_000)))
    measurement = measure_call(partial(read_vectors, path, (), 100_000))
    return Row("Python: read 200,000 vectors of 300, and keep half", measurement)


def _benchmark_parallel_text(corpus: Path) -> Iterator[Row]:
    text = "".join(read_lines(corpus / "train.ja.xz"))[:1_000_000]
    yield Row("Python: features of 1M characters", measure_call(partial(mojiscope.features, text)))
    references = corpus / "test.zh.xz"
    measurement = measure_call(partial(mojiscope.score, "translator", references, references))
    yield Row("Python: BLEU and chrF of 2,000 sentences, with an interval", measurement)


def _benchmark_report(data_directory: Path, study_directory: Path) -> Row:
    codes = "be", "cop", "lt", "sa", "ta", "uk"
    treebanks = [data_directory / "ud-2.0" / code for code in codes]
    mojiscope.study(treebanks, study_directory, settings={"updates": 2}, workers=1)
    measurement = measure_call(partial(mojiscope.report, study_directory))
    return Row("Python: the report of 18 runs", measurement)
