"""Reading text files in any encoding, compression and line-end convention."""

import bz2
import gzip
import lzma
import os
import subprocess
from functools import partial
from unicodedata import normalize

import pytest
from helpers import COMMAND, get_column, make_conllu, start_command
from hypothesis import given
from hypothesis import strategies as st

import mojiscope
from mojiscope import limits
from mojiscope.io.text import read_lines

FIRST_SENTENCE = make_conllu(["がっこう", "へ"])
SECOND_SENTENCE = make_conllu(["日本", "語", "a"])
CLEAN_TEXT = FIRST_SENTENCE + SECOND_SENTENCE
FILE_VARIANTS = {
    "crlf": CLEAN_TEXT.replace("\n", "\r\n").encode(),
    "cr": CLEAN_TEXT.replace("\n", "\r").encode(),
    "byte-order mark": CLEAN_TEXT.encode("utf-8-sig"),
    "utf-16": CLEAN_TEXT.encode("utf-16"),
    "utf-16-be": ("\ufeff" + CLEAN_TEXT).encode("utf-16-be"),
    "no final newline": CLEAN_TEXT.rstrip().encode(),
    "blank lines": f"\n{FIRST_SENTENCE}\n \t\n{SECOND_SENTENCE}\n\n".encode(),
    "concatenated": FIRST_SENTENCE.encode("utf-8-sig") + SECOND_SENTENCE.encode("utf-8-sig"),
    "gz": gzip.compress(CLEAN_TEXT.encode()),
    "xz": lzma.compress(CLEAN_TEXT.encode()),
    "bz2": bz2.compress(CLEAN_TEXT.encode()),
}


@pytest.fixture
def predict(cli, get_model_directory):
    """Return a function that runs the `predict` command with the shared tagger."""
    return partial(cli, "predict", get_model_directory("tagger"))


@pytest.mark.parametrize("variant", FILE_VARIANTS)
def test_predict_file_variant_matches_clean_file(predict, tmp_path, variant):
    expected = predict(stdin=CLEAN_TEXT.encode()).out
    assert get_column(expected, 1) == get_column(CLEAN_TEXT, 1)
    (path := tmp_path / f"私の file.{variant}").write_bytes(FILE_VARIANTS[variant])
    assert predict(path).out == expected
    assert predict(stdin=FILE_VARIANTS[variant]).out == expected


@pytest.mark.parametrize(
    ("encoding", "word"),
    [("shift_jis", "語"), ("euc-jp", "語"), ("euc_jp", "語"), ("gbk", "语"), ("latin-1", "é")],
)
def test_predict_legacy_encoding(predict, encoding, word):
    content = make_conllu(["a", word]).encode(encoding)
    predict(stdin=content).assert_user_error("line 2", "--encoding")
    output = predict("--encoding", encoding, stdin=content).out
    assert get_column(output, 1) == ["a", word]


@pytest.mark.parametrize("name", ["klingon", "base64"])
def test_describe_unknown_encoding(cli, treebank, name):
    cli("describe", treebank, "--encoding", name).assert_user_error(
        f"Unknown encoding {name!r}", "--encoding"
    )


def test_predict_decomposed_text_is_preserved(predict):
    composed = predict("--confidence", stdin=CLEAN_TEXT.encode()).out
    decomposed = predict("--confidence", stdin=normalize("NFD", CLEAN_TEXT).encode()).out
    assert composed != decomposed == normalize("NFD", composed)


@given(st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\r\n\0\ufeff"))))
def test_read_lines_splits_only_at_line_ends(tmp_path_factory, lines):
    path = tmp_path_factory.getbasetemp() / "lines.txt"
    path.write_bytes("".join(f"{line}\r\n" for line in lines * 300).encode())
    assert list(read_lines(path)) == lines * 300


@pytest.mark.parametrize("task", ["tagger", "parser", "translator"])
def test_commands_empty_file(cli, get_model_directory, tmp_path, task):
    (path := tmp_path / "empty").touch()
    result = cli("predict", get_model_directory(task), path)
    assert (result.status, result.out) == (0, "")
    cli("train", task, path, "--out", tmp_path / "m").assert_user_error("is empty")
    cli("score", task, path, path).assert_user_error("is empty")


def test_commands_invalid_paths(cli, get_model_directory, tmp_path, treebank):
    model = get_model_directory("tagger")
    (image_path := tmp_path / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR")
    (truncated_path := tmp_path / "truncated.gz").write_bytes(FILE_VARIANTS["gz"][:-9])
    cli("predict", model, tmp_path / "nothing").assert_user_error("does not exist")
    cli("predict", model, tmp_path).assert_user_error("is a directory")
    cli("predict", model, image_path).assert_user_error("not utf-8 text")
    cli("predict", model, truncated_path).assert_user_error("truncated")
    cli("predict", model, "-o", tmp_path).assert_user_error("is a directory")
    cli("predict", tmp_path).assert_user_error("not a model")
    cli("evaluate", model, tmp_path).assert_user_error("not a treebank")
    cli("evaluate", model, treebank, "--split", "devtest").assert_user_error("no devtest split")
    cli("train", "tagger", treebank, "--out", image_path).assert_user_error(
        "Cannot create directory"
    )
    cli("report", tmp_path).assert_user_error("not a study")


def test_predict_output_replaces_input_atomically(predict, tmp_path):
    (path := tmp_path / "text.conllu").write_text(CLEAN_TEXT)
    expected = predict(path).out
    predict(path, "-o", path)
    assert path.read_text() == expected
    malformed_text = CLEAN_TEXT + "1\tnine\n"
    path.write_text(malformed_text)
    predict(path, "-o", path).assert_user_error("line 8")
    assert [file.read_text() for file in tmp_path.iterdir()] == [malformed_text]


def test_output_c_locale(cli):
    environment = os.environ | {"LC_ALL": "C", "PYTHONIOENCODING": "ascii"}
    output = subprocess.check_output([*COMMAND, "features", "溝は"], env=environment)
    assert output.decode() == cli("features", "溝は").out


def test_output_closed_pipe_exits_silently():
    with start_command("features", "溝" * 30_000) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a" * (limits.MAX_LINE_CHARACTERS + 1), "1,000,000 characters"),
        ("a" * (limits.MAX_WORD_CHARACTERS + 1), "2,000 characters"),
        (make_conllu(["a" * (limits.MAX_WORD_CHARACTERS + 1)]), "2,000 characters"),
        ("a " * (limits.MAX_SENTENCE_WORDS + 1), "5,000 words"),
        (make_conllu("a" * (limits.MAX_SENTENCE_WORDS + 1)), "5,000 words"),
        (f"# {'a' * 1000}\n" * 5001, "5,000,000 characters"),
    ],
    ids=range(6),
)
def test_predict_input_exceeds_limit(predict, text, cause):
    predict(stdin=text.encode()).assert_user_error("limit", cause)


def test_describe_decompressed_size_exceeds_limit(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 2**20)
    for name in "large.conllu.gz", "unmarked.conllu":
        (path := tmp_path / name).write_bytes(gzip.compress(CLEAN_TEXT.encode() * 2**14))
        cli("describe", path).assert_user_error("more than the limit")


def test_read_lines_error_names_python_keyword(tmp_path):
    path = tmp_path / "text.txt"
    path.write_bytes("first\ncafé au lait\n".encode("latin-1"))
    with pytest.raises(mojiscope.UserError, match=r"line 2: .* with `encoding=`, such as"):
        list(read_lines(path))


@pytest.mark.parametrize("errors", ["strict", "surrogateescape"])
def test_read_lines_unpaired_utf16_surrogate(tmp_path, errors):
    path = tmp_path / "text.txt"
    path.write_bytes("a\nb\n\ud800c\n".encode("utf-16", "surrogatepass"))
    with pytest.raises(mojiscope.UserError, match="line 3: this is not utf-16"):
        list(read_lines(path, errors=errors))
