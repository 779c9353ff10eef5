"""A correlation across languages, and its sensitivity to single languages and branches."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from mojiscope.corpora.language_families import identify_language
from mojiscope.stats.bootstrap import Integers
from mojiscope.stats.correlation import Correlation, adjust_correlations, compute_correlation
from mojiscope.stats.estimate import ALPHA, adjust_holm
from mojiscope.stats.grouped import Slope, compute_group_means, estimate_within_slope

type Unit = Literal["language", "unit", "row"]
"""What one point is: a language, one value of another column, or one row of a table."""


@dataclass(frozen=True)
class Trend:
    """A correlation with one point for each `unit`, and the same on subsets of the points."""

    overall: Correlation
    by_script: dict[str, Correlation]
    branch_means: Correlation | None
    """With one point for each branch. None if no two points share one, or the means are too few."""
    within_branches: Slope | None
    without_language: dict[str, Correlation]
    without_branch: dict[str, Correlation]
    unit: Unit
    unknown_branch: list[str]
    """The languages with no known branch, which `without_branch` never omits."""
    untested_languages: list[str]
    """The languages without which the remaining points are too few, or constant."""
    untested_branches: list[str]
    """The branches without which the remaining points are too few, or constant."""

    def adjust_p_values(self, other_p_values: Sequence[float]) -> Trend:
        """Adjust `overall`, and each omission in its stead, together with `other_p_values`."""

        def adjust(correlation: Correlation) -> Correlation:
            p_holm, *_ = adjust_holm([correlation.clustered_p_value, *other_p_values])
            return replace(correlation, p_holm=p_holm)

        return replace(
            self,
            overall=adjust(self.overall),
            without_language={name: adjust(test) for name, test in self.without_language.items()},
            without_branch={name: adjust(test) for name, test in self.without_branch.items()},
        )

    def find_reversals(self, omissions: Mapping[str, Correlation]) -> list[str]:
        """Return the keys of `omissions` that change the verdict, by decreasing change in p."""
        p_value_changes = {
            name: abs(correlation.clustered_p_value - self.overall.clustered_p_value)
            for name, correlation in omissions.items()
            if correlation.verdict != self.overall.verdict
        }
        return sorted(p_value_changes, key=p_value_changes.__getitem__, reverse=True)

    def find_paper_reversals(self, omissions: Mapping[str, Correlation]) -> list[str]:
        """Return the keys of `omissions` that change the result of the paper's test, likewise."""
        p_value_changes = {
            name: abs(correlation.p_value - self.overall.p_value)
            for name, correlation in omissions.items()
            if (correlation.p_value < ALPHA) != (self.overall.p_value < ALPHA)
        }
        return sorted(p_value_changes, key=p_value_changes.__getitem__, reverse=True)


def unify_spellings(names: Sequence[str], keys: Sequence[str]) -> list[str]:
    """Replace each of `names` with the first name that has the same entry in `keys`."""
    first_names: dict[str, str] = {}
    return [first_names.setdefault(key, name) for name, key in zip(names, keys, strict=True)]


def average_by_unit(rows: pd.DataFrame, columns: Sequence[str]) -> pd.DataFrame:
    """Average `columns` over the `rows` of each corpus, then over the corpora of each unit."""
    aggregations = dict.fromkeys(columns, "mean") | {"script": "first"}
    corpus_means = rows.groupby(["unit", "corpus"], sort=False).agg(aggregations)
    return corpus_means.groupby("unit", sort=False).agg(aggregations)


def average_by_language(rows: pd.DataFrame, columns: Sequence[str]) -> pd.DataFrame:
    """Average `columns` by language, over the `rows` that have a value in all of them."""
    rows = rows.dropna(subset=list(columns))
    names = list(rows["language"])
    unified_names = unify_spellings(names, list(map(identify_language, names)))
    return average_by_unit(rows.assign(unit=unified_names), columns)


def _index_branches(points: pd.DataFrame, branches: Mapping[str, str]) -> Integers:
    """Number the `branches` of `points` from 0. A point with no known branch has its own."""
    keys = [branches.get(name) or index for index, name in enumerate(points.index)]
    indices: dict[str | int, int] = {}
    return np.array([indices.setdefault(key, len(indices)) for key in keys], np.int64)


def _correlate_rows(rows: np.ndarray, rho: float, clusters: Integers | None) -> Correlation | None:
    x, y, *controls = rows.T
    return compute_correlation(x, y, rho, controls, clusters)


def correlate_points(
    points: pd.DataFrame, columns: Sequence[str], rho: float, branches: Mapping[str, str]
) -> Correlation | None:
    """Correlate the first two `columns` of `points` given the others, clustered by `branches`."""
    values = points[list(columns)].to_numpy(float)
    return _correlate_rows(values, rho, _index_branches(points, branches))


def compute_trend(
    points: pd.DataFrame,
    x: str,
    y: str,
    rho: float,
    controls: Sequence[str],
    branches: Mapping[str, str],
    unit: Unit = "language",
) -> Trend | None:
    """Correlate the columns `x` and `y` of `points` given `controls`, and test against `rho`.

    `branches` gives the branch of each name in the index of `points`, where it is known. Return
    None if the points are too few, or constant. Holm's correction is over all points and scripts.
    """
    values = points[[x, y, *controls]].to_numpy(float)
    clusters = _index_branches(points, branches)

    def correlate_subsets(labels: Sequence[str], *, omit: bool) -> dict[str, Correlation]:
        """Correlate the points that have each of `labels`, or with `omit`, all other points."""
        correlations = {}
        for name in dict.fromkeys(filter(None, labels)):
            has_label = np.array([label == name for label in labels])
            mask = ~has_label if omit else has_label
            if correlation := _correlate_rows(values[mask], rho, clusters[mask]):
                correlations[name] = correlation
        return correlations

    overall = _correlate_rows(values, rho, clusters)
    if overall is None:
        return None
    scripts = list(points["script"].fillna(""))
    by_script = correlate_subsets(scripts, omit=False) if len(set(scripts)) > 1 else {}
    _, *script_tests = adjust_correlations([overall, *by_script.values()])
    branch_means = None
    if overall.cluster_count < overall.n:
        branch_means = _correlate_rows(compute_group_means(values, clusters), rho, None)

    names = list(points.index)
    point_branches = [branches.get(name, "") for name in names]
    without_language = correlate_subsets(names, omit=True)
    without_branch = correlate_subsets(point_branches, omit=True)
    unknown_branch = [name for name in names if not branches.get(name)]
    trend = Trend(
        overall=overall,
        by_script=dict(zip(by_script, script_tests, strict=True)),
        branch_means=branch_means,
        within_branches=estimate_within_slope(values, clusters),
        without_language=without_language,
        without_branch=without_branch,
        unit=unit,
        unknown_branch=unknown_branch if unit == "language" else [],
        untested_languages=[name for name in names if name not in without_language],
        untested_branches=sorted(set(point_branches) - {"", *without_branch}),
    )
    return trend.adjust_p_values([test.clustered_p_value for test in script_tests])
