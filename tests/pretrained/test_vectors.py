"""Vector files with truncated words, in other encodings, and in binary formats."""

import gzip
import io
import pickle
import struct
import tarfile
import zipfile

import numpy as np
import pytest
from helpers import SMALL_SETTINGS, make_set_options

import mojiscope
from mojiscope.pretrained.vectors import read_vectors

TEXT = "2 2\n魚 0.1 -0.2\n豆 0.7 -0.3\n".encode()


@pytest.fixture
def train(cli, treebank, tmp_path):
    """Return a function that trains for one update with a vectors file of the given content."""

    def train_with_vectors(content, name="vectors"):
        path = tmp_path / name
        path.write_bytes(content)
        options = make_set_options(SMALL_SETTINGS["tagger"] | {"updates": 1, "vectors": path})
        return cli("train", "tagger", treebank, "--out", tmp_path / "model", *options)

    return train_with_vectors


def build_word2vec_binary(rows):
    records = [f"{word} ".encode() + struct.pack("<2f", *row) + b"\n" for word, row in rows.items()]
    return f"{len(rows)} 2\n".encode() + b"".join(records)


def build_zip():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("vectors.vec", TEXT)
    return buffer.getvalue()


def build_tar():
    buffer = io.BytesIO()
    member = tarfile.TarInfo("vectors.vec")
    member.size = len(TEXT)
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        archive.addfile(member, io.BytesIO(TEXT))
    return buffer.getvalue()


WORD2VEC_BINARY = build_word2vec_binary({"魚": (0.1, -0.2), "豆": (0.7, -0.3)})


@pytest.mark.parametrize(
    ("truncated_word", "encoding"),
    [
        ("長い語".encode()[:-1], "utf-8"),
        ("長い語".encode()[:-2], "utf-8"),
        ("a𠮷".encode()[:-1], "utf-8"),
        ("長い語".encode("shift_jis")[:-1], "shift_jis"),
        ("長い語".encode("euc-jp")[:-1], "euc-jp"),
    ],
)
def test_read_vectors_truncated_word(tmp_path, truncated_word, encoding):
    path = tmp_path / "vectors.vec"
    rows = [truncated_word + b" 9 9\n", "魚 1 2\n豆 3 4\n".encode(encoding)]
    path.write_bytes(b"3 2\n" + b"".join(rows))
    words, matrix = read_vectors(path, set(), 10, encoding)
    assert words == ["魚", "豆"]
    np.testing.assert_array_equal(matrix, [[1, 2], [3, 4]])


def test_train_vectors_with_truncated_words(train):
    rows = [word.encode()[:-1] + b" 0.3 0.4\n" for word in ("長い語", "длинное")]
    result = train(TEXT.replace(b"2 2", b"4 2", 1) + b"".join(rows))
    assert result.status == 0, result.err
    assert "skipped 2 words truncated in the middle of a character, first at line 4" in result.err
    assert "Kept 2 vectors" in result.err


@pytest.mark.parametrize(
    ("word", "encoding"),
    [
        ("café", "latin-1"),
        ("été", "latin-1"),
        ("魚", "shift_jis"),
        ("日本語", "euc-jp"),
        ("汉字", "gbk"),
    ],
)
def test_read_vectors_other_encoding(tmp_path, word, encoding):
    path = tmp_path / "vectors.vec"
    path.write_bytes(f"the 1 2\n{word} 3 4\n".encode(encoding))
    with pytest.raises(mojiscope.UserError, match=r"line 2: .*vectors_encoding"):
        read_vectors(path, set(), 10)
    assert read_vectors(path, set(), 10, encoding)[0] == ["the", word]


@pytest.mark.parametrize(
    ("name", "content", "format_name"),
    [
        ("v.bin", WORD2VEC_BINARY, "word2vec's binary format"),
        ("v.bin", build_word2vec_binary({"a": (0, 2)}), "word2vec's binary format"),
        ("v.bin.gz", gzip.compress(WORD2VEC_BINARY), "word2vec's binary format"),
        ("v.bin", struct.pack("<3i", 793712314, 12, 300), "binary fastText model"),
        ("v.zip", build_zip(), "zip archive"),
        ("v.tar.gz", build_tar(), "tar archive"),
        ("v.model", pickle.dumps({}), "pickle"),
    ],
    ids=["word2vec", "word2vec valid UTF-8", "word2vec gzip", "fastText", "zip", "tar", "pickle"],
)
def test_train_vectors_in_binary_format(train, name, content, format_name):
    result = train(content, name)
    result.assert_user_error(name, format_name)
    assert "encoding" not in result.err.splitlines()[-1]


def test_read_vectors_text_with_bin_suffix(tmp_path):
    path = tmp_path / "vectors.bin"
    path.write_bytes("2 2\nNew 魚 1 2 \r\n豆 3 4\n".encode())
    assert read_vectors(path, set(), 10)[0] == ["New 魚", "豆"]
