"""Aggregation of influence over the seeds and folds of each corpus."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from mojiscope.analysis.results import Measurement, Row, StudyResults
from mojiscope.metrics.metric import SentenceStatistics, concatenate_statistics
from mojiscope.probing.influence import bound_interval, compute_influence, resample_influence
from mojiscope.stats.estimate import adjust_holm
from mojiscope.stats.seeds import SeedEstimate, estimate_effect
from mojiscope.studies.manifest import StudyManifest

MEASURE_COLUMNS = ["task", "variant", "split", "channel", "probe"]
"""Rows that are equal in these columns measure the same quantity."""
METRIC_COLUMNS = ["metric", "signature"]
"""Scores that differ in these columns are on different scales."""
_KEY_COLUMNS = ["corpus", *MEASURE_COLUMNS, *METRIC_COLUMNS]
_CORPUS_COLUMNS = ["language", "mean_word_length", "script", "writing_system"]
_AGGREGATE_COLUMNS = [
    *("seeds", "score", "score_sd", "probed_score", "influence", "sd", "low", "high"),
    *("p_value", "p_holm", "verdict", "resampled", "train_words", "unknown_rate"),
]


class SeedAggregate(NamedTuple):
    """One measure on one corpus, over all seeds."""

    row: Row
    """A row of the summary."""
    estimate: SeedEstimate | None
    """The influence. None if nothing was probed, or if the score is 0."""


def aggregate_seeds(results: StudyResults) -> list[SeedAggregate]:
    """Aggregate the runs of `results` for each corpus, measure and metric.

    As in the paper, the scores are averaged before influence is computed from them. Holm's
    correction is over the measures on one test set.
    """
    groups: dict[tuple[str, ...], list[Measurement]] = defaultdict(list)
    for measurement in results.measurements:
        key = tuple(measurement.row.get(column, "") for column in _KEY_COLUMNS)
        groups[key].append(measurement)
    aggregates = [_aggregate_runs(runs, results) for runs in groups.values()]

    families: dict[tuple[str, ...], list[tuple[Row, SeedEstimate]]] = defaultdict(list)
    for row, estimate in aggregates:
        if estimate:
            families[row["corpus"], row["task"], row["split"]].append((row, estimate))
    margin = results.manifest.get_analysis_options().equivalence_margin
    for family in families.values():
        holm_p_values = adjust_holm([estimate.p_value for _, estimate in family])
        for (row, estimate), p_holm in zip(family, holm_p_values, strict=True):
            row["p_holm"] = p_holm
            row["verdict"] = estimate.get_verdict(p_holm, margin)
    return aggregates


def build_summary(aggregates: Sequence[SeedAggregate], manifest: StudyManifest) -> pd.DataFrame:
    """Return the rows of `aggregates`, with the predictor columns that `manifest` selects.

    `low` and `high` bound the influence's 95% interval.
    """
    columns = [*_KEY_COLUMNS, *_CORPUS_COLUMNS, *_AGGREGATE_COLUMNS]
    summary = pd.DataFrame([aggregate.row for aggregate in aggregates], columns=columns)
    for column in manifest.get_analysis_options().predictor_columns:
        if column not in summary:
            values = [manifest.get_corpus_values(name).get(column) for name in summary["corpus"]]
            summary[column] = values
        summary[column] = summary[column].astype(float)
    return summary.astype({"mean_word_length": float})


def group_folds_by_seed(runs: list[Measurement]) -> list[list[Measurement]]:
    """Group `runs` by seed. Exclude a seed that lacks a fold which the most complete seed has."""
    runs_by_seed: dict[int, dict[int | None, Measurement]] = defaultdict(dict)
    for run in runs:
        runs_by_seed[run.row["seed"]][run.row["fold"]] = run
    folds = max(runs_by_seed.values(), key=len).keys()
    complete_seeds = (by_fold for by_fold in runs_by_seed.values() if by_fold.keys() == folds)
    return [[by_fold[fold] for fold in folds] for by_fold in complete_seeds]


def pool_folds(
    seeds: list[list[Measurement]],
) -> tuple[list[SentenceStatistics], list[SentenceStatistics]]:
    """Return the unprobed and the probed statistics of each of `seeds`, over all of its folds."""
    baselines = [concatenate_statistics([run.baseline for run in folds]) for folds in seeds]
    probed = [concatenate_statistics([run.probed for run in folds]) for folds in seeds]
    return baselines, probed


def _aggregate_runs(runs: list[Measurement], results: StudyResults) -> SeedAggregate:
    """Aggregate `runs` of `results`: the seeds and folds of one measure on one corpus."""
    seeds = group_folds_by_seed(runs)
    baselines, probed = pool_folds(seeds)
    scores = pd.Series([statistics.score for statistics in baselines])
    first_row = runs[0].row
    row: Row = {
        **{column: first_row.get(column, "") for column in _KEY_COLUMNS},
        **{column: first_row.get(column, math.nan) for column in _CORPUS_COLUMNS},
        "seeds": len(seeds),
        "score": scores.mean(),
        "score_sd": scores.std(),
        "train_words": np.mean([run.row["train_words"] for run in runs]),
        "unknown_rate": pd.Series([run.row["unknown_rate"] for run in runs]).mean(),
    }
    if not row["probe"]:
        return SeedAggregate(row, None)

    row["probed_score"] = np.mean([statistics.score for statistics in probed])
    signed_scores = np.array([statistics.signed_score for statistics in baselines])
    signed_probed_scores = np.array([statistics.signed_score for statistics in probed])
    influence = float(compute_influence(signed_scores.mean(), signed_probed_scores.mean()))
    if math.isnan(influence):
        return SeedAggregate(row, None)
    estimate = estimate_effect(resample_influence(baselines, probed))
    estimate = replace(estimate, is_fixed=results.is_fixed_model(first_row["run"]))
    row["influence"] = influence
    seed_influences = compute_influence(signed_scores, signed_probed_scores)
    row["sd"] = pd.Series(seed_influences).std(skipna=False)
    row["low"], row["high"] = bound_interval(influence, estimate.interval, signed_scores.mean())
    row["p_value"] = estimate.p_value
    row["resampled"] = estimate.components.units.describe()
    return SeedAggregate(row, estimate)
