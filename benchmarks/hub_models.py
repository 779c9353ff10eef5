"""Probing a Hugging Face classifier, against a loop over the `pipeline` of transformers.

Both sides predict the same sentences: unprobed, and then under each probe. The pipeline's unprobed
labels are the gold data, and the note counts the labels on which the two sides agree.
"""

import csv
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch
from rows import Row
from timing import measure_call
lazy import transformers

import mojiscope
from mojiscope.arguments import ensure_list
from mojiscope.corpora.corpus import ReadOptions
from mojiscope.corpora.examples import TEXT_CHANNEL, Text
from mojiscope.probing.noise_sampler import NoiseSampler
from mojiscope.probing.probes import resolve_probe
from mojiscope.tasks.registry import get_task

_SENTENCE_COUNT = 100
_PROBES = ["transpose:0.3", "shuffle-interior"]

type Labels = list[list[str]]


def benchmark_hub_models(data_directory: Path, work_directory: Path) -> Iterator[Row]:
    """Time a token classifier on WNUT-17, and a sentence classifier on SIB-200's English."""
    torch.set_num_threads(1)
    examples = mojiscope.read("ner", data_directory / "ner/en_wnut17", "test")
    yield _compare_with_pipeline(
        "dslim/bert-base-NER",
        transformers.pipeline("ner", "dslim/bert-base-NER", device="cpu", ignore_labels=[]),
        [words for words, _ in examples[:_SENTENCE_COUNT]],
        _tag_words,
        partial(_write_tags, work_directory / "test.bio"),
    )
    name = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
    examples = mojiscope.read("classifier", data_directory / "sib-200/eng_Latn", "test")
    yield _compare_with_pipeline(
        name,
        transformers.pipeline("text-classification", name, device="cpu"),
        [sentence for sentence, _ in examples[:_SENTENCE_COUNT]],
        _classify_sentence,
        partial(_write_labels, work_directory / "test.csv"),
    )


def _compare_with_pipeline(
    name: str,
    pipeline: Any,
    sentences: list[Any],
    predict_labels: Callable[[Any, Text], list[str]],
    write_corpus: Callable[[list[Any], Labels], Path],
) -> Row:
    """Probe the model `name` on `sentences`. `predict_labels` calls `pipeline` on one text."""
    model = mojiscope.load(f"hf:{name}", threads=1)
    task = get_task(model.task)
    texts = task.parse_inputs(sentences, ReadOptions())
    sampler = NoiseSampler(task, texts, {})
    noisy_texts = [*sampler.sample_texts(resolve_probe(probe), "0 0") for probe in _PROBES]
    predict_labels(pipeline, texts[0])  # warm up
    model.predict(sentences[:1])

    peer_labels: Labels = []
    peer_measurement = measure_call(
        lambda: peer_labels.extend(predict_labels(pipeline, text) for text in texts + noisy_texts)
    )
    gold_labels = peer_labels[: len(texts)]
    corpus = write_corpus(sentences, gold_labels)
    measurement = measure_call(partial(mojiscope.influence, model, corpus, probes=_PROBES, draws=1))

    expected = [*labels for labels in gold_labels]
    actual = [*ensure_list(labels) for labels in model.predict(sentences)]
    equal_count = sum(map(str.__eq__, actual, expected, strict=True))
    return Row(
        f"Probe {name}: {len(texts)} sentences, unprobed and under {len(_PROBES)} probes",
        measurement,
        "a loop over pipeline",
        peer_measurement,
        target_speedup=2,
        note=f"{equal_count:,} of {len(expected):,} unprobed labels are equal",
    )


def _tag_words(pipeline: Any, text: Text) -> list[str]:
    """Return the tag that `pipeline` gives the first subword of each word, or O if it has none."""
    subwords = pipeline(" ".join(text.tokens))
    tags_by_offset = {subword["start"]: subword["entity"] for subword in reversed(subwords)}
    tags = []
    start = 0
    for word in text.tokens:
        offsets = tags_by_offset.keys() & range(start, start + len(word))
        tags.append(tags_by_offset[min(offsets)] if offsets else "O")
        start += len(word) + 1
    return tags


def _classify_sentence(pipeline: Any, text: Text) -> list[str]:
    return [result["label"] for result in pipeline(text.join_channel(TEXT_CHANNEL))]


def _write_tags(path: Path, sentences: Sequence[Sequence[str]], labels: Labels) -> Path:
    lines = []
    for words, tags in zip(sentences, labels, strict=True):
        lines += [*map("\t".join, zip(words, tags, strict=True)), ""]
    path.write_text("\n".join(lines), encoding="utf-8")
    return path


def _write_labels(path: Path, sentences: Sequence[str], labels: Labels) -> Path:
    rows = [(sentence, label) for sentence, (label,) in zip(sentences, labels, strict=True)]
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("text", "label"), *rows])
    return path
