"""The slopes of influence, score and benefit over variants that lie on a scale."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from mojiscope.analysis.aggregation import group_folds_by_seed, pool_folds
from mojiscope.analysis.results import Measurement, StudyResults
from mojiscope.analysis.scales import Levels, Scale, VariantSeries, find_variant_series
from mojiscope.metrics.metric import resample_scores
from mojiscope.probing.influence import resample_influence
from mojiscope.stats import slopes
from mojiscope.stats.bootstrap import Interval
from mojiscope.stats.estimate import Estimate, Verdict, adjust_holm
from mojiscope.stats.seeds import RunSample, SeedEstimate

_MIN_SUM_OF_SQUARES = 1e-9
"""Variants whose positions vary less than this are at one point of the scale."""

type Coverage = Literal["languages", "seeds and sentences", "sentences"]
type _Seeds = dict[int, list[Measurement]]
"""The folds of each seed."""


class _Measure(NamedTuple):
    split: str
    signature: str
    metric: str
    channel: str
    probe: str


@dataclass(frozen=True)
class ScalePoint:
    """One variant on one corpus, averaged over the seeds."""

    variant: str
    x: float
    """The measured value of the scale, before any logarithm."""
    y: float


@dataclass(frozen=True)
class CorpusSlope:
    """The slope within one corpus."""

    corpus: str
    language: str
    points: list[ScalePoint]
    """In order of `x`."""
    seeds: int
    estimate: SeedEstimate
    weight: float
    """The sum of the squared deviations of the positions on the scale."""


@dataclass(frozen=True)
class Slope:
    """The slope of one measure within corpora, in points per `scale.unit`."""

    task: str
    split: str
    metric: str
    channel: str
    probe: str
    """A probe or `benefit`. It is empty, as is `channel`, for the slope of the score."""
    scale: Scale
    fixed: Levels
    """The other settings in which the study's variants differ, at their values here."""
    corpora: list[CorpusSlope]
    covers: Coverage
    """The source of the interval. Only `languages` generalizes beyond these corpora."""
    value: float
    interval: Interval
    p_value: float
    p_holm: float
    """Corrected over the slopes of one task and split on one scale."""
    verdict: Verdict

    @property
    def measure(self) -> str:
        """A name such as `UPOS`, or `mean of chars`."""
        return f"{self.probe} of {self.channel}" if self.probe else self.metric

    def to_json(self) -> dict[str, Any]:
        """Return the fields as JSON values. An infinite bound is None."""
        values = vars(self) | {"scale": self.scale.setting, "per": self.scale.unit}
        values["interval"] = [bound if math.isfinite(bound) else None for bound in self.interval]
        values["corpora"] = {corpus.corpus: corpus.estimate.value for corpus in self.corpora}
        return values


def estimate_slopes(results: StudyResults, branches: Mapping[str, str]) -> list[Slope]:
    """Return the slope of each measure over each series of variants in `results`.

    Languages that have the same non-empty entry in `branches` are not counted as independent.
    """
    families: dict[object, list[tuple[Slope, Estimate]]] = defaultdict(list)
    for series in find_variant_series(results):
        for measure, runs_by_corpus in _collect_runs(results, series).items():
            fits = (_fit_corpus(series, measure, runs) for runs in runs_by_corpus.values())
            if corpora := list(filter(None, fits)):
                family = families[series.task, measure.split, series.scale]
                family.append(_pool_corpora(series, measure, corpora, branches))
    margin = results.manifest.get_analysis_options().equivalence_margin
    return [*_add_verdicts(family, margin) for family in families.values()]


def _collect_runs(
    results: StudyResults, series: VariantSeries
) -> dict[_Measure, dict[str, list[Measurement]]]:
    """Return the measurements of `series`, by measure and then by corpus."""
    runs: dict[_Measure, dict[str, list[Measurement]]] = defaultdict(lambda: defaultdict(list))
    for measurement in results.measurements:
        row = measurement.row
        if row["task"] != series.task or row["variant"] not in series.values:
            continue
        score = _Measure(row["split"], row["signature"], row["metric"], "", "")
        runs[score][row["corpus"]].append(measurement)
        if row.get("probe"):
            influence = score._replace(channel=row["channel"], probe=row["probe"])
            runs[influence][row["corpus"]].append(measurement)
    return runs


def _pair_seeds(runs: list[Measurement]) -> dict[str, _Seeds]:
    """Group `runs` by variant, and keep the seeds that are complete in every variant."""
    by_variant: dict[str, list[Measurement]] = defaultdict(list)
    for run in runs:
        by_variant[run.row["variant"]].append(run)
    seeds_by_variant = {
        variant: {folds[0].row["seed"]: folds for folds in group_folds_by_seed(variant_runs)}
        for variant, variant_runs in by_variant.items()
    }
    all_folds = [*seeds.values() for seeds in seeds_by_variant.values()]
    fold_count = max(map(len, all_folds))
    complete_seeds = [
        {seed for seed, folds in seeds.items() if len(folds) == fold_count}
        for seeds in seeds_by_variant.values()
    ]
    shared_seeds = sorted(set.intersection(*complete_seeds))
    return {
        variant: {seed: seeds[seed] for seed in shared_seeds}
        for variant, seeds in seeds_by_variant.items()
        if shared_seeds
    }


def _fit_corpus(
    series: VariantSeries, measure: _Measure, runs: list[Measurement]
) -> CorpusSlope | None:
    """Fit the slope of `measure` to one corpus's `runs`. Return None if they do not define it."""
    points = []
    samples = []
    for variant, seeds in _pair_seeds(runs).items():
        x = _measure_position(series, variant, seeds)
        sample = _resample_measure(measure, seeds)
        y = float(sample.values.mean())
        if math.isfinite(x) and math.isfinite(y):
            points.append(ScalePoint(variant, x, y))
            samples.append(sample)
    if len(points) < 2:
        return None
    positions = np.array([series.scale.transform(point.x) for point in points])
    sum_of_squares = float(len(positions) * positions.var())
    if sum_of_squares < _MIN_SUM_OF_SQUARES:
        return None
    return CorpusSlope(
        corpus=runs[0].row["corpus"],
        language=runs[0].row["language"],
        points=sorted(points, key=lambda point: point.x),
        seeds=len(samples[0].values),
        estimate=slopes.estimate_paired_slope(positions, samples),
        weight=sum_of_squares,
    )


def _measure_position(series: VariantSeries, variant: str, seeds: _Seeds) -> float:
    """Return the mean measured value of the scale for `variant`, or NaN if no run has it."""
    column = series.scale.column
    if column is None:
        return float(series.values[variant])
    values = [run.row[column] for folds in seeds.values() for run in folds]
    return float(pd.Series(values, dtype=float).mean())


def _resample_measure(measure: _Measure, seeds: _Seeds) -> RunSample:
    baselines, probed = pool_folds(list(seeds.values()))
    if not measure.probe:
        return resample_scores(baselines)[0]
    return resample_influence(baselines, probed)


def _pool_corpora(
    series: VariantSeries,
    measure: _Measure,
    corpora: list[CorpusSlope],
    branches: Mapping[str, str],
) -> tuple[Slope, Estimate]:
    """Return the slope of a regression with an intercept for each corpus, without its verdict."""
    estimates = [corpus.estimate for corpus in corpora]
    weights = np.array([corpus.weight for corpus in corpora])
    clusters = [branches.get(corpus.language) or corpus.language for corpus in corpora]
    covers: Coverage
    if len(set(clusters)) >= slopes.MIN_CLUSTER_COUNT:
        pooled = slopes.pool_over_clusters(estimates, weights, clusters)
        covers = "languages"
    else:
        pooled = slopes.pool_fixed_effects(estimates, weights)
        covers_seeds = all(estimate.covers_seeds for estimate in estimates)
        covers = "seeds and sentences" if covers_seeds else "sentences"
    slope = Slope(
        task=series.task,
        split=measure.split,
        metric=measure.metric,
        channel=measure.channel,
        probe=measure.probe,
        scale=series.scale,
        fixed=series.fixed,
        corpora=corpora,
        covers=covers,
        value=pooled.value,
        interval=pooled.interval,
        p_value=pooled.p_value,
        p_holm=pooled.p_value,
        verdict="inconclusive",
    )
    return slope, pooled


def _add_verdicts(family: list[tuple[Slope, Estimate]], margin: float | None) -> Iterator[Slope]:
    """Yield each slope of `family` with its corrected p-value, and its verdict under `margin`."""
    holm_p_values = adjust_holm([slope.p_value for slope, _ in family])
    for (slope, estimate), p_holm in zip(family, holm_p_values, strict=True):
        if slope.covers == "sentences":  # another seed may give another slope
            yield replace(slope, p_holm=p_holm)
        else:
            yield replace(slope, p_holm=p_holm, verdict=estimate.get_verdict(p_holm, margin))
