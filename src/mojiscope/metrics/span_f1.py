"""Precision, recall and F1 over entity spans, as conlleval defines them."""

from collections.abc import Sequence

import numpy as np

from mojiscope.corpora.entity_tags import extract_spans, is_entity_tag
from mojiscope.corpora.examples import Annotation
from mojiscope.metrics.metric import Counts, Metric, SentenceStatistics


class SpanMetric(Metric[Annotation]):
    """A predicted entity is correct if a gold one has the same boundaries and the same type."""

    signature = "spans:exact|average:micro|words:gold"

    def applies_to(self, gold: Sequence[Annotation], predictions: Sequence[Annotation]) -> bool:
        tags = {*annotation.labels["tags"] for annotation in (*gold, *predictions)}
        return all(map(is_entity_tag, tags - {"_"}))

    def count_spans(self, gold: Sequence[Annotation], predictions: Sequence[Annotation]) -> Counts:
        """Return each sentence's numbers of correct, predicted and gold entities."""
        counts = []
        for target, prediction in zip(gold, predictions, strict=True):
            gold_spans = set(extract_spans(target.labels["tags"]))
            spans = extract_spans(prediction.labels["tags"])
            counts.append((len(gold_spans.intersection(spans)), len(spans), len(gold_spans)))
        return np.array(counts, float)

    def compute_statistics(
        self, gold: Sequence[Annotation], predictions: Sequence[Annotation]
    ) -> SentenceStatistics:
        return self.make_statistics(self.count_spans(gold, predictions), self.signature)


class SpanF1(SpanMetric):
    """The harmonic mean of precision and recall."""

    name = "F1"
    formula_name = "span-f1"

    @staticmethod
    def compute_scores(totals: Counts) -> Counts:
        return _compute_percentages(2 * totals[:, 0], totals[:, 1] + totals[:, 2])


class SpanPrecision(SpanMetric):
    """The percentage of predicted entities that are correct."""

    name = "precision"
    formula_name = "span-precision"

    @staticmethod
    def compute_scores(totals: Counts) -> Counts:
        return _compute_percentages(totals[:, 0], totals[:, 1])


class SpanRecall(SpanMetric):
    """The percentage of gold entities that are predicted."""

    name = "recall"
    formula_name = "span-recall"

    @staticmethod
    def compute_scores(totals: Counts) -> Counts:
        return _compute_percentages(totals[:, 0], totals[:, 2])


def _compute_percentages(numerators: Counts, denominators: Counts) -> Counts:
    """Return 0 where `denominators` is 0. Counts are fractional after averaging a probe's draws."""
    return 100 * numerators / np.where(denominators > 0, denominators, 1)
