"""Synthetic studies in format 1, written without training, whose scores are known exactly."""

import base64
import json
import lzma
from dataclasses import dataclass, field, replace

import numpy as np
from helpers import FORMAT_1_DIRECTORY

_TEMPLATE_DIRECTORY = FORMAT_1_DIRECTORY / "study"
_SENTENCE_COUNT = 20
_SENTENCE_LENGTH = 10


@dataclass
class Run:
    """One run. `correct` and `probed` count correct words of ten, for all sentences or for each.

    `probed` is for the probe `unseen`, and `other_probes` has the counts of further probes.
    `noise` has those of noise probes, each of which changes 30% of the words.
    """

    corpus: str
    language: str | None = None
    length: float = 5.0
    variant: str = "default"
    seed: int = 1
    correct: int | list[int] = 8
    probed: int | list[int] = 4
    other_probes: dict[str, int] = field(default_factory=dict)
    signature: str = "UPOS|words:gold"
    dev: tuple[float, ...] = (70.0, 80.0, 79.0)
    dev_metric: str = "UPOS"
    best_epoch: int = 2
    pair: str | None = None
    dropout: float = 0.8
    task: str = "tagger"
    noise: dict[str, int] = field(default_factory=dict)


def make_seeds(run):
    """Return three seeds of `run`, whose unprobed counts vary slightly around its own."""
    offsets = enumerate([0, 0.01, -0.01], 1)
    return [replace(run, seed=seed, correct=run.correct + offset) for seed, offset in offsets]


def _encode_counts(correct, signature):
    counts = [np.broadcast_to(count, _SENTENCE_COUNT) for count in (correct, _SENTENCE_LENGTH)]
    return {
        "metric": signature.partition("|")[0],
        "formula": "accuracy",
        "signature": signature,
        "statistics": 2,
        "counts": base64.b64encode(lzma.compress(np.array(counts, "<f8"), preset=0)).decode(),
    }


def _build_record(run, name):
    record = json.loads(min((_TEMPLATE_DIRECTORY / "runs").iterdir()).read_text())
    record["settings"]["dropout"] = run.dropout
    record["training"] |= {
        "run": name,
        "pair": run.pair,
        "dev_metric": run.dev_metric,
        "best_epoch": run.best_epoch,
        "history": [
            {"epoch": epoch, "batches": epoch, "loss": 1.0, "dev": dev, "seconds": 1.0}
            for epoch, dev in enumerate(run.dev, 1)
        ],
    }
    (test_result,) = record["tests"].values()
    test_result["plain"] = _encode_counts(run.correct, run.signature)
    test_result["scores"] = {test_result["plain"]["metric"]: 10 * float(np.mean(run.correct))}
    probe_counts = {"unseen": run.probed} | run.other_probes
    probes = {probe: _encode_counts(count, run.signature) for probe, count in probe_counts.items()}
    test_result["probed"] = {"chars": probes}
    if run.noise:
        noise = {probe: _encode_counts(count, run.signature) for probe, count in run.noise.items()}
        test_result["probed"]["text"] = noise
        test_result["changed_words"] = dict.fromkeys(noise, 30)
    return record


def write_study(directory, runs, title="Synthetic", **spec):
    """Write the records of `runs` and a manifest with `spec` into `directory`, and return it."""
    manifest = json.loads((_TEMPLATE_DIRECTORY / "study.json").read_text())
    cell = manifest["cells"][0]
    description = manifest["corpora"]["generated"]
    manifest |= {"cells": [], "corpora": {}, "spec": {"title": title, **spec}}
    (directory / "runs").mkdir(parents=True, exist_ok=True)
    for index, run in enumerate(runs):
        name = f"{index:016x}"
        (directory / f"runs/{name}.json").write_text(json.dumps(_build_record(run, name)))
        labels = {"corpus": run.corpus, "task": run.task, "variant": run.variant, "seed": run.seed}
        manifest["cells"].append(cell | labels | {"run": name, "without": {}})
        manifest["corpora"][run.corpus] = description | {
            "corpus": run.corpus,
            "language": run.language or run.corpus,
            "mean_word_length": run.length,
        }
    (directory / "study.json").write_text(json.dumps(manifest))
    return directory
