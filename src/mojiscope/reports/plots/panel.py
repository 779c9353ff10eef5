"""The interface of a panel, and the layout of panels in a figure."""

import math
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import batched
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.layout_engine import TightLayoutEngine

from mojiscope.reports.formatted_table import escape_control_characters
from mojiscope.stats.bootstrap import Interval

_CHARACTERS_PER_INCH = 15
"""A lower bound for titles and axis labels."""
_MAX_LABEL_LENGTH = 24


class Point(NamedTuple):
    """One plotted value. `interval` bounds the estimated coordinate, and may be infinite."""

    x: float
    y: float
    label: str
    tooltip: str
    interval: Interval | None = None


class Series(NamedTuple):
    """Points that share a colour and a marker."""

    name: str
    points: list[Point]


@dataclass(frozen=True, kw_only=True)
class Panel(ABC):
    """The content of one set of axes."""

    title: str
    subtitle: str = ""
    x_label: str = ""
    y_label: str = ""

    @abstractmethod
    def draw(self, axes: Axes) -> None:
        """Draw the data on `axes`."""

    @abstractmethod
    def list_points(self) -> list[Point]:
        """Return the points that have a tooltip, in data coordinates."""

    def draw_labels(self, axes: Axes) -> None:
        """Draw on `axes` the labels whose positions depend on the final layout."""
        return

    def get_height(self, width: float) -> float:
        """Return the height in inches of this panel at `width` inches."""
        return min(1.2 + 0.42 * width, 3.4)


def format_label(text: str, max_length: int = _MAX_LABEL_LENGTH) -> str:
    """Escape `text`, and replace its middle with an ellipsis if it exceeds `max_length`."""
    text = escape_control_characters(text)
    if len(text) <= max_length:
        return text
    half_length = (max_length - 1) // 2
    return f"{text[:half_length]}…{text[-half_length:]}"


def compute_row_heights(panels: Sequence[Panel], width: float, column_count: int) -> list[float]:
    """Return the height in inches of each row of `column_count` `panels`, in `width` inches."""
    return [
        max(panel.get_height(width / column_count) for panel in row)
        for row in batched(panels, column_count, strict=False)
    ]


def build_figure(panels: Sequence[Panel], width: float, column_count: int = 1) -> Figure:
    """Draw `panels` in rows of `column_count`, in a figure that is `width` inches wide."""
    row_heights = compute_row_heights(panels, width, column_count)
    figure = Figure((width, sum(row_heights)))
    FigureCanvasAgg(figure)  # Without a canvas, measuring each label allocates a whole image.
    grid = figure.add_gridspec(len(row_heights), column_count, height_ratios=row_heights)
    line_length = math.floor(_CHARACTERS_PER_INCH * width / column_count)
    for index, panel in enumerate(panels):
        axes = figure.add_subplot(grid[index])
        panel.draw(axes)
        _set_titles(axes, panel, line_length)
    # The layout is computed once here. A figure's own engine would repeat it for every format.
    TightLayoutEngine(pad=0.3, h_pad=1.2, w_pad=1.2).execute(figure)
    column_width = figure.bbox.width / column_count
    for index, (panel, axes) in enumerate(zip(panels, figure.axes, strict=True)):
        left = column_width * (index % column_count)
        _shift_titles(axes, left, left + column_width)
        panel.draw_labels(axes)
    return figure


def _shift_titles(axes: Axes, left: float, right: float) -> None:
    """Move the title and the x label of `axes` between the pixel coordinates `left` and `right`."""
    for text in axes.title, axes.xaxis.label:
        box = text.get_window_extent()
        shift = max(left + 1 - box.x0, 0) + min(right - 1 - box.x1, 0)
        text.set_x(0.5 + shift / axes.bbox.width)


def _set_titles(axes: Axes, panel: Panel, line_length: int) -> None:
    """Add the titles and axis labels of `panel` to `axes`, in lines of up to `line_length`."""

    def wrap(text: str) -> str:
        return textwrap.fill(escape_control_characters(text), line_length, max_lines=2)

    title = "\n".join(map(wrap, filter(None, [panel.title, panel.subtitle])))
    axes.set_title(title)
    axes.set_xlabel(wrap(panel.x_label))
    axes.set_ylabel(wrap(panel.y_label))
