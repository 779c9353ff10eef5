"""Verdicts, required seeds and predictors, on synthetic records whose scores are known."""

import numpy as np
import pytest
from scipy import stats
from study_records import Run, write_study

import mojiscope
from mojiscope.analysis.results import StudyResults
from mojiscope.analysis.study_analysis import StudyAnalysis
from mojiscope.studies.directory import StudyDirectory


def analyze(path, runs, **spec):
    directory = StudyDirectory(write_study(path, runs, **spec))
    return StudyAnalysis(StudyResults(directory, directory.require_manifest()))


def make_runs(**correct_by_variant):
    return [
        Run("toy", variant=variant, seed=seed, correct=correct, probed=1)
        for variant, seeds in correct_by_variant.items()
        for seed, correct in enumerate(seeds, 1)
    ]


def test_comparison_verdicts(tmp_path):
    runs = make_runs(
        default=[5, 5.1, 4.9],
        equal=[5.1, 5, 4.9],
        better=[8, 8.1, 7.9],
        worse=[2, 2.1, 1.9],
        marginal=[5.25, 5.35, 5.15],
        single=[9],
    )
    analysis = analyze(tmp_path, runs, equivalence_margin=2)
    _, *comparisons = analysis.comparisons
    expected = ["equivalent", "better", "worse", "inconclusive", "inconclusive"]
    assert [comparison.verdict for comparison in comparisons] == expected
    marginal = comparisons[3]
    assert marginal.p_value < 0.05 < marginal.p_holm


def test_influence_interval_matches_t_test(tmp_path):
    probed = [4, 3.8, 4.4, 4.1]
    runs = [Run("toy", seed=seed, probed=count) for seed, count in enumerate(probed, 1)]
    (row,) = analyze(tmp_path, runs).summary.itertuples()
    expected = stats.ttest_1samp(100 * (1 - np.array(probed) / 8), 0)
    assert (row.low, row.high) == pytest.approx(tuple(expected.confidence_interval()))
    assert (row.p_value, row.verdict) == (pytest.approx(expected.pvalue), "positive")


def test_estimate_seeds_statuses(cli, tmp_path):
    runs = make_runs(
        default=[5, 5.1, 4.9], noisy=[6, 6.1, 5.9], uneven=[[0, 10] * 10] * 3, single=[7]
    )
    write_study(tmp_path, runs)
    noisy, uneven, single = cli("seeds", tmp_path, "--half-width", "1", "--json").json
    # Both variants have an SD of 1 point, and no variance over sentences.
    expected = next(n for n in range(2, 99) if stats.t.ppf(0.975, 2 * n - 2) * (2 / n) ** 0.5 <= 1)
    assert (noisy["status"], noisy["required_seeds"]) == ("needs seeds", expected)
    assert noisy["additional_cpu_seconds"] == (expected - 3) * 4  # four variants, 1 s a run
    assert (uneven["status"], uneven["required_seeds"]) == ("needs test data", None)
    assert single["status"] == "unknown"
    assert mojiscope.estimate_seeds(tmp_path, 5)[0].status == "reached"
    cli("seeds", tmp_path, "--half-width", "0").assert_user_error("--half-width")


@pytest.mark.parametrize(("spec", "rho"), [({}, 0), ({"rho": 0.3}, 0.3)])
def test_predictor_tests_null_hypothesis(tmp_path, spec, rho):
    lengths = [3, 4, 5, 6, 7, 8]
    probed = [7, 5, 6, 3, 4, 1]
    rows = zip(["hu", "vi", "ta", "lv", "he", "ga"], lengths, probed, strict=True)
    runs = [Run(code, length=length, probed=count) for code, length, count in rows]
    (test,) = analyze(tmp_path, runs, **spec).predictor_tests
    z = np.arctanh(-stats.pearsonr(lengths, probed).statistic)
    expected_p_value = 2 * stats.norm.sf((z - np.arctanh(rho)) * 3**0.5)
    assert test.trend.overall.p_holm == pytest.approx(expected_p_value)
    assert test.paper_p_value == pytest.approx(stats.norm.sf((z - np.arctanh(0.5)) * 3**0.5))
