"""The path of a corpus's document markers to a run's record."""

import numpy as np
import pytest
from helpers import make_conllu

from mojiscope.corpora.corpus import ReadOptions
from mojiscope.corpora.examples import fingerprint_examples
from mojiscope.metrics.metric import resample_scores
from mojiscope.studies.records import SerializedStatistics
from mojiscope.tasks.registry import get_task


def measure_file(task_name, path, marker):
    """Return the fingerprint and the saved statistics of 12 sentences, in documents of two."""
    path.write_text((marker + make_conllu("ab", upos="XX") * 2) * 6)
    task = get_task(task_name)
    settings = task.presets["default"]
    corpus = task.open_corpus(path, ReadOptions())
    examples = task.read_examples(corpus, "test", settings, training=False)
    gold = [example.target for example in examples]
    statistics = next(task.compute_metrics(gold, gold, settings))
    saved = SerializedStatistics.from_statistics(statistics).model_dump_json()
    return fingerprint_examples(examples), SerializedStatistics.model_validate_json(saved)


@pytest.mark.parametrize("task", ["tagger", "pipeline"])
def test_record_keeps_documents(tmp_path, task):
    fingerprint, marked = measure_file(task, tmp_path / "a.conllu", "# newdoc\n")
    expected_fingerprint, unmarked = measure_file(task, tmp_path / "b.conllu", "# newdocument\n")
    if task == "tagger":  # for a pipeline, a document also starts a paragraph
        assert fingerprint == expected_fingerprint
    assert unmarked.cluster_ids is None
    (sample,) = resample_scores([unmarked.to_statistics(), marked.to_statistics()])
    assert list(sample.units.indices) == list(np.arange(6).repeat(2))
