"""The difference between each variant and the baseline, within the groups of a breakdown."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from mojiscope.analysis.results import Row, StudyResults
from mojiscope.metrics.metric import (
    GroupStatistics,
    SentenceStatistics,
    concatenate_statistics,
    resample_scores,
)
from mojiscope.stats.estimate import adjust_holm
from mojiscope.stats.seeds import estimate_difference
from mojiscope.studies.records import SerializedStatistics

_COLUMNS = [
    *("corpus", "task", "variant", "split", "breakdown", "group", "metric", "unit", "size"),
    *("baseline_score", "score", "difference", "low", "high", "p_value", "p_holm"),
]

type _GroupKey = tuple[str, str, str]
"""A breakdown, a metric and a group's name."""
type _Runs = dict[int, dict[str, SerializedStatistics]]
"""By seed, and then by the fingerprint of the test set or fold."""
type _Groups = dict[_GroupKey, dict[int, GroupStatistics]]
"""By key, and then by seed."""


def build_group_difference_table(results: StudyResults) -> pd.DataFrame:
    """Return a row for each variant of `results` other than the baseline, and each group.

    `low` and `high` bound the 95% interval of `difference`, over seeds and test sentences. Holm's
    correction is over the groups of one variant. A group whose members depend on the variant, as
    the unknown words do under `train_words`, is left out.
    """
    runs: dict[tuple[str, str, str], dict[str, _Runs]] = defaultdict(dict)
    for cell, record in results.iterate_finished_cells():
        for split, fingerprint in cell.tests.items():
            if test_result := record.tests.get(fingerprint):
                seeds = runs[cell.corpus, cell.task, split].setdefault(cell.variant, {})
                seeds.setdefault(cell.seed, {})[fingerprint] = test_result.baseline
    rows = []
    for (corpus, task, split), runs_by_variant in runs.items():
        baseline_runs = runs_by_variant.pop(results.manifest.baseline, None)
        if not baseline_runs or not runs_by_variant:
            continue
        complete_seed = max(baseline_runs.values(), key=len)
        fingerprints = list(complete_seed)
        baseline_groups = _load_groups(baseline_runs, fingerprints)
        for variant, variant_runs in runs_by_variant.items():
            labels = {"corpus": corpus, "task": task, "variant": variant, "split": split}
            groups = _load_groups(variant_runs, fingerprints)
            rows += [labels | row for row in _compare_groups(baseline_groups, groups)]
    return pd.DataFrame(rows, columns=_COLUMNS)


def _load_groups(runs: _Runs, fingerprints: list[str]) -> _Groups:
    """Return the groups of each seed of `runs` that was tested on all of `fingerprints`."""
    groups: _Groups = defaultdict(dict)
    for seed, folds in runs.items():
        if folds.keys() == set(fingerprints):
            for key, group in _pool_folds([folds[fingerprint] for fingerprint in fingerprints]):
                groups[key][seed] = group
    return groups


def _pool_folds(folds: list[SerializedStatistics]) -> Iterator[tuple[_GroupKey, GroupStatistics]]:
    """Yield each group over all `folds`, with the clusters of their sentences."""
    totals = [fold.to_statistics() for fold in folds]
    parts: dict[_GroupKey, dict[int, GroupStatistics]] = defaultdict(dict)
    for fold_index, fold in enumerate(folds):
        for breakdown, groups in fold.load_breakdowns().items():
            for group in groups:
                parts[breakdown, *group.key][fold_index] = group
    for key, groups_by_fold in parts.items():
        first = next(iter(groups_by_fold.values()))
        fold_statistics: list[SentenceStatistics] = []
        for fold_index, total in enumerate(totals):
            counts = np.zeros((len(total.counts), first.statistics.counts.shape[1]))
            if fold_index in groups_by_fold:
                counts = groups_by_fold[fold_index].statistics.counts
            statistics = replace(first.statistics, counts=counts, cluster_ids=total.cluster_ids)
            fold_statistics.append(statistics)
        size = sum(group.size for group in groups_by_fold.values())
        yield key, replace(first, size=size, statistics=concatenate_statistics(fold_statistics))


def _compare_groups(baseline_groups: _Groups, groups: _Groups) -> list[Row]:
    keys = [key for key in groups if _has_same_members(baseline_groups.get(key, {}), groups[key])]
    if not keys:
        return []
    systems = [
        [group.statistics for group in side[key].values()]
        for key in keys
        for side in (baseline_groups, groups)
    ]
    samples = resample_scores(*systems)  # one call draws the resamples once
    rows: list[Row] = []
    for key, baseline, sample in zip(keys, samples[::2], samples[1::2], strict=True):
        estimate = estimate_difference(sample, baseline)
        seed_groups = list(groups[key].values())
        row: Row = dict(zip(["breakdown", "metric", "group"], key, strict=True))
        row |= {
            "unit": seed_groups[0].unit,
            "size": np.mean([group.size for group in seed_groups]),
            "baseline_score": baseline.values.mean(),
            "score": sample.values.mean(),
            "difference": estimate.value,
            "p_value": estimate.p_value,
        }
        row["low"], row["high"] = estimate.interval
        rows.append(row)
    for row, p_holm in zip(rows, adjust_holm([row["p_value"] for row in rows]), strict=True):
        row["p_holm"] = p_holm
    return rows


def _has_same_members(
    first: dict[int, GroupStatistics], second: dict[int, GroupStatistics]
) -> bool:
    """Return whether a group has one size in `first` and `second`, for each seed that both have."""
    shared_seeds = first.keys() & second.keys()
    has_equal_sizes = all(first[seed].size == second[seed].size for seed in shared_seeds)
    return bool(shared_seeds) and has_equal_sizes
