"""A scatter plot with its fitted line and confidence band."""

from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from scipy.special import stdtrit

from mojiscope.reports.plots.labels import label_points
from mojiscope.reports.plots.panel import Panel, Point, Series, format_label
from mojiscope.reports.plots.style import get_interval_style, get_series_style
from mojiscope.stats.bootstrap import Array


def fit_line(x: Array, y: Array, grid: Array) -> tuple[Array, Array]:
    """Return the least-squares line of `y` on `x` at `grid`, and its 95% half-width there."""
    slope, intercept = np.polyfit(x, y, 1)
    degrees_of_freedom = len(x) - 2
    residual_variance = np.sum((y - intercept - slope * x) ** 2) / degrees_of_freedom
    leverage = 1 / len(x) + (grid - x.mean()) ** 2 / np.sum((x - x.mean()) ** 2)
    half_width = stdtrit(degrees_of_freedom, 0.975) * np.sqrt(residual_variance * leverage)
    return intercept + slope * grid, half_width


@dataclass(frozen=True, kw_only=True)
class ScatterPanel(Panel):
    """Labelled points with vertical intervals, and one line that is fitted to all of them."""

    series: list[Series]

    def list_points(self) -> list[Point]:
        return [*series.points for series in self.series]

    def draw(self, axes: Axes) -> None:
        x, y = np.array([(point.x, point.y) for point in self.list_points()]).T
        # The points alone set the limits, since a few seeds can give very wide intervals.
        padding = 0.16 * max(np.ptp([0, *y]), 1)
        bottom = min(y.min(), 0) - padding / 3
        top = max(y.max(), 0) + padding
        grid = np.linspace(x.min(), x.max())
        line, half_width = fit_line(x, y, grid)
        axes.fill_between(grid, line - half_width, line + half_width, color="0.91", linewidth=0)
        axes.plot(grid, line, color="0.55", linewidth=1)
        for index, series in enumerate(self.series):
            _draw_series(axes, series, index, (bottom, top))
        axes.set_ylim(bottom, top)
        axes.margins(x=0.1)
        if len(self.series) > 1:
            axes.legend()

    def draw_labels(self, axes: Axes) -> None:
        fitted_line = axes.lines[0]
        label_points(axes, self.list_points(), np.asarray(fitted_line.get_xydata()))


def _draw_series(axes: Axes, series: Series, index: int, limits: tuple[float, float]) -> None:
    """Draw `series` in the style `index`, with its intervals clipped to `limits`."""
    style = get_series_style(index)
    style["linestyle"] = "none"
    x, y = np.array([(point.x, point.y) for point in series.points]).T
    axes.plot(x, y, label=format_label(series.name), zorder=3, **style)
    intervals = [point.interval or (point.y, point.y) for point in series.points]
    lows, highs = np.clip(intervals, *limits).T
    bars = axes.vlines(x, lows, highs, colors=style["color"], linewidth=0.7, alpha=0.3)
    bars.set_linestyle(list(map(get_interval_style, intervals)))
