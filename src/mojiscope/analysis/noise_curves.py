"""Curves of score against the rate of noise, for one model or for the runs of a study."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from statistics import fmean
from typing import NamedTuple

lazy import pandas as pd

from mojiscope.corpora.examples import TEXT_CHANNEL
from mojiscope.metrics.metric import SentenceStatistics, concatenate_statistics, resample_scores
from mojiscope.probing.probes import parse_noise_name
from mojiscope.stats.seeds import estimate_mean
lazy from mojiscope.analysis.results import StudyResults, identify_metric
lazy from mojiscope.studies.records import SerializedStatistics, TestSetResult

CURVE_COLUMNS = ["metric", "noise", "rate", "probe", "changed_words", "score", "low", "high"]
STUDY_COLUMNS = ["corpus", "task", "variant", "split"]
"""With `metric` and `noise`, these identify one curve of a study."""


@dataclass(frozen=True)
class NoisePoint:
    """The score at one `rate` of one kind of noise."""

    rate: float
    probe: str
    """The probe that measured it, or an empty string for the unprobed score at the rate 0."""
    changed_words: float
    """The percentage of all the test words that were changed."""
    score: float
    low: float
    high: float
    """`low` and `high` bound a 95% interval over test sentences, and seeds if there are several."""


class NoiseMeasurement(NamedTuple):
    """One noise probe on each seed of a model."""

    probe: str
    changed_words: float
    runs: Sequence[SentenceStatistics]


def compute_curves(
    baselines: Sequence[SentenceStatistics], measurements: Sequence[NoiseMeasurement]
) -> dict[str, list[NoisePoint]]:
    """Return the points of each kind of noise in `measurements`, in order of rate.

    `baselines` has each seed's unprobed statistics, which give the point at the rate 0.
    """
    if not measurements:
        return {}
    unprobed_point = _estimate_point(0.0, NoiseMeasurement("", 0.0, baselines))
    points_by_noise: dict[str, dict[float, NoisePoint]] = {}
    for measurement in measurements:
        noise, rate = parse_noise_name(measurement.probe)
        points = points_by_noise.setdefault(noise, {0: unprobed_point})
        points[rate] = _estimate_point(rate, measurement)
    return {
        noise: [points[rate] for rate in sorted(points)]
        for noise, points in points_by_noise.items()
    }


def _estimate_point(rate: float, measurement: NoiseMeasurement) -> NoisePoint:
    (sample,) = resample_scores(measurement.runs)
    estimate = estimate_mean(sample)
    low, high = estimate.interval
    if estimate.is_bounded and estimate.value >= 0:  # of the scores, only a likelihood is negative
        low = max(low, 0.0)
    return NoisePoint(rate, measurement.probe, measurement.changed_words, estimate.value, low, high)


def build_curve_table(results: StudyResults) -> pd.DataFrame:
    """Return the curves of `results`, with `STUDY_COLUMNS` and `CURVE_COLUMNS`."""
    rows = []
    for (*labels, _), seeds in _group_test_results(results).items():
        fold_count = max(map(len, seeds.values()))
        finished_seeds = [folds for folds in seeds.values() if len(folds) == fold_count]
        baselines = [_join_folds([fold.baseline for fold in folds]) for folds in finished_seeds]
        measurements = _collect_measurements(finished_seeds, results.probe_labels)
        curves = compute_curves(baselines, list(measurements))
        model_row = dict(zip(STUDY_COLUMNS, labels, strict=True))
        for noise, points in curves.items():
            curve_row = model_row | {"metric": baselines[0].metric, "noise": noise}
            rows += [curve_row | asdict(point) for point in points]
    return pd.DataFrame(rows, columns=[*STUDY_COLUMNS, *CURVE_COLUMNS])


def _group_test_results(
    results: StudyResults,
) -> dict[tuple[str, ...], dict[int, list[TestSetResult]]]:
    """Return each fold's result that has noise, by `STUDY_COLUMNS` and metric, then by seed."""
    groups: dict[tuple[str, ...], dict[int, list[TestSetResult]]] = defaultdict(dict)
    for cell, record in results.iterate_finished_cells():
        for split, fingerprint in cell.tests.items():
            result = record.tests.get(fingerprint)
            if result and result.changed_words:
                metric = identify_metric(result.baseline.to_statistics())
                groups[*cell.group, split, metric].setdefault(cell.seed, []).append(result)
    return groups


def _collect_measurements(
    seeds: list[list[TestSetResult]], probe_labels: Mapping[str, str]
) -> Iterator[NoiseMeasurement]:
    """Yield each noise probe of `seeds`, over the seeds that have it on every fold.

    `probe_labels` has the display name of each saved key.
    """
    probes = dict.fromkeys([*fold.changed_words for folds in seeds for fold in folds])
    for probe in probes:
        measured_seeds = [
            folds for folds in seeds if all(probe in fold.changed_words for fold in folds)
        ]
        if not measured_seeds:
            continue
        changed_words = fmean(fold.changed_words[probe] for fold in measured_seeds[0])
        runs = [
            _join_folds([fold.probed[TEXT_CHANNEL][probe] for fold in folds])
            for folds in measured_seeds
        ]
        yield NoiseMeasurement(probe_labels[probe], changed_words, runs)


def _join_folds(folds: Sequence[SerializedStatistics]) -> SentenceStatistics:
    """Return the statistics of the test sentences of all `folds` together."""
    return concatenate_statistics([fold.to_statistics() for fold in folds])
