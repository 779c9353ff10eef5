"""Log-likelihood, a score that is negative and has no lower bound."""

import pytest

from mojiscope.corpora.examples import Translation
from mojiscope.metrics.likelihood import LogLikelihood
from mojiscope.probing.influence import ProbeResult


def compute_statistics(values):
    predictions = [Translation("", reference_log_likelihood=value) for value in values]
    return LogLikelihood().compute_statistics(predictions, predictions)


def test_log_likelihood_influence_is_positive_and_not_capped():
    baseline = compute_statistics([-1, -3, None] * 50)
    probed = compute_statistics([-5, -7, None] * 50)
    result = ProbeResult.from_statistics(baseline, probed, {})
    assert (baseline.score, result.influence) == pytest.approx((-2, 200))
    assert 150 < result.interval[0] < 200 < result.interval[1] < 250
