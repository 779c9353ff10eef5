"""The slope of a quantity on a scale: within one corpus, and pooled over corpora."""

import math
from collections.abc import Sequence

import numpy as np

from mojiscope.stats.bootstrap import Array
from mojiscope.stats.estimate import Estimate
from mojiscope.stats.seeds import ROUNDING_TOLERANCE, RunSample, SeedEstimate, estimate_effect

MIN_CLUSTER_COUNT = 5
"""With fewer independent clusters of corpora, the variance between them is too uncertain to use."""


def estimate_paired_slope(positions: Array, samples: Sequence[RunSample]) -> SeedEstimate:
    """Estimate the least-squares slope of `samples` on their `positions`.

    Run i of every sample has the same seed, so each seed gives one slope.
    """
    centered = positions - positions.mean()
    weights = centered / (centered @ centered)
    values = weights @ np.array([sample.values for sample in samples])
    if len({sample.resampled.shape for sample in samples}) == 1:
        resampled = np.tensordot(weights, np.array([sample.resampled for sample in samples]), 1)
    else:  # undefined resamples were dropped, and the others are no longer paired
        resampled = np.full_like(samples[0].resampled, np.nan)
    max_change = float(weights.clip(min=0) @ [sample.max_change for sample in samples])
    return estimate_effect(RunSample(values, resampled, samples[0].units, max_change))


def pool_fixed_effects(estimates: Sequence[Estimate], weights: Array) -> Estimate:
    """Estimate the mean of independent `estimates` under `weights`, for these corpora only."""
    shares = weights / weights.sum()
    value = float(shares @ [estimate.value for estimate in estimates])
    variances = (shares * [estimate.standard_error for estimate in estimates]) ** 2
    if not np.isfinite(variances).all():
        return Estimate(value, math.inf, math.inf)
    variance = float(variances.sum())
    denominator = float(variances**2 @ [1 / estimate.degrees_of_freedom for estimate in estimates])
    degrees_of_freedom = variance**2 / denominator if denominator else math.inf  # Satterthwaite
    return Estimate(value, math.sqrt(variance), degrees_of_freedom)


def pool_over_clusters(
    estimates: Sequence[Estimate], weights: Array, clusters: Sequence[str]
) -> Estimate:
    """Estimate the mean of `estimates` under `weights`, for a population of `clusters` like these.

    The standard error is that of the jackknife, which leaves out one cluster at a time. If the
    clusters are all equal, the errors of `estimates` themselves are used.
    """
    values = np.array([estimate.value for estimate in estimates])
    masks = [np.not_equal(clusters, cluster) for cluster in dict.fromkeys(clusters)]
    means = np.array([np.average(values[mask], weights=weights[mask]) for mask in masks])
    degrees_of_freedom = len(masks) - 1
    standard_error = math.sqrt(degrees_of_freedom * means.var())
    if standard_error < ROUNDING_TOLERANCE:
        standard_error = pool_fixed_effects(estimates, weights).standard_error
    return Estimate(float(np.average(values, weights=weights)), standard_error, degrees_of_freedom)
