"""Feature versions, which keep saved models and studies valid when values change."""

import hashlib
import sys

import pytest

from mojiscope.chars.features import FeatureRequest
from mojiscope.chars.unihan import find_ideograph_features, is_kanji

# Computed with the release that had only version 1, over every code point.
VERSION_1_HASH = "f6158d77fde2ecd6a43fce1f7c956ea0f8e2f4704850a7930b5dd12da7d55acb"


def test_version_1_every_code_point():
    digest = hashlib.sha256()
    for character in map(chr, range(sys.maxunicode + 1)):
        radical, radical_strokes, strokes = find_ideograph_features(character, 1)
        digest.update(f"{radical} {radical_strokes} {strokes} {is_kanji(character, 1)}\n".encode())
    assert digest.hexdigest() == VERSION_1_HASH


def test_get_version_without_file():
    assert FeatureRequest.parse("radical:random").get_version() == 2
    assert FeatureRequest.parse("parts.tsv@0123456789abcdef:kanji").get_version() == 1


@pytest.mark.parametrize(
    ("text", "controls", "expected_version"),
    [
        ("明\t日,月\n林\t1,2,3\n", "", 1),
        ("明\t0,5\n", "", 2),
        ("char\tpart\tnotes\n明\t日\n", "", 1),
        ("char\tpart\tnotes\n明\t日\tcheck it\n", "", 2),
        ('明\t日\n"\tq\n"\tp\n', "", 2),
        ("明\t日\n", ":kanji", 1),
        ("⻑\t長\n", "", 1),
        ("⻑\t長\n", ":kanji", 2),
    ],
)
def test_get_version_feature_file(tmp_path, text, controls, expected_version):
    (path := tmp_path / "parts.tsv").write_text(text)
    assert FeatureRequest.parse(f"{path}{controls}").get_version() == expected_version


def test_get_version_edited_file(tmp_path):
    (path := tmp_path / "parts.tsv").write_bytes("明\t日\n".encode("shift_jis"))
    request = FeatureRequest.parse(str(path))
    assert request.get_version("shift_jis") == 1
    path.write_bytes("明\t0,5\n".encode("shift_jis"))
    assert request.get_version("shift_jis") == 2
