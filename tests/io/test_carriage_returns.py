"""Carriage returns in text files."""

import pytest

from mojiscope import UserError, limits
from mojiscope.io.text import read_lines


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("a\r\r\nb\r\r\n", ["a", "b"]),
        ("a\n\rb\n\r", ["a", "b"]),
        ("a\rb\nc\r\td", ["a b", "c\td"]),
        ("a\r\rb\r", ["a", "", "b"]),
        ("a" * (2**16 - 1) + "\r\nb\n", ["a" * (2**16 - 1), "b"]),
        ("a" * (2**16 - 1) + "\rb\nc\n", ["a" * (2**16 - 1) + " b", "c"]),
        ("abcdefghi\r" * 110_000, ["abcdefghi"] * 110_000),
    ],
    ids=["CR CR LF", "LF CR", "stray", "only CR", "CRLF at boundary", "CR at boundary", "large"],
)
def test_read_lines_carriage_returns(tmp_path, content, expected):
    path = tmp_path / "text"
    path.write_bytes(content.encode())
    assert list(read_lines(path)) == expected


def test_read_lines_late_lf_in_cr_file(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_LINE_CHARACTERS", 1000)
    path = tmp_path / "text"
    path.write_bytes(b"a\r" * 40_000 + b"b\n")
    with pytest.raises(UserError, match="line 40001: this line ends with LF"):
        list(read_lines(path))
