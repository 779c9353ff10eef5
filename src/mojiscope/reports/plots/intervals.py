"""A forest plot: one estimate and its interval in each row."""

import textwrap
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes

from mojiscope.reports.plots.panel import Panel, Point, format_label
from mojiscope.reports.plots.style import COLORS, get_interval_style

_MIN_LINE_LENGTH = 20
_MAX_LABEL_LENGTH = 52


@dataclass(frozen=True, kw_only=True)
class IntervalPanel(Panel):
    """A row for each of `points`, whose x is the estimate. Their y is ignored."""

    points: list[Point]
    margin: float | None = None
    """The half-width of a shaded band around 0."""

    def list_points(self) -> list[Point]:
        return [point._replace(y=row) for row, point in enumerate(self.points)]

    def get_height(self, width: float) -> float:
        is_wrapped = any("\n" in label for label in self._list_labels())
        row_height = 0.25 if is_wrapped or len(self.points) <= 8 else 0.135
        return 1.05 + row_height * len(self.points)

    def draw(self, axes: Axes) -> None:
        rows = range(len(self.points))
        estimates = [point.x for point in self.points]
        intervals = np.array([point.interval or (point.x, point.x) for point in self.points])
        margin = self.margin or 0
        bounds = [-margin, margin, *estimates, *intervals[np.isfinite(intervals)]]
        padding = 0.06 * (np.ptp(bounds) or 1)
        limits = min(bounds) - padding, max(bounds) + padding
        if margin:
            axes.axvspan(-margin, margin, color="0.91", linewidth=0)
        axes.axvline(0, color="0.45", linewidth=0.8)
        lows, highs = intervals.clip(*limits).T
        axes.hlines(rows, lows, highs, colors=COLORS[0]).set_linestyle(
            list(map(get_interval_style, intervals))
        )
        axes.plot(estimates, rows, "o", color=COLORS[0], markersize=5)
        axes.set_yticks(rows, self._list_labels())
        axes.set(xlim=limits, ylim=(len(rows) - 0.4, -0.6))
        axes.tick_params("y", length=0)
        axes.spines["left"].set_visible(False)

    def _list_labels(self) -> list[str]:
        labels = [format_label(point.label, _MAX_LABEL_LENGTH) for point in self.points]
        line_length = max(_MIN_LINE_LENGTH, max(map(len, labels)) // 2 + 2)
        return [_wrap_label(label, line_length) for label in labels]


def _wrap_label(label: str, line_length: int) -> str:
    """Break `label` into at most two lines, of which the first has up to `line_length`."""
    first_line, *_ = textwrap.wrap(label, line_length) or [""]
    return f"{first_line}\n{label.removeprefix(first_line).strip()}".strip()
