"""Spans and tag schemes."""

import pytest

from mojiscope.corpora.entity_tags import convert_tags, detect_scheme, extract_spans

SPANS = [(0, 3, "A"), (3, 4, "A"), (5, 6, "B"), (6, 8, "A")]
TAGS_BY_SCHEME = {
    "BIO": "B-A I-A I-A B-A O B-B B-A I-A",
    "IOB1": "I-A I-A I-A B-A O I-B I-A I-A",
    "BIOES": "B-A I-A E-A S-A O S-B B-A E-A",
    "BILOU": "B-A I-A L-A U-A O U-B B-A L-A",
    "BMES": "B-A M-A E-A S-A O S-B B-A E-A",
}


@pytest.mark.parametrize("scheme", TAGS_BY_SCHEME)
def test_scheme_is_read_detected_and_written(scheme):
    tags = TAGS_BY_SCHEME[scheme].split()
    assert extract_spans(tags) == SPANS
    assert detect_scheme([tags]) == scheme
    for other_tags in TAGS_BY_SCHEME.values():
        assert convert_tags(other_tags.split(), scheme) == tags


def test_detect_scheme_with_stray_inside_tag():
    assert detect_scheme([["B-A"], ["I-A"], ["O", "B-B"]]) == "BIO"
    assert detect_scheme([["O"]]) is None


def test_convert_tags_without_types():
    assert convert_tags(["I", "I", "B", "O", "I"], "BIO") == ["B", "I", "B", "O", "B"]
