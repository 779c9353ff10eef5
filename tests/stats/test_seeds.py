"""The estimator over seeds and sentences, in simulations and against SciPy."""

import math
from dataclasses import replace
from itertools import batched

import numpy as np
import pytest
from scipy import stats

from mojiscope.metrics.metric import Formula, SentenceStatistics, resample_scores
from mojiscope.stats.bootstrap import RESAMPLE_COUNT, UNBOUNDED, SamplingUnits, hash_clusters
from mojiscope.stats.estimate import Estimate
from mojiscope.stats.seeds import RunSample, estimate_difference, estimate_mean

INTERACTION_SD = math.sqrt(0.0345)
"""Like the other components, it is that of the mean over a test set."""
SENTENCE_COUNT = 50


class Mean(Formula):
    @staticmethod
    def compute_scores(totals):
        return totals[:, 0] / totals[:, 1]


def resample_systems(scores, clusters=None):
    """Run the bootstrap on `scores` (system_count, run_count, sentence_count)."""
    counts = np.stack([scores, np.ones_like(scores)], -1)
    cluster_ids = hash_clusters(clusters) if clusters else None
    systems = (
        [SentenceStatistics("mean", Mean, run, cluster_ids=cluster_ids) for run in system]
        for system in counts
    )
    return resample_scores(*systems)


def draw_scores(rng, trial_count, seed_count, seed_variance, variant_variance):
    """Return scores (trial_count, 2, seed_count, SENTENCE_COUNT) of two equally good systems."""
    scale = math.sqrt(SENTENCE_COUNT)
    scores = rng.normal(0, scale * INTERACTION_SD, (trial_count, 2, seed_count, SENTENCE_COUNT))
    scores += rng.normal(0, scale, (trial_count, 1, 1, SENTENCE_COUNT))
    scores += rng.normal(0, seed_variance**0.5, (trial_count, 2, seed_count, 1))
    scores += rng.normal(0, scale * variant_variance**0.5, (trial_count, 2, 1, SENTENCE_COUNT))
    return scores


def estimate_differences(scores, clusters=None):
    """Estimate each trial's difference in `scores`. Ten trials share one call of the bootstrap."""
    estimates = []
    for batch in np.split(scores, len(scores) // 10):
        samples = resample_systems(batch.reshape(-1, *scores.shape[2:]), clusters)
        estimates += map(estimate_difference, samples[1::2], samples[::2], strict=True)
    return estimates


def compute_coverage(estimates):
    return np.mean([abs(estimate.value) <= estimate.half_width for estimate in estimates])


@pytest.mark.parametrize("seed_count", [3, 5, 10])
@pytest.mark.parametrize("seed_variance", [0, 0.1])
@pytest.mark.parametrize("variant_variance", [0, 0.03])
def test_difference_interval_coverage(seed_count, seed_variance, variant_variance):
    rng = np.random.default_rng(0)
    scores = draw_scores(rng, 600, seed_count, seed_variance, variant_variance)
    estimates = estimate_differences(scores)
    coverage = compute_coverage(estimates)
    print(f"Coverage: {coverage:.1%}")
    assert 0.93 <= coverage <= 0.99
    for estimate in estimates:
        low, high = estimate.interval
        assert (estimate.p_value < 0.05) == (low > 0 or high < 0)


def test_sequential_stopping_coverage():
    def select_runs(sample, count):
        return RunSample(sample.values[:count], sample.resampled[:count], sample.units)

    estimates = []
    for batch in np.split(draw_scores(np.random.default_rng(0), 500, 14, 0.1, 0), 100):
        for pair in batched(
            resample_systems(batch.reshape(-1, 14, SENTENCE_COUNT)), 2, strict=True
        ):
            for seed_count in range(5, 15):
                estimate = estimate_difference(*(select_runs(runs, seed_count) for runs in pair))
                if estimate.half_width <= 0.38:
                    break
            estimates.append(estimate)
    print(f"Coverage: {compute_coverage(estimates):.1%}")
    assert len({estimate.seed_count for estimate in estimates}) > 5
    assert 0.92 <= compute_coverage(estimates) <= 0.97


def test_difference_interval_coverage_dependent_sentences():
    rng = np.random.default_rng(0)
    scores = draw_scores(rng, 300, 3, 0, 0)
    scores += rng.normal(0, 2, (300, 2, 1, 10)).repeat(5, -1)
    documents = [f"document {index // 5}" for index in range(SENTENCE_COUNT)]
    assert 0.93 <= compute_coverage(estimate_differences(scores, documents)) <= 0.99
    assert compute_coverage(estimate_differences(scores)) < 0.8


def test_difference_without_sentence_variance_matches_welch():
    values = np.array([1.0, 2.5, 2.0, 4.0]), np.array([0.1, 0.4, 0.3])
    units = SamplingUnits(100, 100)
    samples = [RunSample(run, np.tile(run[:, None], RESAMPLE_COUNT), units) for run in values]
    actual = estimate_difference(*samples)
    expected = stats.ttest_ind(*values, equal_var=False)
    assert actual.p_value == pytest.approx(expected.pvalue)
    assert actual.interval == pytest.approx(tuple(expected.confidence_interval()))


def test_difference_single_runs_matches_paired_t_test():
    scores = draw_scores(np.random.default_rng(0), 1, 1, 0, 0.03)[0]
    actual = estimate_difference(*resample_systems(scores))
    expected = stats.ttest_rel(*scores[:, 0]).confidence_interval()
    assert actual.half_width == pytest.approx((expected.high - expected.low) / 2, rel=0.05)
    assert not actual.covers_seeds
    assert actual.get_verdict(0.001, equivalence_margin=100) == "inconclusive"
    assert replace(actual, is_fixed=True).get_verdict(0.001, equivalence_margin=100) == "equivalent"


def test_difference_identical_systems_matches_clopper_pearson():
    estimate = estimate_difference(*resample_systems(np.full((2, 3, 200), 100.0)))
    expected = 100 * stats.binomtest(0, 200).proportion_ci().high
    assert estimate.interval == pytest.approx((-expected, expected))
    assert estimate.get_verdict(estimate.p_value, equivalence_margin=1) == "inconclusive"
    assert estimate.get_verdict(estimate.p_value, equivalence_margin=2) == "equivalent"
    assert estimate.count_required_seeds(1) is None


@pytest.mark.parametrize("sentence_count", [2, 5, 6])
def test_difference_constant_over_sentences_agrees_with_sign_test(sentence_count):
    scores = np.zeros((2, 1, sentence_count))
    scores[0] = 100
    actual = estimate_difference(*resample_systems(scores))
    expected = stats.binomtest(0, sentence_count)
    assert (actual.p_value < 0.05) == (expected.pvalue < 0.05)


def test_estimate_one_sentence_is_unbounded():
    estimate = estimate_mean(*resample_systems(np.array([[[1.0], [2.0]]])))
    assert (estimate.interval, estimate.p_value) == (UNBOUNDED, 1)
    assert estimate.count_required_seeds(1) is None


@pytest.mark.parametrize(
    ("value", "adjusted_p_value", "margin", "expected"),
    [
        (0.3, 0.8, 1.95, "equivalent"),  # the 90% interval ends at 1.945
        (0.3, 0.8, 1.94, "inconclusive"),
        (-0.3, 0.8, 1.94, "inconclusive"),
        (2.2, 0.028, None, "positive"),
        (2.2, 0.056, None, "inconclusive"),
        (-3, 0.003, 1, "negative"),
        (3, 0.003, 5, "equivalent"),
    ],
)
def test_get_verdict(value, adjusted_p_value, margin, expected):
    assert Estimate(value, 1, math.inf).get_verdict(adjusted_p_value, margin) == expected


def test_required_seeds_give_requested_half_width():
    scores = draw_scores(np.random.default_rng(0), 40, 40, 0.1, 0.005)
    pilots = estimate_differences(scores[:, :, :10])
    seed_count = int(np.median([pilot.count_required_seeds(0.3) or 1000 for pilot in pilots]))
    half_widths = [entry.half_width for entry in estimate_differences(scores[:, :, :seed_count])]
    assert seed_count > 12
    assert np.median(half_widths) == pytest.approx(0.3, rel=0.08)
    # The variant × sentence term alone gives a half-width of 1.96 √(2 × 0.005).
    assert np.median([pilot.min_half_width for pilot in pilots]) == pytest.approx(0.196, rel=0.15)
    assert all(pilot.count_required_seeds(0.9 * pilot.min_half_width) is None for pilot in pilots)


@pytest.mark.parametrize(
    ("clusters", "expected_count"),
    [
        ([*"aabbccddee"], 5),
        ([*"aabbccdd", None, None], 6),
        ([*"aaaaabbbbb"], 10),  # too few clusters
        ([*"aaaaaabcde"], 10),  # one cluster dominates
        ([None] * 10, 10),
    ],
)
def test_sampling_units_from_clusters(clusters, expected_count):
    assert SamplingUnits.from_clusters(10, hash_clusters(clusters)).count == expected_count
