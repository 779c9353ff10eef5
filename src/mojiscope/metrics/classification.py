"""Accuracy and macro F1 of one label a sentence, and their breakdown by label."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from mojiscope.corpora.examples import Label
from mojiscope.metrics.breakdown import Breakdown, BreakdownData, Splitter, split_by_sentence
from mojiscope.metrics.metric import Counts, Metric, SentenceStatistics


class LabelAccuracy(Metric[Label]):
    """The percentage of sentences whose label is correct."""

    name = "accuracy"

    def compute_statistics(
        self, gold: Sequence[Label], predictions: Sequence[Label]
    ) -> SentenceStatistics:
        pairs = zip(gold, predictions, strict=True)
        counts = [(target.name == prediction.name, 1) for target, prediction in pairs]
        return self.make_statistics(counts, "unit:sentence")


class MacroF1(Metric[Label]):
    """The mean F1 of the labels that the gold data has. Any other prediction is a miss."""

    name = "macro-F1"
    formula_name: ClassVar[str] = "macro-f1"

    def compute_statistics(
        self, gold: Sequence[Label], predictions: Sequence[Label]
    ) -> SentenceStatistics:
        """Count, for each label, the numerator and the denominator of its F1."""
        names = sorted({target.name for target in gold})
        label_ids = {name: label_id for label_id, name in enumerate(names)}
        gold_ids = np.array([label_ids[target.name] for target in gold])
        predicted_ids = np.array([label_ids.get(label.name, -1) for label in predictions])
        rows = np.arange(len(gold))
        is_scored = predicted_ids >= 0
        counts = np.zeros((len(gold), len(names), 2))
        counts[rows, gold_ids, 0] = np.where(gold_ids == predicted_ids, 2, 0)
        counts[rows, gold_ids, 1] = 1
        counts[rows[is_scored], predicted_ids[is_scored], 1] += 1
        return self.make_statistics(counts.reshape(len(gold), -1), "labels:gold")

    @staticmethod
    def compute_scores(totals: Counts) -> Counts:
        """Average F1 over the labels that occur in each row of `totals`, such as a resample."""
        numerators = totals[:, 0::2]
        denominators = totals[:, 1::2]
        is_present = denominators > 0
        f1_scores = numerators / np.where(is_present, denominators, 1)
        scores: Counts = 100 * f1_scores.sum(1) / np.maximum(is_present.sum(1), 1)
        return scores


class LabelBreakdown(Breakdown[Label]):
    """Groups sentences by their gold label."""

    is_recorded = False

    def build_splitter(self, data: BreakdownData[Label]) -> Splitter[Label]:
        return split_by_sentence([(0, target.name) for target in data.gold])
