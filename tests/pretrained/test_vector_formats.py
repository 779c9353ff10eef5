"""The text formats of word vectors."""

import numpy as np
import pytest

import mojiscope
from mojiscope.pretrained.vectors import read_vectors


@pytest.mark.parametrize(
    "text",
    [
        "4 2\n1 1 2\nNew York 3 4\n1 9 9\né 5 6\n",
        "1 1 2 \r\nNew York 3 4 \r\n\r\n1 9 9 \r\ne\u0301 5e0 6.0",
        "1\t1\t2\nNew York\t3\t4\né\t5\t6\n",
    ],
)
def test_read_vectors_supports_format(tmp_path, text):
    path = tmp_path / "vectors"
    path.write_bytes(text.encode())
    words, matrix = read_vectors(path, set(), 10)
    assert words == ["1", "New York", "é"]
    np.testing.assert_array_equal(matrix, [[1, 2], [3, 4], [5, 6]])
    assert read_vectors(path, {"é"}, 1)[0] == ["1", "é"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a 1 2\nb 1\n", "line 2"),
        ("a 1 2\nb 1 nan\n", "NaN"),
        ("9 2\na 1 2\n", "truncated"),
        ("a b\n", "line 1"),
        ("a 0.125\nb 0.125 0.375\n", "2 numbers, where the others have 1"),
    ],
)
def test_read_vectors_rejects_invalid_file(tmp_path, text, cause):
    path = tmp_path / "vectors"
    path.write_text(text)
    with pytest.raises(mojiscope.UserError, match=cause):
        read_vectors(path, set(), 10)
