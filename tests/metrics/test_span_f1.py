"""Span scores, against seqeval's implementation of conlleval."""

from random import Random

import pytest
from seqeval import metrics as seqeval

from mojiscope.corpora.examples import Annotation
from mojiscope.metrics.span_f1 import SpanF1, SpanPrecision, SpanRecall

REFERENCES = {
    SpanF1: seqeval.f1_score,
    SpanPrecision: seqeval.precision_score,
    SpanRecall: seqeval.recall_score,
}


def annotate(sentence_tags):
    return [Annotation({"tags": tags}) for tags in sentence_tags]


@pytest.mark.parametrize("prefixes", ["BI", "IE", "BIES"])
@pytest.mark.parametrize("metric", REFERENCES)
def test_span_metric_equals_seqeval_on_random_tags(metric, prefixes):
    rng = Random(prefixes)
    tags = ["O", *(f"{prefix}-{name}" for prefix in prefixes for name in ("PER", "creative-work"))]
    gold = [rng.choices(tags, k=rng.randint(1, 12)) for _ in range(400)]
    predictions = [[rng.choice([tag, tag, rng.choice(tags)]) for tag in row] for row in gold]
    actual = metric().compute_statistics(annotate(gold), annotate(predictions)).score
    assert 20 < actual < 90
    assert actual == pytest.approx(100 * REFERENCES[metric](gold, predictions), abs=1e-9)


@pytest.mark.parametrize("metric", REFERENCES)
def test_span_metric_without_predicted_entities_is_zero(metric):
    assert metric().compute_statistics(annotate([["B-X"]]), annotate([["O"]])).score == 0
