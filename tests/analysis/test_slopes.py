"""Slopes over variants on a scale, on records whose slopes are known."""

import json

import numpy as np
import pytest
from scipy import stats
from study_records import Run, write_study

from mojiscope.analysis.results import StudyResults
from mojiscope.analysis.study_analysis import StudyAnalysis
from mojiscope.stats import slopes
from mojiscope.stats.bootstrap import SamplingUnits
from mojiscope.stats.seeds import RunSample
from mojiscope.studies.directory import StudyDirectory

DROPOUTS = [0.1, 0.2, 0.4]
"""Each is one doubling from the next."""


def estimate_study_slopes(path, runs, **options):
    write_study(path, runs)
    manifest = json.loads((path / "study.json").read_text())
    manifest["spec"] |= options
    (path / "study.json").write_text(json.dumps(manifest))
    directory = StudyDirectory(path)
    analysis = StudyAnalysis(StudyResults(directory, directory.require_manifest()))
    return {slope.measure: slope for slope in analysis.slopes}


def make_series(corpus, probed_counts, seed=1):
    return [
        Run(corpus, variant=str(dropout), dropout=dropout, seed=seed, correct=10, probed=probed)
        for dropout, probed in zip(DROPOUTS, probed_counts, strict=True)
    ]


def test_slope_over_languages_matches_t_test(tmp_path):
    counts = {"hu": [9, 8, 7], "vi": [5, 3, 1], "ta": [3, 2, 2], "eu": [8, 7, 5], "ko": [6, 6, 4]}
    runs = [*make_series(corpus, probed) for corpus, probed in counts.items()]
    actual = estimate_study_slopes(tmp_path, runs, equivalence_margin=1)
    expected = stats.ttest_1samp([5 * (probed[0] - probed[2]) for probed in counts.values()], 0)
    slope = actual["unseen of chars"]
    assert (slope.covers, slope.verdict) == ("languages", "positive")
    assert slope.scale.unit == "doubling of dropout"
    assert slope.interval == pytest.approx(tuple(expected.confidence_interval()))
    assert slope.p_value == pytest.approx(expected.pvalue)


@pytest.mark.parametrize(("margin", "expected"), [(1, "inconclusive"), (10, "equivalent")])
def test_slope_of_perfect_scores_is_bounded_by_sentence_count(tmp_path, margin, expected):
    runs = [*make_series(corpus, [9, 8, 7]) for corpus in ("hu", "vi", "ta", "eu", "ko")]
    slope = estimate_study_slopes(tmp_path, runs, equivalence_margin=margin)["UPOS"]
    assert (slope.value, slope.verdict) == (0, expected)


def test_slope_related_languages_count_once(tmp_path):
    runs = [*make_series(corpus, [9, 8, 7]) for corpus in ("es", "pt", "fr", "it", "ro")]
    slope = estimate_study_slopes(tmp_path, runs)["unseen of chars"]
    assert (slope.covers, slope.verdict) == ("sentences", "inconclusive")


def test_slope_is_paired_by_seed(tmp_path):
    runs = [*make_series("hu", [level, level - 1, level - 2], level) for level in (3, 6, 9)]
    runs.append(Run("hu", variant="0.1", dropout=0.1, seed=10, correct=10, probed=0))
    slope = estimate_study_slopes(tmp_path, runs)["unseen of chars"]
    assert slope.interval == pytest.approx((10, 10))
    assert [point.y for point in slope.corpora[0].points] == pytest.approx([40, 50, 60])


def test_slope_needs_variants_that_differ_in_one_number(tmp_path):
    runs = [Run("hu", variant="a", dropout=0.1), Run("hu", variant="b", dropout=0.2, pair="x-y")]
    assert not estimate_study_slopes(tmp_path, runs)


def sample_corpus_slope(rng, positions):
    """Simulate three seeds on 40 sentences, with random effects of each and a true slope of 1."""
    sentence_slopes = 1 + rng.normal(size=40)
    seed_levels = 10 * rng.normal(size=(3, 1))
    frequencies = rng.multinomial(40, np.full(40, 1 / 40), 100).T / 40
    samples = []
    for position in positions:
        run_levels = seed_levels + 0.3 * rng.normal(size=(3, 1))
        scores = run_levels + position * sentence_slopes + rng.normal(size=(3, 40))
        samples.append(RunSample(scores.mean(1), scores @ frequencies, SamplingUnits(40, 40)))
    return slopes.estimate_paired_slope(positions, samples)


def test_slope_interval_coverage():
    rng = np.random.default_rng(0)
    positions = np.array([-1.0, 0, 1, 2])
    hits = []
    for _ in range(400):
        estimates = [sample_corpus_slope(rng, positions) for _ in range(2)]
        low, high = slopes.pool_fixed_effects(estimates, np.array([1.0, 2.0])).interval
        hits.append(low <= 1 <= high)
    assert 0.93 <= np.mean(hits) <= 0.99
