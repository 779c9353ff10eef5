"""The log-likelihood of the reference translation, which needs a model's probabilities."""

from collections.abc import Sequence

import numpy as np

from mojiscope.corpora.examples import Translation
from mojiscope.metrics.metric import Counts, Metric, SentenceStatistics


class LogLikelihood(Metric[Translation]):
    """The mean over sentences, in nats. It is at most 0, and includes the end of the sentence."""

    name = "log-likelihood"
    formula_name = "mean"

    def applies_to(self, gold: Sequence[Translation], predictions: Sequence[Translation]) -> bool:
        return any(prediction.reference_log_likelihood is not None for prediction in predictions)

    def compute_statistics(
        self, gold: Sequence[Translation], predictions: Sequence[Translation]
    ) -> SentenceStatistics:
        values = [prediction.reference_log_likelihood for prediction in predictions]
        counts = [(0, 0) if value is None else (value, 1) for value in values]
        return self.make_statistics(counts, "unit:sentence|base:e|end:yes")

    @staticmethod
    def compute_scores(totals: Counts) -> Counts:
        return totals[:, 0] / np.maximum(totals[:, 1], 1)
