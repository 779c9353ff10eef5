"""Influence within each group of a breakdown."""

from dataclasses import replace

from mojiscope.metrics.breakdown import align_groups
from mojiscope.metrics.metric import GroupStatistics, SentenceStatistics
from mojiscope.probing.influence import GroupResult, compute_influence


def compare_breakdowns(
    baseline: SentenceStatistics, probed: SentenceStatistics
) -> dict[str, list[GroupResult]]:
    """Return the influence in each group of the breakdowns that `baseline` and `probed` have."""
    return {
        name: _compare_groups(groups, probed.breakdowns[name])
        for name, groups in baseline.breakdowns.items()
        if name in probed.breakdowns
    }


def _compare_groups(
    baseline_groups: list[GroupStatistics], probed_groups: list[GroupStatistics]
) -> list[GroupResult]:
    results = []
    totals = _sum_groups(baseline_groups)
    for baseline, probed in align_groups([baseline_groups, probed_groups]):
        metric = baseline.statistics.metric
        total = totals[metric]
        change = probed.statistics.counts - baseline.statistics.counts
        partly_probed = replace(total, counts=total.counts + change)
        result = GroupResult(
            name=baseline.name,
            metric=metric,
            size=baseline.size,
            unit=baseline.unit,
            words=baseline.size if baseline.unit == "words" else None,
            score=baseline.statistics.score,
            probed_score=probed.statistics.score,
            influence=_compare_scores(baseline.statistics, probed.statistics),
            contribution=_compare_scores(total, partly_probed),
        )
        results.append(result)
    return results


def _compare_scores(baseline: SentenceStatistics, probed: SentenceStatistics) -> float:
    return float(compute_influence(baseline.signed_score, probed.signed_score))


def _sum_groups(groups: list[GroupStatistics]) -> dict[str, SentenceStatistics]:
    """Return the statistics of all `groups` together, by metric."""
    totals: dict[str, SentenceStatistics] = {}
    for group in groups:
        statistics = group.statistics
        if total := totals.get(statistics.metric):
            statistics = replace(total, counts=total.counts + statistics.counts)
        totals[statistics.metric] = statistics
    return totals
