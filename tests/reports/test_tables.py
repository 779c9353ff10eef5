"""The tables that compare variants with each other, and a study with the papers."""

import pandas as pd
import pytest
from helpers import SMALL_SETTINGS
from scipy import stats
from study_records import Run

import mojiscope
from mojiscope.analysis import published


def test_variant_table_trained_translators(parallel, read_table, tmp_path):
    study = mojiscope.study(
        parallel,
        tmp_path,
        pair="ja-zh",
        seeds=2,
        settings=SMALL_SETTINGS["translator"],
        variants={"characters": {"features": "none"}, "with radicals": {}},
        workers=1,
    )
    results = study.to_frame()
    assert results.query("variant == 'characters'")["influence"].isna().all()
    assert set(results.query("variant != 'characters'")["channel"]) == {"radical"}

    scores = results.drop_duplicates("run").set_index("variant")["score"]
    baseline_scores = scores["characters"]
    radical_scores = scores["with radicals"]
    expected_difference = radical_scores.mean() - baseline_scores.mean()
    row = read_table("comparisons")[1]
    assert float(row["difference"]) == pytest.approx(expected_difference, abs=0.5)
    low, high = map(float, row["95% interval"].replace("−", "-").split(" to "))
    assert low < expected_difference < high

    (panel,) = study._report.sections[0].panels
    assert [point.x for point in panel.points] == pytest.approx([expected_difference])
    assert (tmp_path / "figures/variants.png").exists()

    page = study.report.read_text()
    sources = (parallel / "test.ja").read_text().split()
    assert len([source for source in sources if f">{source}<" in page]) >= 8


def test_agreement_table_paper_treebanks(report_runs, read_table):
    codes = ["vi", "ga", "hu", "ta"]
    runs = [
        Run(f"ud:2.0/{code}", language=code, length=4 + index, probed=probed)
        for index, (code, probed) in enumerate(zip(codes, [7, 5, 6, 2], strict=True))
    ]
    study = report_runs(*runs, Run("mine"))
    measured = study.to_frame().set_index("language")["influence"][codes]
    paper = pd.read_csv(published.INFLUENCE_PATH, sep="\t", index_col="code").loc[codes]
    expected = stats.pearsonr(measured, paper["tagger"])
    low, high = expected.confidence_interval()
    length_correlation = paper["tagger"].corr(paper["mean_word_length"])
    (row,) = read_table("agreement")
    row = {name: cell.replace("−", "-") for name, cell in row.items()}
    assert row == row | {
        "n": "4",
        "our mean": f"{measured.mean():.1f}",
        "their mean": f"{paper['tagger'].mean():.1f}",
        "Pearson": f"{expected.statistic:z.2f}",
        "95% interval": f"{low:z.2f} to {high:z.2f}",
        "theirs with word length": f"{length_correlation:.2f}",
    }
    expected_text = f"values (tagger, unseen on chars): r = {expected.statistic:z.2f}"
    assert expected_text in " ".join(study.findings).replace("−", "-")


def test_published_influence_other_treebanks(report_runs, read_table):
    report_runs(
        Run("ud:2.0/hu", "hu"),
        Run("local-copy", "ta", length=7.652),
        Run("ud:2.16/English-GUM", "en"),
        Run("it"),
    )
    assert [row["language"] for row in read_table("published")] == ["Hungarian", "Tamil"]


def test_published_bleu_other_corpora(report_runs, read_table):
    runs = [
        Run(corpus, variant=variant, dropout=dropout, pair=pair, signature="BLEU|tok:jieba")
        for corpus, pair in [("ASPEC-JC", "ja-zh"), ("mine", "ja-zh"), ("ASPEC-JE", "ja-en")]
        for variant, dropout in [("default", 0.8), ("other", 0.5)]
    ]
    report_runs(*runs)
    cells = [row["published on ASPEC-JC"] for row in read_table("comparisons")]
    assert cells == ["39.25", "", "", "", "", ""]
