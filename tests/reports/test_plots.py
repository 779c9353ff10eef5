"""The plots of a report."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from matplotlib.text import Annotation, Text
from matplotlib.transforms import Bbox

from mojiscope.analysis import published
from mojiscope.reports.figures import PAPER_WIDTHS
from mojiscope.reports.names import get_language_name
from mojiscope.reports.plots.curves import CurvePanel
from mojiscope.reports.plots.heat_map import HeatMapPanel
from mojiscope.reports.plots.intervals import IntervalPanel
from mojiscope.reports.plots.panel import Point, Series, build_figure
from mojiscope.reports.plots.scatter import ScatterPanel, fit_line
from mojiscope.reports.plots.style import use_plot_style
from mojiscope.stats.bootstrap import UNBOUNDED

PAPER = pd.read_csv(published.INFLUENCE_PATH, sep="\t")
POINTS = [
    Point(row.mean_word_length, row.tagger, get_language_name(row.code), "tooltip", (0, 70))
    for row in PAPER.itertuples()
]
NAMES = [point.label for point in POINTS]
PANELS = {
    "scatter": ScatterPanel(
        title="a title", series=[Series("a", POINTS[:9]), Series("b", POINTS[9:])]
    ),
    "intervals": IntervalPanel(
        title="a long title " * 9, points=[Point(1, 0, "long " * 20, "", UNBOUNDED), *POINTS[:23]]
    ),
    "curves": CurvePanel(
        title="", series=[Series(point.label, [POINTS[0], point]) for point in POINTS[:13]]
    ),
    "heat map": HeatMapPanel(
        title="",
        row_labels=NAMES[:24],
        column_labels=["classifier\nbenefit"] * 6,
        cells=[(Point(column, 3, "(100)", ""), 1) for column in range(6)],
    ),
}


def test_fit_line_matches_statsmodels():
    x, y = PAPER[["mean_word_length", "tagger"]].to_numpy().T
    grid = np.array([1.0, 5.0, 9.0])
    expected = sm.OLS(y, sm.add_constant(x)).fit().get_prediction(sm.add_constant(grid))
    line, half_width = fit_line(x, y, grid)
    assert np.column_stack([line - half_width, line + half_width]) == pytest.approx(
        expected.conf_int()
    )


@pytest.mark.parametrize("name", PANELS)
def test_panel_text_fits_column(name):
    with use_plot_style([]):
        figure = build_figure([PANELS[name]], PAPER_WIDTHS["column"])
        figure.draw_without_rendering()
        (axes,) = figure.axes
        texts = [axes.title, *axes.texts]
        for axis in axes.xaxis, axes.yaxis:
            low, high = sorted(axis.get_view_interval())
            labels = zip(axis.get_ticklocs(), axis.get_ticklabels(), strict=True)
            texts += [label for position, label in labels if low <= position <= high]
        if legend := axes.get_legend():
            texts += legend.get_texts()
        boxes = [text.get_window_extent() for text in texts if text.get_text()]
    assert min(text.get_size() for text in figure.findobj(Text)) >= 7
    assert Bbox.union([figure.bbox, *boxes]).bounds == pytest.approx(figure.bbox.bounds)
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))
    if name == "scatter":
        assert len(axes.findobj(Annotation)) >= 8
