"""Correlations, against SciPy, statsmodels, the paper and simulations."""

import math

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import stats

import mojiscope
from mojiscope.analysis.trends import compute_trend
from mojiscope.io.tables import write_tsv
from mojiscope.stats.correlation import adjust_correlations, compute_correlation
from mojiscope.stats.estimate import adjust_holm


@pytest.mark.parametrize(
    ("column", "overall_pearson", "latin_pearson", "p_value", "p_without_finnish"),
    [
        ("pos_influence_pct", 0.4980, 0.7004, 0.0488, 0.143),
        ("dep_influence_pct", 0.2646, 0.6755, 0.0792, 0.023),
    ],
)
def test_correlate_matches_paper(
    cli, data, column, overall_pearson, latin_pearson, p_value, p_without_finnish
):
    path = data.parent / "reference/influence-48.tsv"
    command = "correlate", path, "--x", "mean_word_length", "--y", column, "--rho", "0.5"
    overall = cli(*command, "--json").json
    assert overall["n"] == 48
    assert round(overall["pearson"], 4) == overall_pearson
    assert round(overall["by_script"]["Latin"]["pearson"], 4) == latin_pearson
    latin = cli(*command, "--where", "script=Latin", "--json").json
    assert latin["n"] == 30
    assert round(latin["pearson"], 4) == latin_pearson
    assert round(latin["p_value"], 4) == p_value
    assert latin["depends_on_languages"][0] == "Finnish"
    assert round(latin["without_language"]["Finnish"]["p_value"], 3) == p_without_finnish
    assert "leaving out Finnish reverses it" in cli(*command, "--where", "script=Latin").out


def test_correlation_matches_scipy_and_statsmodels():
    control, x, y = np.random.default_rng(0).normal(size=(3, 25)).cumsum(0).round(1)
    actual = compute_correlation(x, y, 0)
    expected = stats.pearsonr(x, y)
    assert actual.pearson == pytest.approx(expected.statistic)
    assert actual.interval == pytest.approx(tuple(expected.confidence_interval()))
    assert actual.spearman == pytest.approx(stats.spearmanr(x, y).statistic)
    fit = sm.OLS(y, sm.add_constant(np.column_stack([x, control]))).fit()
    expected_partial = fit.tvalues[1] / np.sqrt(fit.tvalues[1] ** 2 + fit.df_resid)
    assert compute_correlation(x, y, 0, [control]).pearson == pytest.approx(expected_partial)
    assert compute_correlation(x, np.full(25, 0.1), 0) is None


def test_adjust_holm_matches_statsmodels():
    p_values = [0.01, 0.04, 0.7, 0.03, 0.6]
    expected = sm.stats.multipletests(p_values, method="holm")[1]
    assert adjust_holm(p_values) == pytest.approx(expected)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("point_count", [4, 5, 6, 10])
def test_spearman_interval_perfect_ranks(point_count, sign):
    x = np.arange(float(point_count))
    interval = compute_correlation(x, sign * x**2, 0.5).spearman_interval
    low, high = (sign * bound for bound in interval[::sign])
    exact_p_value = 1 / math.factorial(point_count)
    assert (low > 0) == (exact_p_value < 0.025)
    assert low < 0.99
    assert high == pytest.approx(1)


def test_detectable_correlation_has_nominal_power():
    rng = np.random.default_rng(0)
    rho = compute_correlation(*rng.normal(size=(2, 30)), 0.5).detectable
    samples = rng.multivariate_normal([0, 0], [[1, rho], [rho, 1]], (1000, 30))
    verdicts = [compute_correlation(*sample.T, 0.5).verdict for sample in samples]
    assert verdicts.count("supported") / len(verdicts) == pytest.approx(0.8, abs=0.05)


@pytest.mark.parametrize(
    "branch_sizes",
    [[10, 7, 5, 2, 2] + [1] * 14, [7, 6, 5, 2] + [1] * 8, [5] * 8],
    ids=["40 languages", "28 languages", "balanced"],
)
def test_clustered_test_false_rejection_rate(branch_sizes):
    rng = np.random.default_rng(0)
    branches = np.repeat(range(len(branch_sizes)), branch_sizes)
    intraclass = np.array([[0.85], [0.73]])
    samples = intraclass**0.5 * rng.normal(size=(800, 2, len(branch_sizes)))[..., branches]
    samples += (1 - intraclass) ** 0.5 * rng.normal(size=samples.shape)
    tests = [compute_correlation(x, y, 0, clusters=branches) for x, y in samples]
    rejection_rate = np.mean([test.verdict != "inconclusive" for test in tests])
    paper_rejection_rate = np.mean([test.p_value < 0.05 for test in tests])
    print(f"False rejections: {rejection_rate:.1%}; by the paper's test {paper_rejection_rate:.1%}")
    assert 0.02 <= rejection_rate <= 0.07 < paper_rejection_rate
    for test in tests:
        low, high = test.clustered_interval
        assert (test.verdict == "supported", test.verdict == "refuted") == (low > 0, high < 0)


def test_branch_statistics_match_statsmodels():
    rng = np.random.default_rng(0)
    branches = np.repeat(range(6), [6, 5, 4, 3, 1, 1])
    values = 3 * rng.normal(size=(6, 3))[branches] + rng.normal(size=(20, 3))
    points = pd.DataFrame(values, columns=["x", "y", "control"]).assign(script="", branch=branches)
    names = {index: f"branch {branch}" for index, branch in enumerate(branches)}
    trend = compute_trend(points, "x", "y", 0, ["control"], names)

    fit = smf.ols("y ~ x + control + C(branch)", points).fit()
    assert trend.within_branches.interval == pytest.approx(tuple(fit.conf_int().loc["x"]))
    assert (trend.within_branches.n, trend.within_branches.group_count) == (18, 4)

    def compute_z(rows):
        precision = np.linalg.inv(rows[["x", "y", "control"]].corr())
        return np.arctanh(-precision[0, 1] / np.sqrt(precision[0, 0] * precision[1, 1]))

    means = points.drop(columns="script").groupby("branch").mean()
    assert trend.branch_means.pearson == pytest.approx(np.tanh(compute_z(means)))
    omitted = np.array([compute_z(points[branches != branch]) for branch in range(6)])
    standard_error = np.sqrt(5 / 6 * np.sum((omitted - compute_z(points)) ** 2))
    expected_p_value = 2 * stats.t.sf(abs(compute_z(points)) / standard_error, 5)
    assert trend.overall.clustered_p_value == pytest.approx(expected_p_value)


def test_verdict_uses_holm_p_value():
    x = np.arange(10.0)
    correlation = compute_correlation(x, x + 2.7 * (-1) ** x, 0)
    assert 0.025 < correlation.clustered_p_value < 0.05
    assert correlation.verdict == "supported"
    assert adjust_correlations([correlation] * 2)[0].verdict == "inconclusive"


def test_correlate_averages_by_language(tmp_path):
    rows = [["a", "a1", "tagger", 1, y] for y in (0, 1, 2)]
    rows.append(["a", "a2", "tagger", 3, 5])
    for name, x, y in [("b", 4, 1), ("c", 5, 9), ("d", 7, 8), ("e", 9, 9)]:
        rows.append([name, name, "tagger", x, y])
    rows.append(["b", "b", "parser", 4, 0])
    table_path = tmp_path / "table.tsv"
    write_tsv(table_path, ["language", "corpus", "task", "x", "y"], rows)
    families_path = tmp_path / "families.csv"
    families_path.write_text("code,branch\ne,Outer\n")

    actual = mojiscope.correlate(
        table_path, "x", "y", where={"task": "tagger"}, families=families_path
    )
    expected = stats.pearsonr([2, 4, 5, 7, 9], [3, 1, 9, 8, 9])
    assert (actual.n, actual.verdict) == (5, "inconclusive")
    assert actual.pearson == pytest.approx(expected.statistic)
    assert actual.trend.without_branch == {"Outer": actual.trend.without_language["e"]}
    with pytest.raises(mojiscope.UserError, match="`where=task=parser`"):
        mojiscope.correlate(table_path, "x", "y")
