"""Correlation across languages, tested with related languages clustered by branch."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Literal

import numpy as np
lazy from scipy.stats import rankdata

from mojiscope.stats.bootstrap import Array, Integers, Interval
from mojiscope.stats.estimate import ALPHA, POWER, Estimate, adjust_holm

_STANDARD_NORMAL = NormalDist()
_SPEARMAN_VARIANCE_FACTOR = 1.06
"""The variance of Fisher's z, relative to Pearson's (Fieller, Hartley and Pearson 1957)."""
_MIN_RELATIVE_VARIANCE = 1e-10
"""A variable that keeps less of its variance without one cluster is treated as constant."""

type Verdict = Literal["supported", "refuted", "inconclusive"]


@dataclass(frozen=True)
class Correlation:
    """A correlation, with two tests against `rho`.

    `interval`, `spearman_interval` and `p_value` treat the points as independent, as Kurosawa and
    Yanaka do. The other fields and `verdict` allow for dependence within clusters.
    """

    n: int
    pearson: float
    interval: Interval
    spearman: float
    spearman_interval: Interval
    rho: float
    p_value: float
    """The paper's test: a one-sided Fisher z test of whether the correlation exceeds `rho`."""
    cluster_count: int
    clustered_interval: Interval
    """95%. It excludes `rho` exactly when `clustered_p_value` is below `ALPHA`."""
    clustered_p_value: float
    """Two-sided."""
    p_holm: float
    """`clustered_p_value`, adjusted over the tests that are reported with this one."""
    detectable: float
    """The smallest true correlation that the clustered test detects with power `POWER`."""

    @property
    def verdict(self) -> Verdict:
        """Whether `p_holm` shows that the correlation is above `rho`, or below it, or neither."""
        if self.p_holm >= ALPHA:
            return "inconclusive"
        return "supported" if self.pearson > self.rho else "refuted"


def compute_correlation(
    x: Array, y: Array, rho: float, controls: Sequence[Array] = (), clusters: Integers | None = None
) -> Correlation | None:
    """Correlate `x` and `y` given `controls`, and test the correlation against `rho`.

    `clusters` labels each point; without it, the points are independent. Return None if there are
    too few points, or if `x` or `y` is constant given `controls`.
    """
    point_count = len(x)
    if not point_count:
        return None
    controls = [control for control in controls if np.ptp(control)]
    degrees_of_freedom = point_count - 3 - len(controls)
    if degrees_of_freedom < 1:
        return None
    pearson = _compute_partial_correlation(x, y, controls)
    if pearson is None:
        return None
    x_ranks, y_ranks, *control_ranks = rankdata([x, y, *controls], axis=1)
    spearman = _compute_partial_correlation(x_ranks, y_ranks, control_ranks) or 0.0

    standard_error = degrees_of_freedom**-0.5
    z = _compute_fisher_z(pearson)
    null_z = _compute_fisher_z(rho)
    estimate = Estimate(z - null_z, standard_error, math.inf)
    clusters = np.arange(point_count) if clusters is None else clusters
    cluster_count = len(np.unique(clusters))
    # An effect that all points share does not affect their correlation.
    if 1 < cluster_count < point_count:
        jackknife_error = _compute_jackknife_error(np.column_stack([x, y, *controls]), clusters, z)
        estimate = Estimate(z - null_z, max(standard_error, jackknife_error), cluster_count - 1)
    low, high = estimate.interval
    return Correlation(
        n=point_count,
        pearson=pearson,
        interval=_compute_fisher_interval(pearson, standard_error),
        spearman=spearman,
        spearman_interval=_compute_spearman_interval(spearman, point_count, standard_error),
        rho=rho,
        p_value=_STANDARD_NORMAL.cdf((null_z - z) / standard_error),
        cluster_count=cluster_count,
        clustered_interval=(math.tanh(null_z + low), math.tanh(null_z + high)),
        clustered_p_value=estimate.p_value,
        p_holm=estimate.p_value,
        detectable=math.tanh(null_z + estimate.half_width + estimate.compute_margin(POWER)),
    )


def adjust_correlations(correlations: Sequence[Correlation]) -> list[Correlation]:
    """Return `correlations`, with `p_holm` adjusted over all of them."""
    p_values = adjust_holm([correlation.clustered_p_value for correlation in correlations])
    return [
        replace(correlation, p_holm=p_holm)
        for correlation, p_holm in zip(correlations, p_values, strict=True)
    ]


def _compute_jackknife_error(points: Array, clusters: Integers, z: float) -> float:
    """Return the standard error of Fisher's `z`, from omitting each of `clusters` in turn.

    The columns of `points` are x, y and the controls. The error is infinite if an omission leaves
    x or y constant.
    """
    standardized = (points - points.mean(0)) / points.std(0)
    design = np.column_stack([standardized, np.ones(len(points))])
    labels, indices = np.unique(clusters, return_inverse=True)
    cluster_moments = np.zeros((len(labels), design.shape[1], design.shape[1]))
    np.add.at(cluster_moments, indices, design[:, :, None] * design[:, None, :])
    moments = cluster_moments.sum(0) - cluster_moments
    # The Schur complement has the moments of x and y given the controls and the intercept.
    inverses = np.linalg.pinv(moments[:, 2:, 2:], _MIN_RELATIVE_VARIANCE)
    explained = moments[:, :2, 2:] @ inverses @ moments[:, 2:, :2]
    residual = moments[:, :2, :2] - explained
    variances = residual.diagonal(axis1=1, axis2=2)
    if variances.min() <= _MIN_RELATIVE_VARIANCE * len(points):
        return math.inf
    correlations = residual[:, 0, 1] / np.sqrt(variances.prod(1))
    deviations = np.array([_compute_fisher_z(correlation) for correlation in correlations]) - z
    return math.sqrt((len(deviations) - 1) * np.mean(deviations**2))


def _compute_partial_correlation(x: Array, y: Array, controls: Sequence[Array]) -> float | None:
    """Correlate the residuals of `x` and `y` on `controls`. Return None if either is constant."""
    variables = np.column_stack([x, y])
    standardized = [(control - control.mean()) / control.std() for control in controls]
    design = np.column_stack([np.ones(len(x)), *standardized])
    coefficients = np.linalg.lstsq(design, variables)[0]
    residuals = variables - design @ coefficients
    tolerance = 1e-12 * np.abs(variables).max(0)
    if (residuals.std(0) <= tolerance).any():
        return None
    return float(np.asarray(np.corrcoef(residuals.T))[0, 1])


def _clip_magnitude(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)


def _compute_fisher_z(correlation: float) -> float:
    return math.atanh(_clip_magnitude(correlation, 1 - 1e-12))


def _compute_fisher_interval(correlation: float, standard_error: float) -> Interval:
    z = _compute_fisher_z(correlation)
    margin = _STANDARD_NORMAL.inv_cdf(1 - ALPHA / 2) * standard_error
    return math.tanh(z - margin), math.tanh(z + margin)


def _compute_spearman_interval(
    correlation: float, point_count: int, standard_error: float
) -> Interval:
    """Return the interval for a rank `correlation`, with a continuity correction at ±1.

    A few points often have equal ranks by chance, so ±1 is moved half a step towards 0.
    """
    limit = 1 - 6 / (point_count**3 - point_count)
    low, high = _compute_fisher_interval(
        _clip_magnitude(correlation, limit), standard_error * _SPEARMAN_VARIANCE_FACTOR**0.5
    )
    return min(low, correlation), max(high, correlation)
