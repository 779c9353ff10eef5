"""Protection of existing files from `-o` and `--out`."""

import os
import shutil
import sys
from functools import partial

import pytest
from helpers import SMALL_SETTINGS, get_column, make_conllu

import mojiscope

GOLD = make_conllu(["a", "b"], upos=["GOLD", "GOLD"])
BLANK = make_conllu(["a", "b"])
SOURCE = "溝と林の炎。\n"


def write_file(path, text):
    path.write_text(text)
    return path


@pytest.mark.parametrize("link", [None, os.symlink, os.link])
def test_predict_translation_over_source(cli, get_model_directory, tmp_path, link):
    output = source = write_file(tmp_path / "t.ja", SOURCE)
    if link:
        link(source, output := tmp_path / "link")
    command = "predict", get_model_directory("translator"), source, "-o", output
    cli(*command).assert_user_error(output.name, "is the input", "--overwrite")
    assert output.read_text() == SOURCE
    expected = cli(*command[:3]).out
    assert cli(*command, "--overwrite").status == 0
    assert output.read_text() == expected


def test_predict_earlier_output_as_redirected_input(get_model_directory, tmp_path, monkeypatch):
    model = mojiscope.load(get_model_directory("tagger"))
    output = tmp_path / "out"
    model.predict_file(write_file(tmp_path / "in", BLANK), output)
    write_file(output, GOLD)
    with output.open() as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        with pytest.raises(mojiscope.UserError, match="is the input"):
            model.predict_file("-", output)
    assert output.read_text() == GOLD


@pytest.mark.parametrize(
    ("task", "text", "existing"),
    [
        ("tagger", BLANK, GOLD),
        ("tagger", BLANK, make_conllu(["other", "words"])),
        ("tagger", BLANK, BLANK * 2),
        ("tagger", BLANK, "My notes\n"),
        ("tagger", BLANK, "\0binary"),
        ("tagger", "", GOLD),
        ("translator", SOURCE, "A reference translation\n"),
        ("translator", SOURCE, GOLD),
    ],
    ids=range(8),
)
def test_predict_over_unrelated_file(cli, get_model_directory, tmp_path, task, text, existing):
    output = write_file(tmp_path / "out", existing)
    cli("predict", get_model_directory(task), "-o", output, stdin=text.encode()).assert_user_error(
        "out", "--overwrite"
    )
    assert [path.read_text() for path in tmp_path.iterdir()] == [existing]


def test_predict_in_place_only_without_loss(cli, get_model_directory, tmp_path):
    model = get_model_directory("tagger")
    gold = write_file(tmp_path / "gold.conllu", GOLD)
    cli("predict", model, gold, "-o", gold).assert_user_error("is the input", "line 1")
    assert gold.read_text() == GOLD
    for name, text in ("blank.conllu", BLANK), ("words.txt", "a b\n"):
        path = write_file(tmp_path / name, text)
        expected = cli("predict", model, path).out
        for _ in range(2):
            assert cli("predict", model, path, "-o", path).status == 0
            assert path.read_text() == expected


def test_predict_over_earlier_output(cli, get_model_directory, tmp_path):
    output = tmp_path / "out"
    for task, text in ("tagger", "a b"), ("tagger", "a b"), ("parser", "c d"):
        assert (
            cli("predict", get_model_directory(task), "-o", output, stdin=text.encode()).status == 0
        )
        assert get_column(output.read_text(), 1) == text.split()
    cli("predict", get_model_directory("tagger"), "-o", output).assert_user_error("input is empty")
    cli("explain", get_model_directory("tagger"), "a b", "-o", output).assert_user_error(
        "--overwrite"
    )
    corrected = write_file(output, output.read_text().replace("\tc\t_", "\tc\tlemma")).read_text()
    cli("predict", get_model_directory("parser"), "-o", output, stdin=b"c d").assert_user_error(
        "line 3"
    )
    assert output.read_text() == corrected


def test_predict_repeated_without_cache(cli, get_model_directory, tmp_path, monkeypatch):
    command = "predict", get_model_directory("tagger"), "-o", tmp_path / "out"
    monkeypatch.setenv("MOJISCOPE_CACHE", str(write_file(tmp_path / "not-a-directory", "")))
    assert [cli(*command, stdin=b"a b").status for _ in range(2)] == [0, 0]


def test_predict_to_devices(cli, get_model_directory):
    command = "predict", get_model_directory("tagger")
    expected = cli(*command, stdin=b"a b").out
    assert cli(*command, "-o", "/dev/stdout", stdin=b"a b").out == expected
    read_end, write_end = os.pipe()
    cli(*command, "-o", f"/dev/fd/{write_end}", stdin=b"a b")
    os.close(write_end)
    with os.fdopen(read_end) as pipe:
        assert pipe.read() == expected


def test_predict_over_model_files(cli, get_model_directory, tmp_path):
    model = shutil.copytree(get_model_directory("tagger"), tmp_path / "model")
    for path in sorted(model.glob("[!.]*")):
        cli("predict", model, "-o", path, stdin=b"a b").assert_user_error(path.name, "--overwrite")


@pytest.mark.parametrize(
    ("command", "task", "name"),
    [("explain", "tagger", "gold.conllu"), ("attention", "translator", "figure.svg")],
)
def test_figure_over_unrelated_file(cli, get_model_directory, tmp_path, command, task, name):
    output = write_file(tmp_path / name, GOLD)
    run = partial(cli, command, get_model_directory(task), "-o", output)
    run("溝").assert_user_error(name, "--overwrite")
    assert output.read_text() == GOLD
    assert run("溝", "--overwrite").status == 0
    first = output.read_text()
    assert run("林").status == 0
    assert output.read_text() not in (first, GOLD)


def test_train_and_save_over_foreign_model_json(cli, get_model_directory, treebank, tmp_path):
    foreign = write_file(tmp_path / "model.json", '{"mine": 1}')
    for options in [], ["--resume"]:
        result = cli("train", "tagger", treebank, "--out", tmp_path, *options)
        result.assert_user_error("model.json is not a mojiscope model")
    with pytest.raises(mojiscope.UserError, match="not a mojiscope model"):
        mojiscope.load(get_model_directory("tagger")).save(tmp_path)
    assert foreign.read_text() == '{"mine": 1}'
    mojiscope.train(
        "tagger", treebank, out=tmp_path, overwrite=True, **SMALL_SETTINGS["tagger"], updates=1
    )
    assert mojiscope.load(tmp_path).task == "tagger"
