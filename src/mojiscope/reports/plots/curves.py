"""A line plot: one curve for each series."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator, StrMethodFormatter

from mojiscope.reports.plots.panel import Panel, Point, Series, format_label
from mojiscope.reports.plots.style import get_series_style

MAX_LEGEND_ENTRIES = 13


@dataclass(frozen=True, kw_only=True)
class CurvePanel(Panel):
    """Curves with vertical intervals. Series of the same name share a style.

    With more than `MAX_LEGEND_ENTRIES` names, all curves share one style and there is no legend.
    """

    series: list[Series]
    is_logarithmic: bool = False
    """Whether the x axis has a logarithmic scale."""
    y_values: Sequence[float] = ()
    """Further values that the y axis includes, so that panels can share their scale."""

    def list_points(self) -> list[Point]:
        return [point for series in self.series for point in series.points if point.tooltip]

    def draw(self, axes: Axes) -> None:
        names = list(dict.fromkeys(series.name for series in self.series))
        has_legend = 1 < len(names) <= MAX_LEGEND_ENTRIES
        lines = {}
        for series in self.series:
            style_index = names.index(series.name) if has_legend else 0
            lines[series.name] = _draw_curve(axes, series, style_index)
        axes.update_datalim([(0, y) for y in self.y_values], updatex=False)
        if len(names) > MAX_LEGEND_ENTRIES:
            for line in axes.lines:
                line.set(linewidth=0.5, markersize=2, alpha=0.5)
        self._set_x_ticks(axes)
        if has_legend:
            # The entries are in the order of the curves' right ends.
            names.sort(key=lambda name: -np.asarray(lines[name].get_ydata())[-1])
            labels = list(map(format_label, names))
            handles = [lines[name] for name in names]
            axes.legend(handles, labels, loc="center left", bbox_to_anchor=(1, 0.5))

    def _set_x_ticks(self, axes: Axes) -> None:
        if self.is_logarithmic:
            axes.set_xscale("log")
            low, high = axes.get_xlim()
            multiples = (1, 2, 5) if high / low > 6 else (1, 2, 3, 4, 6, 8)
            axes.xaxis.set_major_locator(LogLocator(subs=multiples if high / low < 100 else (1,)))
            axes.xaxis.set_minor_locator(NullLocator())
            axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,g}"))
        else:
            axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=True))


def _draw_curve(axes: Axes, series: Series, style_index: int) -> Line2D:
    """Draw `series` in the style `style_index`. A point has a marker if it has a tooltip."""
    style = get_series_style(style_index)
    x, y = np.array([(point.x, point.y) for point in series.points]).T
    has_marker = [bool(point.tooltip) for point in series.points]
    (line,) = axes.plot(x, y, linewidth=1, markevery=has_marker, **style)
    bars = [
        (point.x, *point.interval)
        for point in series.points
        if point.interval and math.isfinite(point.interval[0])
    ]
    if bars:
        bar_x, lows, highs = np.transpose(bars)
        axes.vlines(bar_x, lows, highs, colors=style["color"], linewidth=0.8, alpha=0.45)
    return line
