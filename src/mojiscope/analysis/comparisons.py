"""Comparison of each variant with the baseline, over seeds and test sentences."""

import json
from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from mojiscope.analysis.results import StudyResults, identify_metric
from mojiscope.metrics.metric import SentenceStatistics, concatenate_statistics, resample_scores
from mojiscope.stats.bootstrap import Interval
from mojiscope.stats.estimate import adjust_holm
from mojiscope.stats.seeds import SeedEstimate, estimate_difference
from mojiscope.studies.manifest import GridCell

_MAX_SENTENCE_COUNT = 8

type ComparisonVerdict = Literal["better", "worse", "equivalent", "inconclusive"]
type _CellsByVariant = dict[str, list[GridCell]]


@dataclass(frozen=True)
class Comparison:
    """One variant on one test set. For the baseline itself, the optional fields are None."""

    cell: GridCell
    """The variant's first cell."""
    split: str
    metric: str
    signature: str
    scores: list[float]
    """The score of each seed."""
    higher_is_better: bool = True
    baseline_cell: GridCell | None = None
    estimate: SeedEstimate | None = None
    """The variant's mean score minus the baseline's."""
    p_holm: float | None = None
    """`p_value`, adjusted over the variants on this test set."""
    equivalence_margin: float | None = None

    @property
    def difference(self) -> float | None:
        return self.estimate.value if self.estimate else None

    @property
    def interval(self) -> Interval | None:
        """The 95% interval of `difference`, which excludes 0 exactly when `p_value` < 0.05."""
        return self.estimate.interval if self.estimate else None

    @property
    def p_value(self) -> float | None:
        return self.estimate.p_value if self.estimate else None

    @property
    def verdict(self) -> ComparisonVerdict | None:
        """The verdict by `p_holm` and `equivalence_margin`. One seed decides nothing."""
        if self.estimate is None or self.p_holm is None:
            return None
        match self.estimate.get_verdict(self.p_holm, self.equivalence_margin):
            case "positive":
                return "better" if self.higher_is_better else "worse"
            case "negative":
                return "worse" if self.higher_is_better else "better"
            case verdict:
                return verdict


class SentenceDifference(NamedTuple):
    """The outputs of the baseline and of a variant for one test sentence."""

    source: str
    reference: str
    baseline_output: str
    variant_output: str
    score_difference: float


def compare_variants(results: StudyResults) -> list[Comparison]:
    """Compare the variants in `results` with the baseline, on each corpus, task and split."""
    comparisons = []
    for (_, _, split), cells_by_variant in _group_cells(results).items():
        comparisons += _compare_on_test_set(results, cells_by_variant, split)
    return comparisons


def find_incomparable_variants(results: StudyResults, comparisons: list[Comparison]) -> list[str]:
    """Return the finished variants that have a finished baseline but are not in `comparisons`."""
    compared_groups = {comparison.cell.group for comparison in comparisons}
    baseline = results.manifest.baseline
    variants = []
    for (_, _, split), cells_by_variant in _group_cells(results).items():
        for variant, cells in cells_by_variant.items():
            if variant == baseline or cells[0].group in compared_groups:
                continue
            pair = cells_by_variant.get(baseline, []), cells
            if all(_load_seed_statistics(results, side, split) for side in pair):
                variants.append(variant)
    return list(dict.fromkeys(variants))


def find_most_different_sentences(
    results: StudyResults, comparison: Comparison
) -> list[SentenceDifference]:
    """Return the sentences on which the first seeds of `comparison` differ most in score.

    The list is empty if `results` lacks the outputs, which are saved with the models.
    """
    if comparison.baseline_cell is None:
        return []
    test_fingerprint = comparison.cell.tests[comparison.split]
    outputs = []
    sentence_scores = []
    for cell in comparison.baseline_cell, comparison.cell:
        path = results.directory.get_predictions_path(cell.run, test_fingerprint)
        statistics = results.load_statistics(cell.run, test_fingerprint)
        if statistics is None or not path.is_file():
            return []
        outputs.append(json.loads(path.read_bytes()))
        sentence_scores.append(statistics.formula.compute_scores(statistics.counts))

    baseline_outputs, variant_outputs = outputs
    differences = sentence_scores[1] - sentence_scores[0]
    sentences = []
    for index in np.argsort(-np.abs(differences), kind="stable")[:_MAX_SENTENCE_COUNT]:
        source, reference, baseline_output = baseline_outputs[index]
        *_, variant_output = variant_outputs[index]
        if difference := float(differences[index]):
            sentences.append(
                SentenceDifference(source, reference, baseline_output, variant_output, difference)
            )
    return sentences


def _group_cells(results: StudyResults) -> dict[tuple[str, str, str], _CellsByVariant]:
    """Group the cells of `results` by (corpus, task, split), then by variant."""
    groups: dict[tuple[str, str, str], _CellsByVariant] = defaultdict(dict)
    for cell in results.manifest.cells:
        for split in cell.tests:
            groups[cell.corpus, cell.task, split].setdefault(cell.variant, []).append(cell)
    return groups


def _compare_on_test_set(
    results: StudyResults, cells_by_variant: _CellsByVariant, split: str
) -> list[Comparison]:
    """Return the baseline, then each variant that has its metric and its test data on `split`.

    The list is empty if the baseline has not finished, or if there is no such variant.
    """
    baseline_cells = cells_by_variant.get(results.manifest.baseline, [])
    baseline_seeds = _load_seed_statistics(results, baseline_cells, split)
    if not baseline_seeds:
        return []
    signature = identify_metric(baseline_seeds[0])
    baseline_seeds = _filter_by_metric(baseline_seeds, signature)
    baseline_scores = [seed.score for seed in baseline_seeds]
    baseline = Comparison(
        baseline_cells[0],
        split,
        baseline_seeds[0].metric,
        signature,
        baseline_scores,
        higher_is_better=baseline_seeds[0].formula.higher_is_better,
    )

    variants = []
    for variant, cells in cells_by_variant.items():
        if variant == baseline.cell.variant or cells[0].tests[split] != baseline.cell.tests[split]:
            continue
        if seeds := _filter_by_metric(_load_seed_statistics(results, cells, split), signature):
            variants.append((cells[0], seeds))
    if not variants:
        return []

    baseline_sample, *samples = resample_scores(baseline_seeds, *(seeds for _, seeds in variants))
    estimates = [estimate_difference(sample, baseline_sample) for sample in samples]
    holm_p_values = adjust_holm([estimate.p_value for estimate in estimates])
    equivalence_margin = results.manifest.get_analysis_options().equivalence_margin
    has_fixed_baseline = results.is_fixed_model(baseline.cell.run)
    comparisons = [
        replace(
            baseline,
            cell=cell,
            scores=[seed.score for seed in seeds],
            baseline_cell=baseline.cell,
            estimate=replace(
                estimate, is_fixed=has_fixed_baseline and results.is_fixed_model(cell.run)
            ),
            p_holm=p_holm,
            equivalence_margin=equivalence_margin,
        )
        for (cell, seeds), estimate, p_holm in zip(variants, estimates, holm_p_values, strict=True)
    ]
    return [baseline, *comparisons]


def _filter_by_metric(seeds: list[SentenceStatistics], signature: str) -> list[SentenceStatistics]:
    return [seed for seed in seeds if identify_metric(seed) == signature]


def _load_seed_statistics(
    results: StudyResults, cells: list[GridCell], split: str
) -> list[SentenceStatistics]:
    """Return the statistics on `split` for each seed of `cells`, with its folds concatenated.

    A seed is skipped unless all of its folds have finished and have the same metric.
    """
    folds_by_seed: dict[int, list[SentenceStatistics | None]] = defaultdict(list)
    for cell in cells:
        folds_by_seed[cell.seed].append(results.load_statistics(cell.run, cell.tests[split]))
    seeds = []
    for folds in folds_by_seed.values():
        finished_folds = list(filter(None, folds))
        signatures = set(map(identify_metric, finished_folds))
        if len(finished_folds) == len(folds) and len(signatures) == 1:
            seeds.append(concatenate_statistics(finished_folds))
    return seeds
