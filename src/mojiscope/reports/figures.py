"""A report's figures: as files for a paper, and as panels with tooltips for the page."""

import base64
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from mojiscope.reports.plots import style
from mojiscope.reports.plots.curves import CurvePanel
from mojiscope.reports.plots.panel import Panel, Point, Series, build_figure, compute_row_heights
from mojiscope.reports.view import StudyView

# These lengths are in inches.
PAPER_WIDTHS = {"column": 3.0, "page": 6.25}
"""They fit the text of ACL's style, whose columns are among the narrowest."""
_MAX_PAPER_HEIGHT = 7.6
_SCREEN_PANEL_WIDTH = 4.1
MAX_PANEL_COUNT = 6


class Tooltip(NamedTuple):
    """A `text` at a position, in percent of a panel's width and height."""

    text: str
    left: float
    top: float


class ScreenPanel(NamedTuple):
    """One panel on the page."""

    svg: str
    """In Base64."""
    description: str
    tooltips: list[Tooltip]


class PaperFigure(NamedTuple):
    """The first `panel_count` panels of a figure, at the `width` `column` or `page`."""

    pdf: bytes
    png: bytes
    width: str
    panel_count: int


def render_screen_panel(panel: Panel) -> ScreenPanel:
    """Render `panel` as an image of its own, so that a narrow window can stack the panels."""
    figure = build_figure([panel], _SCREEN_PANEL_WIDTH)
    data_to_figure = figure.axes[0].transData + figure.transFigure.inverted()
    tooltips = []
    for point in panel.list_points():
        x, y = data_to_figure.transform((point.x, point.y))
        tooltips.append(Tooltip(point.tooltip, 100 * x, 100 * (1 - y)))
    svg = base64.b64encode(style.render_figure(figure, "svg")).decode()
    labels = panel.title, panel.subtitle, panel.y_label, panel.x_label
    return ScreenPanel(svg, "; ".join(filter(None, labels)), tooltips)


def render_paper_figure(panels: Sequence[Panel], width: str | None) -> PaperFigure:
    """Render as many of `panels` as fit a page. By default, one panel has a column's `width`."""
    width = width or ("page" if len(panels) > 1 else "column")
    column_count = 2 if width == "page" and len(panels) > 1 else 1
    row_heights = compute_row_heights(panels, PAPER_WIDTHS[width], column_count)
    fitting_heights = [total for total in accumulate(row_heights) if total <= _MAX_PAPER_HEIGHT]
    panels = panels[: min(column_count * len(fitting_heights), MAX_PANEL_COUNT)]
    figure = build_figure(panels, PAPER_WIDTHS[width], column_count)
    pdf = style.render_figure(figure, "pdf")
    return PaperFigure(pdf, style.render_figure(figure, "png"), width, len(panels))


def build_learning_panels(view: StudyView) -> list[Panel]:
    """Build a panel of dev score by epoch for each task and dev metric, with a curve a run."""
    results = view.analysis.results
    has_variants = len({cell.variant for cell in results.manifest.cells}) > 1
    curves = defaultdict(list)
    for cell, record in results.iterate_finished_cells():
        training = record.training
        if training is None or cell.task not in view.tasks:
            continue
        corpus_name = view.names[cell.corpus]
        points = [Point(metrics.epoch, metrics.dev, "", "") for metrics in training.history]
        tooltip = (
            f"{corpus_name}, {cell.variant}, seed {cell.seed}\n"
            f"{training.dev_metric} {training.dev_score:.2f} at epoch {training.best_epoch}"
        )
        points[training.best_epoch - 1] = points[training.best_epoch - 1]._replace(tooltip=tooltip)
        name = cell.variant if has_variants else corpus_name
        curves[cell.task, training.dev_metric].append(Series(name, points))
    return [
        CurvePanel(title=task, x_label="epoch", y_label=f"dev {metric}", series=series)
        for (task, metric), series in curves.items()
    ]
