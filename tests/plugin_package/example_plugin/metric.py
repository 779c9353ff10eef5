"""A metric."""

from mojiscope.metrics.metric import Metric


class ExactMatch(Metric):
    """The percentage of sentences in which every label is correct."""

    name = "exact-match"

    def compute_statistics(self, gold, predictions):
        counts = []
        for target, prediction in zip(gold, predictions, strict=True):
            is_correct = all(prediction.labels[key] == target.labels[key] for key in target.labels)
            counts.append((is_correct, 1))
        return self.make_statistics(counts)
