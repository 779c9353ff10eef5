"""The tokenizer's graphemes and multiword tokens."""

import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st

from mojiscope.models.tokenizer.graphemes import split_graphemes, stream_graphemes
from mojiscope.models.tokenizer.multiword import ExpansionTable

_FRAGMENTS = [*"a 語\n.\u0301\u200d\xa0\x1c\u0600🇯👩", "https://a.b/c?d", " " * 20]


@given(st.lists(st.sampled_from(_FRAGMENTS), max_size=80).map("".join), st.integers(1, 30))
def test_streamed_graphemes_equal_those_of_whole_text(text, chunk_length):
    chunks = [text[start : start + chunk_length] for start in range(0, len(text), chunk_length)]
    graphemes = list(stream_graphemes(chunks))
    assert graphemes == split_graphemes(text.rstrip() + " ")
    assert "".join(graphemes).rstrip() == text.rstrip()


def test_graphemes_are_clusters_or_urls():
    text = "e\u0301か\u3099👩\u200d👩\u200d👧🇯🇵🇫🇷"
    assert split_graphemes(text) == regex.findall(r"\X", text)
    assert split_graphemes("(https://a.b/c?d=1).") == ["(", "https://a.b/c?d=1", ")", "."]


@pytest.mark.parametrize(
    ("form", "expected"),
    [("Du", ["De", "le"]), ("DU", ["DE", "LE"]), ("McA's", ["McA", "'s"]), ("au", None)],
)
def test_expansion_follows_letter_case(form, expected):
    assert ExpansionTable(["du\tde\tle", "mca's\tmca\t's"]).get_words(form) == expected


def test_expansion_of_one_capital_capitalizes_first_word():
    assert ExpansionTable(["à\ta\ta"]).get_words("À") == ["A", "a"]
