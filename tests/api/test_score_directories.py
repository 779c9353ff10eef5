"""`score` on systems that are directories of outputs, and on a gold file with documents."""

import numpy as np
import pytest
from helpers import make_conllu
from scipy import stats

import mojiscope

WORDS = "abcdefghij"
SENTENCE_COUNT = 40


def write_output(path, correct_counts, document_size=None):
    """Write sentences in which `correct_counts` of the ten words have the gold tag."""
    text = ""
    for index, count in enumerate(np.broadcast_to(correct_counts, SENTENCE_COUNT)):
        if document_size and index % document_size == 0:
            text += f"# newdoc id = d{index}\n"
        text += make_conllu(WORDS, upos=["NOUN"] * count + ["X"] * (len(WORDS) - count))
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    return path


def write_system(directory, correct_counts):
    for seed, count in enumerate(correct_counts):
        write_output(directory / f"seed{seed}-test.conllu", count)
    return directory


@pytest.fixture
def gold(tmp_path):
    return write_output(tmp_path / "gold.conllu", 10)


def test_score_directories_matches_welch(cli, gold, tmp_path):
    systems = write_system(tmp_path / "a", [2, 3, 5]), write_system(tmp_path / "b", [7, 8, 8, 9])
    first, second = cli("score", "tagger", gold, *systems, "--json").json
    expected = stats.ttest_ind([70, 80, 80, 90], [20, 30, 50], equal_var=False)
    assert (first["difference"], first["difference_interval"]) == (None, None)
    assert (second["score"], second["run_count"]) == (80, 4)
    assert second["difference"] == pytest.approx(80 - 100 / 3)
    assert second["difference_interval"] == pytest.approx(list(expected.confidence_interval()))
    assert second["p_value"] == pytest.approx(expected.pvalue)
    expected_interval = stats.ttest_1samp([70, 80, 80, 90], 0).confidence_interval()
    assert second["interval"] == pytest.approx(list(expected_interval))


def test_score_single_run_states_coverage(gold, tmp_path):
    single = write_output(tmp_path / "single.conllu", 5)
    mixed = mojiscope.score("tagger", gold, single, write_system(tmp_path / "b", [7, 8]))
    assert f"but not another run of {single}" in mixed.get_tables()[0].note
    (table,) = mojiscope.score("tagger", gold, single, single).get_tables()
    assert "40 test sentences only, and not training with another seed" in table.note


def test_score_resamples_documents(tmp_path):
    document_counts = np.array([1, 9, 2, 8, 7, 7, 3, 10])
    gold = write_output(tmp_path / "gold.conllu", 10, document_size=5)
    baseline = write_output(tmp_path / "a.conllu", 4)
    system = write_output(tmp_path / "b.conllu", document_counts.repeat(5))
    _, actual = mojiscope.score("tagger", gold, baseline, system)
    expected = stats.ttest_1samp(10 * document_counts - 40, 0).confidence_interval()
    assert actual.resampled.startswith("8 documents")
    assert actual.difference_interval == pytest.approx(tuple(expected), abs=1.5)


def test_score_treebank_directory_is_one_output(gold, tmp_path):
    write_output(tmp_path / "a/dev.conllu", 1)
    write_output(tmp_path / "a/test.conllu", 6)
    (result,) = mojiscope.score("tagger", gold, tmp_path / "a")
    assert (result.score, result.run_count) == (60, 1)


def test_score_directory_with_other_files(cli, gold, tmp_path):
    (tmp_path / "a").mkdir()
    cli("score", "tagger", gold, tmp_path / "a").assert_user_error("has no files")
    cli("score", "tagger", gold, tmp_path).assert_user_error("contains the gold file")
    (write_system(tmp_path / "a", [1]) / "train.log").touch()
    cli("score", "tagger", gold, tmp_path / "a").assert_user_error("train.log")
