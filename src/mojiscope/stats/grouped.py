"""The parts of a relation that lie between and within groups of points, such as branches."""

import math
from dataclasses import dataclass

import numpy as np

from mojiscope.stats.bootstrap import Array, Integers, Interval
from mojiscope.stats.estimate import Estimate


@dataclass(frozen=True)
class Slope:
    """The change in y for one unit of x, among the points of one group."""

    value: float
    interval: Interval
    """95%."""
    p_value: float
    """Two-sided, against 0."""
    n: int
    """The number of points in the groups that have at least two."""
    group_count: int


def compute_group_means(points: Array, groups: Integers) -> Array:
    """Average the rows of `points` (point_count, variable_count) by `groups`, numbered from 0."""
    totals = np.zeros((groups.max() + 1, points.shape[1]))
    np.add.at(totals, groups, points)
    return totals / np.bincount(groups)[:, None]


def estimate_within_slope(points: Array, groups: Integers) -> Slope | None:
    """Regress y on x, with an intercept for each of `groups`.

    The columns of `points` are x, y and any controls. Return None if no degree of freedom remains,
    or if x does not vary within the groups.
    """
    centered = points - compute_group_means(points, groups)[groups]
    coefficients, _, control_rank, _ = np.linalg.lstsq(centered[:, 2:], centered[:, :2])
    x, y = (centered[:, :2] - centered[:, 2:] @ coefficients).T
    sizes = np.bincount(groups)
    degrees_of_freedom = len(points) - len(sizes) - 1 - int(control_rank)
    if degrees_of_freedom < 1 or x.std() <= 1e-12 * np.abs(points[:, 0]).max():
        return None
    slope = float(x @ y / (x @ x))
    residual_variance = np.sum((y - slope * x) ** 2) / degrees_of_freedom
    estimate = Estimate(slope, math.sqrt(residual_variance / (x @ x)), degrees_of_freedom)
    shared_sizes = sizes[sizes > 1]
    point_count = int(shared_sizes.sum())
    return Slope(slope, estimate.interval, estimate.p_value, point_count, len(shared_sizes))
