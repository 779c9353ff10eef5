"""The findings for synthetic records: undefined values and cautions."""

import json
import re

import pytest
from helpers import make_conllu
from study_records import Run

import mojiscope


def parse_strict_json(text):
    return json.loads(text, parse_constant=pytest.fail)


def test_influence_zero_score(tmp_path):
    path = tmp_path / "test.conllu"
    path.write_text(make_conllu("abc", upos=["NOUN"] * 3) * 3)
    result = mojiscope.influence(
        lambda words, spellings: [["VERB"] * len(sentence) for sentence in words],
        path,
        task="tagger",
        probes="swap",
        by="known",
    )
    (probe,) = parse_strict_json(json.dumps(result.to_json()))["probes"].values()
    assert (probe["influence"], probe["interval"]) == (None, [None, None])
    (group,) = probe["breakdowns"]["known"]
    assert (group["influence"], group["contribution"]) == (None, None)
    assert str(result).count("undefined") == 4


def test_report_zero_score(cli, report_runs, read_table, tmp_path):
    codes = ["hu", "vi", "ta", "lv", "fi"]
    runs = [Run(code, length=4 + index, probed=index) for index, code in enumerate(codes)]
    study = report_runs(*runs, Run("en", correct=0, probed=0))
    assert read_table("influence")[0] | {"word length": ""} == {
        "language": "English",
        "word length": "",
        "UPOS": "0.0",
        "unseen": "undefined",
    }
    assert "undefined for English, where UPOS is 0" in study.findings[0]
    assert "(5 languages, r = −1.00" in study.answer
    summary = parse_strict_json(cli("report", tmp_path, "--json").out)["summary"]
    assert [summary[-1][key] for key in ("influence", "low", "high")] == [None] * 3
    command = "correlate", tmp_path / "results.tsv", "--x", "mean_word_length", "--y", "influence"
    assert [row["name"] for row in cli(*command, "--json").json["left_out"]] == ["en"]


def test_report_all_scores_zero(report_runs):
    study = report_runs(*(Run("a", seed=seed, correct=0, probed=0) for seed in (1, 2)))
    assert study.answer == "Influence is undefined, because UPOS is 0 even without a probe."


@pytest.mark.parametrize(
    "runs",
    [
        [Run("a", probed=1), Run("a", seed=2, probed=7)],
        [Run("a"), Run("a", seed=2, correct=0, probed=0)],
        [Run("a", correct=[1] + [0] * 19, probed=0)],
    ],
    ids=["seeds disagree", "one seed scores 0", "resamples score 0"],
)
def test_report_uninformative_interval(report_runs, read_table, runs):
    study = report_runs(*runs)
    assert read_table("measures")[0]["95% interval"] == "uninformative"
    assert "95% interval uninformative" in study.answer
    assert study.to_json()["summary"][0]["low"] is None


def test_report_undertrained_runs(report_runs):
    def build_run(corpus, *dev, **options):
        return Run(corpus, dev=dev, best_epoch=len(dev), **options)

    study = report_runs(
        build_run("low", 4.2, 6.0, 6.5),
        build_run("high", 90.0, 93.0, 94.5),
        build_run("one_epoch", 30.0),
        build_run("decreasing", 9.0, 6.8, 5.4, dev_metric="perplexity"),
        build_run("tied", 60.0, 90.0, 90.0),
        build_run("converged", 6.85, 5.38, 5.29, dev_metric="perplexity"),
        build_run("noisy", 50.0, 68.0, 60.0, 68.3),
        Run("peaked"),
    )
    assert study.findings[0].startswith("These models are undertrained")
    assert re.findall(r"(\w+) tagger", study.findings[0]) == [
        "low",
        "high",
        "one_epoch",
        "decreasing",
    ]


def test_report_mixed_signatures(report_runs):
    jieba = "BLEU|tok:jieba|version:2.5"
    moses = "BLEU|tok:13a|version:2.5"
    study = report_runs(
        Run("a", signature=jieba),
        Run("a", seed=2, signature=jieba.replace("2.5", "2.6"), correct=6),
        Run("a", seed=3, signature=moses, correct=1, probed=1),
        Run("a", variant="other", signature=moses),
    )
    assert list(study.summary["score"]) == [70, 10, 80]
    assert "different metrics or metric signatures" in study.findings[0]
    assert study.findings[1].startswith("Not compared with default")
    assert "baseline" not in study.answer


def test_report_metrics_differ_between_corpora(report_runs):
    signatures = ["accuracy|a"] * 3 + ["F1|b"] * 2
    runs = [
        Run(f"c{index}", length=4 + index, probed=index, signature=signature)
        for index, signature in enumerate(signatures)
    ]
    assert not any("r =" in finding for finding in report_runs(*runs).findings)


def test_report_language_spellings(report_runs):
    names = ["hu", "Hungarian", "vi", "ta", "lv", "Klingon"]
    runs = [Run(name, length=4 + index, probed=index % 4) for index, name in enumerate(names)]
    (finding,) = (finding for finding in report_runs(*runs).findings if "against" in finding)
    assert "over 5 languages" in finding
    assert "covers 4 of 5 languages: no branch is known for Klingon" in finding


def test_report_unreadable_record(report_runs, tmp_path):
    report_runs(Run("a"), Run("b"))
    path = max((tmp_path / "runs").iterdir())
    path.write_text("")
    study = mojiscope.report(tmp_path)
    assert "Unreadable records among them: 1" in study.findings[0]
    assert f"runs/{path.name} is unreadable" in study.report.read_text()
    assert list(study.summary["corpus"]) == ["a"]


def test_report_excludes_and_names_corpus_without_word_length(report_runs):
    runs = [Run(f"c{index}", length=3 + index, probed=index % 3) for index in range(4)]
    findings = " ".join(report_runs(*runs, Run("unspaced", length=None)).findings)
    assert "Word length is undefined in unspaced," in findings
    assert "over 4 languages" in findings
