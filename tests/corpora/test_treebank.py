"""Locating the files of each split of a treebank."""

import gzip
import shutil

import pytest
from helpers import make_conllu

import mojiscope
from mojiscope.corpora.treebank import find_split_files


def test_read_treebank_without_word_forms(cli, tmp_path):
    path = tmp_path / "blank.conllu"
    path.write_text(make_conllu("___", upos="XYZ") * 3)
    cli("train", "tagger", path, "--out", tmp_path / "m").assert_user_error("text of", "is missing")


def test_find_split_files_naming_schemes_and_parts(tmp_path):
    names = ["cs_pdt-ud-train-a.conllu.gz", "cs_pdt-ud-train-b.conllu", "cs_pdt-ud-test.conllu"]
    for name in [*names, "cs_pdt-ud-test.conllu.xz", "._cs_pdt-ud-dev.conllu", "cs_pdt-ud-dev.txt"]:
        (tmp_path / name).touch()
    actual = {
        split: [path.name for path in paths] for split, paths in find_split_files(tmp_path).items()
    }
    assert actual == {"train": names[:2], "test": names[2:]}
    (tmp_path / "hu-ud-dev.conllu").touch()
    with pytest.raises(mojiscope.UserError, match="mixes"):
        find_split_files(tmp_path)


def test_describe_directory_of_treebanks(cli, treebank, tmp_path):
    for name in "b", "a":
        shutil.copytree(treebank, tmp_path / name)
    (tmp_path / "notes").mkdir()
    assert [item["corpus"] for item in cli("describe", tmp_path, "--json").json] == ["a", "b"]


def test_evaluate_ignores_part_if_complete_split_exists(cli, get_model_directory, treebank_copy):
    command = "evaluate", get_model_directory("tagger"), treebank_copy, "--json"
    expected = cli(*command).json
    arguments = treebank_copy / "dev.conllu", "-o", treebank_copy / "test-mine.conllu"
    assert cli("predict", get_model_directory("tagger"), *arguments).status == 0
    assert cli(*command).json == expected


@pytest.mark.parametrize(
    ("labels", "second_word"), [(("gold", "pred"), "b"), (("stanza", "udpipe"), "a")]
)
def test_read_treebank_rejects_split_versions(
    cli, get_model_directory, tmp_path, labels, second_word
):
    (tmp_path / "train.conllu").write_text(make_conllu("c", upos="X"))
    for label, word in zip(labels, ["a", second_word], strict=True):
        (tmp_path / f"test-{label}.conllu").write_text(make_conllu(word, upos="X"))
    cli("evaluate", get_model_directory("tagger"), tmp_path).assert_user_error("ambiguous", *labels)
    assert mojiscope.read("tagger", tmp_path, "train") == [(["c"], ["X"])]


@pytest.mark.parametrize("labels", ["c l m v", "a-1 a-2 b-1", "ct lt", "news wiki"])
def test_read_treebank_concatenates_split_parts(tmp_path, labels):
    for label in labels.split():
        (tmp_path / f"cs-ud-train-{label}.conllu").write_text(make_conllu([label], upos="X"))
    assert [words[0] for words, _ in mojiscope.read("tagger", tmp_path)] == labels.split()


def test_read_treebank_part_in_two_formats(tmp_path):
    path = tmp_path / "train-a.conllu"
    path.write_text(make_conllu("a", upos="X"))
    shutil.copy(path, path.with_suffix(".conll"))
    assert len(mojiscope.read("tagger", tmp_path)) == 1


def test_read_treebank_compressed_copy_differs(tmp_path):
    path = tmp_path / "train.conllu"
    path.write_text(make_conllu("ab", upos="XY"))
    (tmp_path / "train.conllu.gz").write_bytes(gzip.compress(path.read_bytes()))
    assert len(mojiscope.read("tagger", tmp_path)) == 1
    path.write_text(make_conllu("ab", upos="XZ"))
    with pytest.raises(mojiscope.UserError, match=r"train\.conllu\.gz .* differ at line 2"):
        mojiscope.read("tagger", tmp_path)
