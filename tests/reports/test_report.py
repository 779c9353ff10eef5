"""The answer, the claims and the summary of each kind of study, on records with known scores."""

import re
import shutil

import pytest
from helpers import FORMAT_1_DIRECTORY
from scipy import stats
from study_records import Run, make_seeds

import mojiscope
from mojiscope.metrics.accuracy import TagAccuracy

CODES = ["vi", "en", "he", "lv", "hu", "ta"]
MEAN_COUNTS = [7.6, 7.3, 6.7, 6.5, 5.9, 5.6]


def make_languages(task="tagger", count=6):
    """Return runs in which `mean` follows word length, and `unseen` does not."""
    runs = []
    for index, code in enumerate(CODES[:count]):
        probes = {"swap": 3, "mean": MEAN_COUNTS[index]}
        run = Run(code, task=task, length=3 + index, probed=4 + index % 2, other_probes=probes)
        runs += make_seeds(run)
    return runs


def list_claims(study):
    return {text: cells for text, *cells in study.get_tables()[0].rows}


def get_lead_name(study):
    return study._report.sections[0].name


def test_trend_leads_with_mean(report_runs):
    study = report_runs(*make_languages())
    expected = stats.pearsonr(range(6), [-count for count in MEAN_COUNTS])
    low, high = expected.confidence_interval()
    assert study.answer.startswith(
        "The tagger relies more on characters in languages with longer words "
        f"(6 languages, r = {expected.statistic:.2f}, 95% interval {low:.2f} to {high:.2f})."
    )
    assert "between 5.0% (Vietnamese) and 30.0% (Tamil)" in study.answer
    assert [(text.split(":")[0], cells[-1]) for text, cells in list_claims(study).items()] == [
        ("mean", "supported"),
        ("unseen", "inconclusive"),
    ]


def test_report_selection(cli, report_runs, read_table, tmp_path):
    report_runs(*make_languages(), *make_languages("parser"))
    result = cli("report", tmp_path, "--task", "parser", "--probe", "unseen", "--json").json
    assert result["answer"].startswith("These 6 languages do not show whether the parser relies")
    assert list(read_table("influence")[0]) == ["language", "word length", "unseen"]
    assert {row["probe"] for row in read_table("measures")} == {"mean", "unseen", "swap"}
    assert not (tmp_path / "figures/tasks.pdf").exists()
    cli("report", tmp_path, "--task", "ner").assert_user_error("Choose tagger, parser")
    cli("report", tmp_path, "--probe", "men").assert_user_error("'men'", "mean")
    cli("report", tmp_path, "--width", "wide").assert_user_error("column, page")


@pytest.mark.parametrize(
    ("probed", "spec", "expected"),
    [
        (4, {}, "the tagger relies on characters. Its part-of-speech accuracy (UPOS) falls by 50"),
        (9, {}, "does better without characters. Its part-of-speech accuracy (UPOS) rises by 12"),
        (8, {}, "this study does not show whether the tagger relies on characters"),
        (8, {"equivalence_margin": 1}, "the tagger hardly relies on characters"),
    ],
)
def test_one_language_answer(report_runs, probed, spec, expected):
    study = report_runs(*make_seeds(Run("fi", probed=probed)), **spec)
    assert study.answer.startswith("In Finnish, ")
    assert expected in study.answer


def test_unchanged_predictions_do_not_show_equivalence(report_runs):
    runs = [Run("fi", seed=seed, correct=8, probed=8) for seed in (1, 2)]
    (row,) = report_runs(*runs, equivalence_margin=1).summary.itertuples()
    expected = 100 * stats.binomtest(0, 20).proportion_ci().high / 0.8
    assert (row.verdict, row.high) == ("inconclusive", pytest.approx(expected))


def test_influence_lower_is_better(report_runs, monkeypatch):
    monkeypatch.setattr(TagAccuracy, "higher_is_better", False)
    study = report_runs(*make_seeds(Run("fi", correct=2, probed=5, signature="errors")))
    assert "the tagger relies on characters. Its errors rises by 150" in study.answer
    assert study.summary["high"][0] > 150
    assert study.to_frame()["influence"][0] == pytest.approx(150)


def test_languages_answer_names_negligible_reliance(report_runs):
    runs = [*make_seeds(Run(code, probed=7.8)) for code in CODES[:2]]
    answer = report_runs(*runs, equivalence_margin=5).answer
    assert answer.startswith("The tagger hardly relies on characters in 2 of 2 languages.")


def test_tasks_even_count_has_true_median(report_runs):
    study = report_runs(*make_languages(count=4), *make_languages("ner", count=2))
    assert "7% of the entity recognizer's" in study.answer  # of 5 and 8.75
    estimate, value_range, _ = list_claims(study)["tagger · mean: relies on characters"]
    _, low, _, high = value_range.split()
    influences = study.summary.query("task == 'tagger' and probe == 'mean'")["influence"]
    assert [float(low), float(high)] == pytest.approx([influences.min(), influences.max()], abs=0.1)
    assert float(estimate.split()[1].removesuffix("%")) == pytest.approx(12.5)


def test_language_table_has_word_length_of_each_task(report_runs, read_table):
    runs = [Run("a", "fi", 4), Run("b", "fi", 7, task="ner"), Run("hu", length=5)]
    report_runs(*runs)
    row = read_table("tasks")[0]
    assert (row["tagger, word length"], row["ner, word length"]) == ("4.00", "7.00")


def test_variants_answer(report_runs):
    counts = {"default": 5, "good": 8, "bad": 2, "same": 5, "copy": 5}
    runs = [*make_seeds(Run("toy", variant=name, correct=counts[name])) for name in counts]
    study = report_runs(*runs, equivalence_margin=2)
    assert study.answer.startswith(
        "For the tagger on “toy”, “good” is significantly better than the baseline “default”, "
        "“bad” is significantly worse than it and 2 variants are equivalent to it."
    )
    verdicts = [cells[-1] for cells in list_claims(study).values()]
    assert verdicts[:4] == ["supported", "refuted", "equivalent", "equivalent"]


def test_variants_one_seed_is_inconclusive(report_runs):
    study = report_runs(Run("toy"), Run("toy", variant="other", correct=10))
    assert "cannot tell “other” from the baseline" in study.answer
    assert "With one seed" in study.answer


def test_variants_many_languages_share_claim(report_runs, read_table):
    runs = []
    for code, correct in zip(CODES, [9, 9.5, 10, 8, 7], strict=False):
        runs += [*make_seeds(Run(code)), *make_seeds(Run(code, variant="new", correct=correct))]
    study = report_runs(*runs)
    assert "better than the baseline “default” in 3 of 5 comparisons" in study.answer
    estimate, _, verdict = list_claims(study)["new: beats the baseline"]
    assert (float(estimate.split()[1]), verdict) == (10, "supported in 3, refuted in 1 of 5")
    assert read_table("variants")[-1]["new, difference"].startswith("−10.0")


def test_tasks_lead_with_heat_map(report_runs):
    study = report_runs(*make_languages(count=3), *make_languages("ner", count=2))
    assert "in 3 of 3 languages for the tagger" in study.answer
    assert "in 2 of 2 languages for the entity recognizer" in study.answer
    (panel,) = study._report.sections[0].panels
    assert panel.row_labels == ["Hebrew", "English", "Vietnamese"]
    assert [point.label for point in panel.list_points() if point.x == 0] == ["5", "9", "16"]


def test_noise_leads_with_curves(report_runs):
    noise = {"drop:0.1": 7, "drop:0.5": 4, "double:0.1": 8, "double:0.5": 8}
    study = report_runs(*make_seeds(Run("da", noise=noise)))
    assert "significantly worse with 1 of 2 kinds of noise" in study.answer
    assert "with dropped letters in 30% of the words" in study.answer
    assert "from 80.0 to 40.0, a relative fall of 50" in study.answer
    (panel,) = study._report.sections[0].panels
    assert [(point.x, round(point.y)) for point in panel.series[0].points] == [
        (0, 80),
        (10, 70),
        (50, 40),
    ]


@pytest.mark.parametrize(("level_count", "expected"), [(2, "variants"), (3, "slopes")])
def test_slopes_lead_on_scale(report_runs, level_count, expected):
    runs = []
    for level, variant in enumerate(["default", "more", "most"][:level_count]):
        runs += make_seeds(Run("fi", variant=variant, dropout=0.1 * 2**level, probed=6 - level))
    study = report_runs(*runs)
    assert get_lead_name(study) == expected
    (finding,) = (text for text in study.findings if "per doubling of dropout" in text)
    assert "the tagger's reliance on characters rises with dropout" in finding
    assert "changes by +12.5" in finding


@pytest.mark.parametrize("name", ["study", "treebank-study", "ja-zh-study", "ja-ru-study"])
def test_format_1_study_gets_report(tmp_path, name):
    shutil.copytree(FORMAT_1_DIRECTORY / name, tmp_path, dirs_exist_ok=True)
    study = mojiscope.report(tmp_path)
    assert 1 <= len(re.findall(r"\.(?: |$)", study.answer)) <= 3
    assert not re.search(r"\b(loss|loses|nan)\b", " ".join(study.findings))
    if name == "ja-ru-study":
        assert "Japanese to Russian" in study.answer
        assert "spelling" not in study.report.read_text()


def test_summary_fits_terminal(cli, report_runs, tmp_path, monkeypatch):
    runs = [
        Run(code, variant=f"a variant with the long name {index}", dev=(1.0,), best_epoch=1)
        for code in CODES[:3]
        for index in range(6)
    ]
    report_runs(*runs, *(Run(code) for code in CODES[:3]))
    monkeypatch.setenv("COLUMNS", "80")
    *lines, path_line = cli("report", tmp_path).out.splitlines()
    assert len(lines) <= 22
    assert max(map(len, lines)) <= 80
    assert path_line.startswith("Report:")
    assert "undertrained" in " ".join(lines)
