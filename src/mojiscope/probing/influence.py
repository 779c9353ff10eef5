"""Influence: the fraction of its score that a model loses under a probe."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mojiscope.metrics.metric import SentenceStatistics, resample_scores
from mojiscope.stats.bootstrap import UNBOUNDED, Array, Interval, compute_percentile_interval
from mojiscope.stats.seeds import RunSample

_MAX_UNDEFINED_FRACTION = 0.025
"""Of the resamples: one tail of a 95% interval."""


def compute_influence(score: Array | float, probed: Array | float) -> Array:
    """Return (`score` − `probed`) / |`score`| as a percentage. It is NaN where `score` is 0.

    Both are signed scores, negated if lower is better, so a worse `probed` gives a positive result.
    """
    baseline_score = np.asarray(score, float)
    difference = baseline_score - np.asarray(probed, float)
    denominator = np.where(baseline_score == 0, np.nan, np.abs(baseline_score))
    return np.asarray(100 * difference / denominator)


def resample_influence(
    baseline: Sequence[SentenceStatistics], probed: Sequence[SentenceStatistics]
) -> RunSample:
    """Return each run's term of the influence of the mean scores, for `estimate_effect`.

    `baseline` and `probed` are paired by run. The terms' mean is that influence, and their
    variance is its variance by the delta method. If a run scores 0, or too many resamples do,
    the resampled terms are NaN.
    """
    scores, probed_scores = resample_scores(baseline, probed)
    sign = 1 if baseline[0].formula.higher_is_better else -1
    resampled = _linearize_influence(sign * scores.resampled, sign * probed_scores.resampled)
    is_undefined = np.isnan(resampled[0])
    if is_undefined.mean() > _MAX_UNDEFINED_FRACTION or not scores.values.all():
        resampled = np.full_like(resampled, np.nan)
    else:
        resampled = resampled[:, ~is_undefined]
    values = _linearize_influence(sign * scores.values, sign * probed_scores.values)
    mean_score = abs(float(scores.values.mean()))
    max_change = 100 * scores.max_change / mean_score if mean_score else math.inf
    return RunSample(values, resampled, scores.units, max_change)


def _linearize_influence(scores: Array, probed: Array) -> Array:
    """Expand the influence of the means of `scores` and `probed` to first order in each row."""
    mean_score = scores.mean(0)
    influence = compute_influence(mean_score, probed.mean(0))
    residuals = 100 * (scores - probed) - influence * np.abs(scores)
    denominator = np.where(mean_score == 0, np.nan, np.abs(mean_score))
    return np.asarray(influence + (residuals - residuals.mean(0)) / denominator)


def estimate_sentence_error(
    baseline: Sequence[SentenceStatistics], probed: Sequence[SentenceStatistics]
) -> float:
    """Return the bootstrap standard error of the influence of `probed`, averaged over the runs."""
    standard_error = float(resample_influence(baseline, probed).resampled.mean(0).std())
    return math.inf if math.isnan(standard_error) else standard_error


def bound_interval(influence: float, interval: Interval, score: float) -> Interval:
    """Return the `interval` of an `influence` on the signed `score`, as it is reported.

    It is NaN if `influence` is undefined. It is `UNBOUNDED` if it has no finite bounds, or
    contains 0 and is 100 points wide, which is the distance from no loss to total loss.
    """
    if math.isnan(influence):
        return math.nan, math.nan
    low, high = interval
    if score > 0:  # unlike a log-likelihood, a percentage cannot lose more than all of it
        high = min(high, 100.0)
    if not math.isfinite(low) or (low <= 0 <= high and high - low >= 100):
        return UNBOUNDED
    return low, high


@dataclass(frozen=True)
class GroupResult:
    """One probe on one group of a breakdown."""

    name: str
    metric: str
    size: int
    unit: str
    """What `size` counts."""
    words: int | None
    """`size`, if the unit is words."""
    score: float
    probed_score: float
    influence: float
    """NaN if `score` is 0."""
    contribution: float
    """The total influence if the probe reached this group alone, in points. The contributions sum
    to the total: exactly for a mean such as accuracy, and approximately for F1 or BLEU."""


@dataclass(frozen=True)
class ProbeResult:
    """One probe on one model. All figures are percentages."""

    score: float
    influence: float
    """NaN if the baseline score is 0."""
    interval: Interval
    """95%, over test sentences only. It does not cover training with another seed."""
    breakdowns: dict[str, list[GroupResult]]

    @classmethod
    def from_statistics(
        cls,
        baseline: SentenceStatistics,
        probed: SentenceStatistics,
        breakdowns: dict[str, list[GroupResult]],
    ) -> ProbeResult:
        influence = float(compute_influence(baseline.signed_score, probed.signed_score))
        sample = resample_influence([baseline], [probed])
        interval = compute_percentile_interval(sample.resampled[0], sample.units)
        interval = bound_interval(influence, interval, baseline.signed_score)
        return cls(probed.score, influence, interval, breakdowns)
