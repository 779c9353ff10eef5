"""Perplexity, which needs a model's probabilities and no decoding."""

from collections.abc import Sequence

import numpy as np

from mojiscope.metrics.metric import Counts, Formula, SentenceStatistics

_MAX_EXPONENT = 700  # exp overflows float64 above 709


class Perplexity(Formula):
    """Perplexity per target character, the end of the sentence included."""

    formula_name = "perplexity"
    higher_is_better = False

    @classmethod
    def from_surprisal(cls, surprisal: Sequence[np.ndarray]) -> SentenceStatistics:
        """Return the statistics of each sentence's `surprisal`: its negative log-probabilities."""
        counts = np.array([(losses.sum(dtype=float), len(losses)) for losses in surprisal])
        return SentenceStatistics("perplexity", cls, counts, "perplexity|unit:char|end:yes")

    @staticmethod
    def compute_scores(totals: Counts) -> Counts:
        return np.exp(np.minimum(totals[:, 0] / totals[:, 1], _MAX_EXPONENT))
