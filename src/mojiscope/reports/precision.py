"""Formatting of estimates, with as many digits as their intervals justify."""

import math
from collections.abc import Iterable
from statistics import median

from mojiscope.reports.formatted_table import format_cell, use_minus_signs
from mojiscope.stats.bootstrap import Interval

_MAX_DECIMALS = 3
_DEFAULT_DECIMALS = 1


def choose_decimals(intervals: Iterable[Interval]) -> int:
    """Return the decimals at which the median half-width of `intervals` is 5 to 50 units."""
    half_widths = [(high - low) / 2 for low, high in intervals if 0 < high - low < math.inf]
    if not half_widths:
        return _DEFAULT_DECIMALS
    decimals = math.ceil(math.log10(5 / median(half_widths)))
    return min(max(decimals, 0), _MAX_DECIMALS)


def format_number(value: float, decimals: int, sign: str = "-") -> str:
    """Format `value` with `decimals`. With `sign="+"`, a positive one has a sign too."""
    if math.isnan(value):
        return format_cell(math.nan)
    return use_minus_signs(f"{value:{sign}z,.{decimals}f}")


def format_rate(rate: float) -> str:
    """Format `rate`, from 0 to 1, as a percentage without rounding: `0.005` is `0.5%`."""
    return f"{100 * rate:g}%"


def format_interval(interval: Interval, decimals: int) -> str:
    """Format `interval` with `decimals`, or say that it is undefined or uninformative."""
    if not math.isfinite(interval[0]):
        return format_cell((float(interval[0]), float(interval[1])))
    return " to ".join(format_number(bound, decimals) for bound in interval)


def format_estimate(
    value: float, interval: Interval, decimals: int | None = None, sign: str = "-"
) -> str:
    """Format `value` with `interval` in parentheses. By default, `interval` sets `decimals`."""
    if decimals is None:
        decimals = choose_decimals([interval])
    if math.isnan(value):
        return format_cell(math.nan)
    return f"{format_number(value, decimals, sign)} ({format_interval(interval, decimals)})"
