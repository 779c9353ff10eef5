"""The result tables of studies that were saved in format 1."""

import math
import shutil

import pandas as pd
from helpers import FORMAT_1_DIRECTORY, SMALL_SETTINGS, make_conllu

import mojiscope


def test_format_1_study_reproduces_results_table(tmp_path):
    shutil.copytree(FORMAT_1_DIRECTORY / "study", tmp_path, dirs_exist_ok=True)
    results_path = tmp_path / "results.tsv"
    expected = pd.read_csv(results_path, sep="\t")
    results_path.unlink()
    mojiscope.report(tmp_path)
    actual = pd.read_csv(results_path, sep="\t")
    pd.testing.assert_frame_equal(actual[expected.columns], expected)


def test_unknown_rate_folds_case_and_is_not_pooled_with_format_1(tmp_path):
    corpus = shutil.copytree(FORMAT_1_DIRECTORY / "corpora/toy", tmp_path / "corpora/toy")
    study_directory = shutil.copytree(FORMAT_1_DIRECTORY / "treebank-study", tmp_path / "study")
    assert mojiscope.report(study_directory).to_frame()["unknown_rate"].notna().all()

    sentences = [words for words, _ in mojiscope.read("tagger", corpus)]
    upper_sentences = [[word.upper() for word in reversed(words)] for words in sentences]
    text = "".join(make_conllu(words, upos="X" * len(words)) for words in upper_sentences)
    (corpus / "test.conllu").write_text(text)
    (corpus / "dev.conllu").unlink()
    upper_corpus = corpus.rename(corpus.with_name("upper"))
    variants = {"upper": SMALL_SETTINGS["tagger"] | {"epochs": 1}}
    result = mojiscope.study(
        upper_corpus, study_directory, train_words=130, seeds=1, variants=variants, probes="mean"
    )
    rates = result.to_frame().groupby("corpus")["unknown_rate"].max()
    assert rates["upper"] < 25
    assert math.isnan(rates["toy"])
