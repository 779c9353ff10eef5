"""An estimate whose interval, p-value and verdict all come from one t distribution."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
lazy from scipy import special

from mojiscope.stats.bootstrap import UNBOUNDED, Interval

ALPHA = 0.05
POWER = 0.8

type Verdict = Literal["positive", "negative", "equivalent", "inconclusive"]


@dataclass(frozen=True)
class Estimate:
    """A `value` whose error, divided by `standard_error`, has a t distribution."""

    value: float
    standard_error: float
    """Infinite if the data cannot bound `value`."""
    degrees_of_freedom: float

    @property
    def is_bounded(self) -> bool:
        return math.isfinite(self.standard_error)

    def compute_margin(self, quantile: float) -> float:
        """Return the `quantile` of the error's distribution."""
        return float(special.stdtrit(self.degrees_of_freedom, quantile)) * self.standard_error

    def compute_interval(self, level: float) -> Interval:
        """Return the two-sided interval with the confidence `level`."""
        if not self.is_bounded:
            return UNBOUNDED
        margin = self.compute_margin((1 + level) / 2)
        return self.value - margin, self.value + margin

    @property
    def interval(self) -> Interval:
        """The 95% interval. It excludes 0 exactly when `p_value` is below `ALPHA`."""
        return self.compute_interval(1 - ALPHA)

    @property
    def half_width(self) -> float:
        """Half the width of `interval`."""
        return self.compute_margin(1 - ALPHA / 2)

    @property
    def p_value(self) -> float:
        """The two-sided p-value of the null hypothesis that the true value is 0."""
        if self.value == 0 or not self.is_bounded:
            return 1.0
        if self.standard_error == 0:
            return 0.0
        t_statistic = abs(self.value) / self.standard_error
        return float(2 * special.stdtr(self.degrees_of_freedom, -t_statistic))

    def get_verdict(self, adjusted_p_value: float, equivalence_margin: float | None) -> Verdict:
        """Return the verdict, given `adjusted_p_value`: `p_value` corrected for multiple tests.

        It is `equivalent` if the 90% interval lies within ±`equivalence_margin` (two one-sided
        tests), even if the value also differs significantly from 0.
        """
        if equivalence_margin is not None:
            low, high = self.compute_interval(1 - 2 * ALPHA)
            if -equivalence_margin <= low and high <= equivalence_margin:
                return "equivalent"
        if adjusted_p_value >= ALPHA:
            return "inconclusive"
        return "positive" if self.value > 0 else "negative"


def adjust_holm(p_values: Sequence[float]) -> list[float]:
    """Adjust `p_values` for multiple tests by Holm's method, keeping their order."""
    order = np.argsort(p_values)
    remaining_test_counts = np.arange(len(order), 0, -1)
    adjusted = np.maximum.accumulate(np.sort(p_values) * remaining_test_counts).clip(max=1)
    return list(map(float, adjusted[order.argsort()]))
