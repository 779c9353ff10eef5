"""Fuzz tests: every reader returns a result or raises `UserError`, for any bytes."""

from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from readers import READERS, is_accepted, mutate_sample


@pytest.mark.parametrize("reader", READERS)
def test_reader_mutated_samples(reader, tmp_path):
    rng = Random(reader)
    results = {is_accepted(reader, mutate_sample(reader, rng), tmp_path) for _ in range(300)}
    assert results == {True, False}


@pytest.mark.parametrize("reader", READERS)
@given(content=st.binary() | st.text(st.characters(codec="utf-8")).map(str.encode))
def test_reader_arbitrary_bytes(reader, tmp_path_factory, content):
    directory = tmp_path_factory.getbasetemp()
    assert is_accepted(reader, content, directory) == is_accepted(reader, content, directory)


@pytest.mark.parametrize(
    ("reader", "content", "expected"),
    [
        ("table", "x;y\n1;2\n2;1\n3;5\n" + "9" * 300 + "z;4\n", False),
        ("toml", 'corpora = "~nobody-here/a"\nsettings.vectors = "~nobody-here/v"', True),
    ],
    ids=["long number", "tilde"],
)
def test_reader_fuzzing_regressions(reader, content, expected, tmp_path):
    assert is_accepted(reader, content.encode(), tmp_path) == expected
