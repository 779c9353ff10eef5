"""Running a study, and resuming or extending it."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from helpers import SMALL_SETTINGS, make_set_options
from study_helpers import get_states, read_scores, run_study

import mojiscope

SETTINGS = SMALL_SETTINGS["tagger"]


@pytest.fixture
def study_copy(reference_study, tmp_path):
    return Path(shutil.copytree(reference_study, tmp_path / "copy"))


def get_weight_mtimes(study_directory):
    paths = study_directory.glob("models/*/*.safetensors")
    return {path: path.stat().st_mtime_ns for path in paths}


def test_study_cell_matches_standalone_training(reference_study, get_model_directory, treebank):
    standalone = mojiscope.influence(get_model_directory("tagger"), treebank)
    table = read_scores(reference_study)
    assert list(table["seed"]) == [1, 1, 1, 2, 2, 2, 3, 3, 3]
    for row in table[table["seed"] == 1].itertuples():
        result = standalone.probes[row.probe]
        assert (row.corpus, row.channel, row.metric) == ("toy", "chars", "UPOS")
        actual = row.score, row.probed_score, row.influence, row.influence_low
        expected = standalone.score, result.score, result.influence, result.interval[0]
        assert actual == pytest.approx(expected)


def test_study_rerun_does_only_missing_work(cli, study_copy, treebank):
    expected_mtimes = get_weight_mtimes(study_copy)
    states = get_states(treebank, study_copy, settings=SETTINGS, seeds=4)
    assert states == ["done", "done", "done", "to train"]
    assert get_states(treebank, study_copy, settings=SETTINGS, probes="suffix") == ["to probe"] * 3

    options = "--seeds", 1, "--probe", "suffix", *make_set_options(SETTINGS)
    assert "Report:" in cli("study", treebank, "--out", study_copy, *options).out
    assert (study_copy / "report.html").read_text().count("<pre>corpora") == 2
    row_counts = read_scores(study_copy).groupby("probe").size().to_dict()
    assert row_counts == {"suffix": 1, "mean": 3, "swap": 3, "unseen": 3}
    assert get_weight_mtimes(study_copy) == expected_mtimes


@pytest.mark.parametrize("options", [{"probes": "suffix"}, {"seeds": 1}])
def test_report_lists_all_contributing_requests(study_copy, treebank, options):
    study = mojiscope.study(treebank, study_copy, settings=SETTINGS, workers=1, **options)
    assert study.report.read_text().count("<pre>corpora") == 2


@pytest.mark.usefixtures("study_environment")
def test_study_changed_data_or_settings_invalidate_results(study_copy, treebank_copy):
    assert get_states(treebank_copy, study_copy, settings=SETTINGS) == ["done"] * 3
    changed_settings = SETTINGS | {"dropout": 0.1}
    assert get_states(treebank_copy, study_copy, settings=changed_settings) == ["to train"] * 3
    for split, expected_state in ("test", "to probe"), ("dev", "to train"):
        path = treebank_copy / f"{split}.conllu"
        path.write_text(path.read_text().replace("NOUN", "X", 1))
        assert get_states(treebank_copy, study_copy, settings=SETTINGS) == [expected_state] * 3
    study = mojiscope.study(treebank_copy, study_copy, settings=SETTINGS, seeds=1)
    assert list(study.to_frame()["seed"]) == [1, 1, 1]
    assert len(list(study_copy.glob("runs/*.json"))) == 4


def test_study_resumes_from_records_without_private_data(reference_study, treebank, tmp_path):
    shutil.copytree(reference_study / "runs", tmp_path / "runs")
    shutil.copy(reference_study / "study.json", tmp_path)
    lines = (treebank / "test.conllu").read_text().split("\n")
    words = {line.split("\t")[1] for line in lines if "\t" in line}
    for path in tmp_path.rglob("*.json"):
        text = path.read_text()
        assert len(text) < 30_000
        assert str(treebank.parent) not in text
        assert not any(word in text for word in words if len(word) > 6)
    mojiscope.study(treebank, tmp_path, settings=SETTINGS)
    assert not (tmp_path / "models").exists()
    pd.testing.assert_frame_equal(read_scores(tmp_path), read_scores(reference_study))


@pytest.mark.usefixtures("study_environment")
def test_shards_partition_runs(reference_study, treebank):
    first_shard = mojiscope.plan(treebank, "out", settings=SETTINGS, shard="1/2")
    second_shard = mojiscope.plan(treebank, "out", settings=SETTINGS, shard="2/2")
    expected_runs = sorted(set(read_scores(reference_study)["run"]))
    assert sorted(row["run"] for row in first_shard + second_shard) == expected_runs
    study = mojiscope.study(treebank, "out", settings=SETTINGS, shard="2/2")
    assert set(study.to_frame()["run"]) == {row["run"] for row in second_shard}
    assert "have not finished: 2" in study.findings[0]


def test_study_cross_validates_single_file(cli, treebank, tmp_path):
    path = treebank / "test.conllu"
    cli("study", path, "--out", tmp_path).assert_user_error("one file", "--folds")
    study = run_study(path, tmp_path, folds=3, probes="swap")
    assert list(study.to_frame()["fold"]) == [1, 2, 3]
    # The folds are pooled, so the score is a whole number of the file's words.
    word_count = sum(len(words) for words, _ in mojiscope.read("tagger", path))
    score = study.summary["score"].item()
    correct_count = score / 100 * word_count
    assert correct_count == pytest.approx(round(correct_count))
    assert study.to_frame()["score"].min() < score < study.to_frame()["score"].max()
