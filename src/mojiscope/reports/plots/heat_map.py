"""A heat map whose cells also show their values."""

from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes

from mojiscope.reports.plots.panel import Panel, Point, format_label
from mojiscope.reports.plots.style import MIN_FONT_SIZE

_CHARACTERS_PER_INCH = 12
"""Of the width of the axes before layout, which the row labels then reduce."""


@dataclass(frozen=True, kw_only=True)
class HeatMapPanel(Panel):
    """A grid of `row_labels` by `column_labels`."""

    row_labels: list[str]
    column_labels: list[str]
    cells: list[tuple[Point, float]]
    """Each cell, at the indices (column, row), and its shade from 0 to 1. Others stay blank."""

    def list_points(self) -> list[Point]:
        return [point for point, _ in self.cells]

    def get_height(self, width: float) -> float:
        row_height = 0.22 if len(self.row_labels) <= 10 else 0.135
        return 0.75 + row_height * len(self.row_labels)

    def draw(self, axes: Axes) -> None:
        shades = np.full((len(self.row_labels), len(self.column_labels)), np.nan)
        for point, shade in self.cells:
            shades[int(point.y), int(point.x)] = shade
            color = "white" if shade > 0.6 else "black"
            style = {"size": MIN_FONT_SIZE, "color": color, "ha": "center", "va": "center_baseline"}
            axes.text(point.x, point.y, point.label, style)
        rows, columns = map(np.arange, shades.shape)
        # Explicit edges keep a single row or column one unit wide.
        edges = np.arange(len(columns) + 1) - 0.5, np.arange(len(rows) + 1) - 0.5
        axes.pcolormesh(*edges, shades, cmap="Blues", vmin=-0.05, vmax=1.05, edgecolors="white")
        width = axes.bbox.width / axes.figure.dpi
        max_length = max(round(_CHARACTERS_PER_INCH * width / len(columns)), 5)
        column_labels = [
            "\n".join(format_label(line, max_length) for line in label.split("\n"))
            for label in self.column_labels
        ]
        axes.set_xticks(columns, column_labels)
        axes.set_yticks(rows, map(format_label, self.row_labels))
        axes.invert_yaxis()
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
