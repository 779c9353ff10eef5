"""The coverage of confidence intervals, in simulations with a known true value."""

import numpy as np
import pytest

from mojiscope.metrics.metric import SentenceStatistics
from mojiscope.metrics.registry import METRICS
from mojiscope.probing.influence import ProbeResult, resample_influence
from mojiscope.stats.seeds import estimate_mean

TRIAL_COUNT = 600


def build_accuracy_statistics(correct_counts, lengths):
    counts = np.stack([correct_counts, lengths], 1).astype(float)
    return SentenceStatistics("UPOS", METRICS.resolve("accuracy"), counts)


def simulate_runs(rng, retention_rates, sentence_count=120):
    """Return the baseline and the probed statistics of one run for each of `retention_rates`.

    A word is correct with probability 0.9, and stays correct under the probe at its run's rate.
    """
    lengths = rng.integers(3, 30, sentence_count)
    accuracies = rng.beta(9, 1, sentence_count)
    rate_offsets = rng.uniform(-0.2, 0.2, sentence_count)
    baseline_counts = [rng.binomial(lengths, accuracies) for _ in retention_rates]
    probed_counts = [
        rng.binomial(counts, rate + rate_offsets)
        for counts, rate in zip(baseline_counts, retention_rates, strict=True)
    ]
    baselines = [build_accuracy_statistics(counts, lengths) for counts in baseline_counts]
    probed = [build_accuracy_statistics(counts, lengths) for counts in probed_counts]
    return baselines, probed


def test_model_interval_covers_true_influence():
    rng = np.random.default_rng(0)
    is_covered = []
    for _ in range(TRIAL_COUNT):
        (baseline,), (probed,) = simulate_runs(rng, [0.6])
        low, high = ProbeResult.from_statistics(baseline, probed, {}).interval
        is_covered.append(low < 40 < high)
    coverage = np.mean(is_covered)
    print(f"Coverage of one model's interval: {coverage:.1%}")
    assert coverage == pytest.approx(0.95, abs=0.025)


@pytest.mark.parametrize(("seed_count", "seed_sd"), [(3, 0.05), (5, 0.02)])
def test_seed_interval_covers_true_influence(seed_count, seed_sd):
    rng = np.random.default_rng(0)
    is_covered = []
    for _ in range(TRIAL_COUNT):
        retention_rates = rng.normal(0.55, seed_sd, seed_count).clip(0.2, 0.8)
        baselines, probed = simulate_runs(rng, retention_rates)
        low, high = estimate_mean(resample_influence(baselines, probed)).interval
        is_covered.append(low < 45 < high)
    coverage = np.mean(is_covered)
    print(f"Coverage of a study's interval with {seed_count} seeds: {coverage:.1%}")
    assert 0.93 <= coverage <= 0.985
