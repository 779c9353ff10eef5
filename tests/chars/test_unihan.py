"""The built-in features from the Unihan table."""

import sys
from collections import defaultdict
from functools import cache
from unicodedata import category, normalize

import pytest

import mojiscope
from mojiscope.chars.unihan import get_ideograph_features, is_kanji


def list_radical_strokes(text):
    return [row["radical_strokes"] for row in mojiscope.features(text, "radical_strokes")]


def test_features_published_example(cli):
    rows = cli("features", "溝幅は１０ｍｍ以上が必要と推定した。", "--json").json
    assert "".join(row["radical"] for row in rows) == "水巾水一雨艸艸人一力心襾止手宀丿大竹"
    assert "".join(str(row["radical_strokes"]) for row in rows) == "333183311246433136"
    assert rows[0] == {"char": "溝", "radical": "水", "radical_strokes": 3, "strokes": 13}


def test_features_assigned_code_points():
    characters = [
        character
        for character in map(chr, range(sys.maxunicode + 1))
        if category(character) not in ("Cn", "Co")
    ]
    distinct_features = set(map(get_ideograph_features, characters))
    radicals = {normalize("NFKC", chr(code)) for code in range(0x2F00, 0x2FD6)}
    assert {features.radical for features in distinct_features} == radicals
    assert all(
        features.radical_strokes >= 1 and features.strokes >= 1 for features in distinct_features
    )


def test_features_radical_signs(cli):
    rows = cli("features", "⻑⻄⻘⺠⺅⺡⻌㇐", "--json").json
    expected_rows = cli("features", "長西青民亻氵辶一", "--json").json
    assert [row | {"char": ""} for row in rows] == [row | {"char": ""} for row in expected_rows]
    signs = [sign for sign in map(chr, range(0x2E80, 0x2F00)) if category(sign) != "Cn"]
    assert [sign for sign in signs if not is_kanji(sign)] == ["⺀"]  # a repetition mark


def test_features_recent_ideographs(cli):
    rows = cli("features", "\U0002ebf0\U000323b0\U0002b81e", "--json").json
    assert [(row["radical"], row["strokes"]) for row in rows] == [("一", 4), ("一", 3), ("日", 8)]


def test_features_ideograph_beyond_table(cli):
    (row,) = cli("features", "\U00038000", "--json").json
    assert list(row.values())[1:] == [None, None, None]
    assert cli("features", "\U00038000", "--format", "opennmt").out == "\U00038000￨_￨_￨_\n"


def test_radical_strokes_mixed_conventions():
    assert list_radical_strokes("像修扱描") == [2, 2, 3, 3]
    # Of a radical's two forms, the count is that of the form in the character.
    assert list_radical_strokes("流泉慕慌都邑芝朗膜") == [3, 4, 4, 3, 2, 7, 3, 4, 4]


@pytest.mark.parametrize(
    ("radical", "expected_counts"),
    [
        ("人", {2}),
        ("口", {3}),
        ("木", {4}),
        ("手", {3, 4}),
        ("艸", {3, 6}),
        ("言", {2, 7}),
        ("金", {5, 8}),
        ("肉", {4, 6}),
    ],
)
def test_radical_strokes_real_forms(radical, expected_counts):
    assert count_radical_strokes()[radical] == expected_counts


@cache
def count_radical_strokes():
    """Map each radical to its stroke counts in the main block, without the paper's value for 以."""
    counts = defaultdict(set)
    for character in map(chr, range(0x4E00, 0xA000)):
        if character != "以":
            features = get_ideograph_features(character)
            counts[features.radical].add(features.radical_strokes)
    return counts


@pytest.mark.parametrize(
    ("characters", "kanji"),
    [
        ("かがゕカガヵｶ", "加"),
        ("つっづッﾂ", "川"),
        ("7７٧⑦", "七"),
        ("0〇", "零"),
        ("aZｍéß", "英"),
        ("。!ー😀 \u3099\ufe00ゝ™", "符"),
        ("ж한α", "字"),
        ("⽔", "水"),
        ("\uf900", "豈"),
        ("ヶ", "箇"),
    ],
)
def test_get_ideograph_features_proxy_kanji(characters, kanji):
    assert set(map(get_ideograph_features, characters)) == {get_ideograph_features(kanji)}


def test_get_ideograph_features_simplified_and_rare():
    assert get_ideograph_features("语") == ("言", 2, 9)
    assert get_ideograph_features("𠮷") == ("口", 3, 6)
