"""The tables of docs/findings.md, against SciPy on the results in docs/results/."""

import re
from functools import cache

import numpy as np
import pandas as pd
import pytest
from helpers import REPOSITORY_ROOT
from scipy import stats

from mojiscope.analysis import published
from mojiscope.corpora.language_families import load_branches

DOCS_DIRECTORY = REPOSITORY_ROOT / "docs"
PAPER_VALUES = pd.read_csv(published.INFLUENCE_PATH, sep="\t", index_col="code")
BRANCHES = load_branches({})


def read_table(header_suffix):
    """Return the rows of the table whose header ends in `header_suffix`.

    An empty first cell repeats the one above.
    """
    page = (DOCS_DIRECTORY / "findings.md").read_text().replace("−", "-")
    after_header = page.split(f"{header_suffix} |\n")[1]
    _, *lines = after_header.partition("\n\n")[0].splitlines()
    cells = [[cell.strip() or None for cell in line.split("|")[1:-1]] for line in lines]
    rows = pd.DataFrame(cells)
    rows[0] = rows[0].ffill()
    return rows.to_numpy().tolist()


@cache
def read_results(study):
    return pd.read_csv(DOCS_DIRECTORY / "results" / study / "results.tsv", sep="\t")


def average_by_language(source, task, probe):
    """Return each language's influence in `source`: a study's name in backticks, or the paper."""
    match = re.match("`(.*)`", source)
    if not match:
        return PAPER_VALUES.assign(influence=PAPER_VALUES[task])
    runs = read_results(match[1])
    languages = runs[(runs["task"] == task) & (runs["probe"] == probe)].groupby("language")
    means = languages.mean(numeric_only=True).assign(script=languages["script"].first())
    return means.assign(influence=100 * (1 - means["probed_score"] / means["score"]))


def format_correlation(x, y, *controls):
    """Correlate `x` and `y` given `controls`, with a jackknife interval over branches."""
    points = pd.concat([x, y, *controls], axis=1).to_numpy()
    branches = x.index.map(BRANCHES)

    def compute_z(rows):
        precision = np.linalg.inv(np.corrcoef(rows.T))
        return np.arctanh(-precision[0, 1] / np.sqrt(precision[0, 0] * precision[1, 1]))

    z = compute_z(points)
    omitted = np.array([compute_z(points[branches != branch]) for branch in branches.unique()])
    jackknife_variance = (len(omitted) - 1) * np.mean((omitted - z) ** 2)
    variance = max(jackknife_variance, 1 / (len(points) - 3 - len(controls)))
    low, high = np.tanh(stats.t.interval(0.95, len(omitted) - 1, z, variance**0.5))
    return f"{np.tanh(z):.2f} ({low:z.2f} to {high:z.2f})"


def read_translator_runs(split):
    runs = read_results("translation-features").drop_duplicates(["run", "split"])
    return runs[runs["split"] == split].set_index("variant")


@pytest.mark.parametrize(
    ("study", "run_count"),
    [("influence-paper", 96), ("influence-equal-size", 240), ("translation-features", 21)],
)
def test_published_study_has_all_runs(study, run_count):
    assert read_results(study)["run"].nunique() == run_count


@pytest.mark.parametrize(
    "row", read_table("| Latin script | the paper's p"), ids=lambda row: " ".join(row[:3])
)
def test_word_length_table_matches_results(row):
    source, task, probe, *actual = row
    all_points = average_by_language(source, task, probe)
    expected = []
    for points in all_points, all_points[all_points["script"] == "Latin"]:
        x = points["mean_word_length"]
        y = points["influence"]
        z_score = (np.arctanh(x.corr(y)) - np.arctanh(0.5)) * np.sqrt(len(x) - 3)
        expected += [format_correlation(x, y), f"{stats.norm.sf(z_score):.3f}"]
    assert actual == expected


@pytest.mark.parametrize("row", read_table("| unknown words, given word length"), ids=str)
def test_partial_correlation_table_matches_results(row):
    task, probe, *cells = row
    points = average_by_language("`influence-equal-size`", task, probe).query("script == 'Latin'")
    influence, length, rate = (
        points[key] for key in ("influence", "mean_word_length", "unknown_rate")
    )
    assert cells == [
        format_correlation(length, influence, rate),
        format_correlation(rate, influence, length),
    ]


@pytest.mark.parametrize("row", read_table("| theirs"), ids=lambda row: " ".join(row[:2]))
def test_agreement_table_matches_results(row):
    source, task, *actual = row
    unseen = average_by_language(source, task, "unseen")["influence"]
    swap = average_by_language(source, task, "swap")["influence"]
    paper = PAPER_VALUES.loc[unseen.index, task]
    means = [f"{unseen.mean():.1f}", f"{paper.mean():.1f}"]
    assert actual == [format_correlation(unseen, paper), format_correlation(swap, paper), *means]


@pytest.mark.parametrize("row", read_table("| the paper's perplexity"), ids=lambda row: row[0])
def test_feature_set_table_matches_results(row):
    variant, test_bleu, gain, _, general_bleu, perplexity, _ = row
    for split, cell in ("test", test_bleu), ("general", general_bleu):
        scores = read_translator_runs(split).loc[variant, "score"]
        assert cell == f"{scores.mean():.2f} ± {scores.std():.2f}"
    runs = read_translator_runs("test")
    assert perplexity == f"{runs.loc[variant, 'dev_score'].mean():.2f}"
    if variant != "characters":
        difference = runs.loc[variant, "score"].mean() - runs.loc["characters", "score"].mean()
        mean, interval = gain.removesuffix(")").split(" (")
        assert mean == f"{difference:+z.2f}"
        study_page = (DOCS_DIRECTORY / "results/translation-features/README.md").read_text()
        assert f"{mean} | {interval}" in study_page.replace("−", "-")


def test_contrast_table_matches_results():
    variants = read_translator_runs("test").index.unique()
    stroke_variants = [variant for variant in variants if "strokes" in variant]
    contrasts = [
        (["radical"], ["radical, dealt at random"]),
        (stroke_variants, ["characters", "radical"]),
    ]
    columns = [("test", "score"), ("general", "score"), ("test", "dev_score")]
    rows = read_table("| `general` | dev perplexity")
    for row, (treatments, controls) in zip(rows, contrasts, strict=True):
        for cell, (split, column) in zip(row[1:], columns, strict=True):
            runs = read_translator_runs(split)
            treatment_scores = runs.loc[treatments, column]
            control_scores = runs.loc[controls, column]
            welch_test = stats.ttest_ind(treatment_scores, control_scores, equal_var=False)
            low, high = welch_test.confidence_interval()
            difference = treatment_scores.mean() - control_scores.mean()
            assert cell == f"{difference:+z.2f} ({low:z.2f} to {high:z.2f})"
