"""Tests of whether a property of the corpora, such as word length, predicts influence."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from mojiscope.analysis.trends import Trend, average_by_language, compute_trend, correlate_points
from mojiscope.stats.correlation import Correlation, adjust_correlations

PAPER_RHO = 0.5
"""The paper's hypothesis is that the correlation of word length and influence exceeds this."""
_CONTROL_COLUMNS = {"training size": "log_train_words", "unknown words": "unknown_rate"}
_MIN_CONTROL_RANGE = 0.05
"""A control variable whose range does not exceed this is treated as constant."""


@dataclass(frozen=True)
class PredictorTest:
    """The correlation of one predictor with one measure of influence."""

    predictor: str
    """A column of the summary."""
    measure: str
    script: str
    """The script of the languages that are included, or `all`."""
    trend: Trend
    partial_correlations: dict[str, Correlation]
    """By the name of the control variable. They are tested against 0."""
    paper_p_value: float | None
    """For `mean_word_length`, the test of Kurosawa and Yanaka: one-sided, against `PAPER_RHO`,
    with independent languages and no correction."""


def run_predictor_tests(
    measures: Mapping[str, pd.DataFrame],
    predictors: Sequence[str],
    rho: float,
    branches: Mapping[str, str],
) -> list[PredictorTest]:
    """Test each of `predictors` on each of `measures` against `rho`, overall and by script.

    `branches` is by language. Holm's correction is over all these tests, and separately over all
    partial correlations.
    """
    tests = []
    for predictor in predictors:
        for measure, rows in measures.items():
            tests += _test_predictor(predictor, measure, rows, rho, branches)

    p_values = [test.trend.overall.clustered_p_value for test in tests]
    partials = iter(adjust_correlations([*test.partial_correlations.values() for test in tests]))
    return [
        replace(
            test,
            trend=test.trend.adjust_p_values(p_values[:index] + p_values[index + 1 :]),
            partial_correlations={name: next(partials) for name in test.partial_correlations},
        )
        for index, test in enumerate(tests)
    ]


def _test_predictor(
    predictor: str, measure: str, rows: pd.DataFrame, rho: float, branches: Mapping[str, str]
) -> list[PredictorTest]:
    """Correlate `predictor` with influence in `rows`, over all languages and for each script."""
    rows = rows.assign(log_train_words=np.log(rows["train_words"]))
    controls = {
        name: column
        for name, column in _CONTROL_COLUMNS.items()
        if rows[column].notna().all() and predictor != column.removeprefix("log_")
    }
    all_points = average_by_language(rows, [predictor, "influence", *controls.values()])
    points_by_script = {"all": all_points}
    if all_points["script"].nunique() > 1:
        for script, points in all_points.groupby("script"):
            points_by_script[str(script)] = points

    tests = []
    for script, points in points_by_script.items():
        trend = compute_trend(points, predictor, "influence", rho, [], branches)
        if trend is None:
            continue
        partials = {}
        for name, column in controls.items():
            partial = correlate_points(points, [predictor, "influence", column], 0, branches)
            if partial and np.ptp(points[column]) > _MIN_CONTROL_RANGE:
                partials[name] = partial
        paper_test = None
        if predictor == "mean_word_length":
            paper_test = correlate_points(points, [predictor, "influence"], PAPER_RHO, {})
        paper_p_value = paper_test.p_value if paper_test else None
        tests.append(PredictorTest(predictor, measure, script, trend, partials, paper_p_value))
    return tests
