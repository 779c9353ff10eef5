"""The features `canonical_form` and `phonetic_series`, and the radicals of simplified forms."""

import hashlib
import lzma
from collections import Counter
from importlib.resources import files

import pytest

import mojiscope
from mojiscope.chars.features import Feature, FeatureRequest


def list_values(text, name):
    return [row[name] for row in mojiscope.features(text, name)]


@pytest.mark.parametrize(
    "forms",
    ["讀読读", "氣気气", "圖図图", "廣広广", "驛駅驿", "惡悪恶", "語语", "長长⻑⾧"],
)
def test_canonical_form_unites_traditional_japanese_and_simplified(forms):
    assert set(list_values(forms, "canonical_form")) == {forms[0]}


def test_canonical_form_keeps_other_characters_apart():
    assert list_values("川河講構はＡ𠮷", "canonical_form") == list("川河講構はＡ𠮷")


def test_phonetic_series_follows_phonetic_component():
    groups = ["溝講構購沟构", "青清晴情請请", "語语悟梧吾", "讀読读", "幅福副富"]
    series = [set(list_values(group, "phonetic_series")) for group in groups]
    assert [len(values) for values in series] == [1] * len(groups)
    assert len(set.union(*series) - {None}) == len(groups)


def test_phonetic_series_of_other_characters():
    assert list_values("か", "phonetic_series") == list_values("架", "phonetic_series")
    assert list_values("込", "phonetic_series") == [None]


@pytest.mark.parametrize("name", ["phonetic_series", "canonical_form"])
def test_controls_apply(name):
    kanji_only = Feature.from_request(FeatureRequest.parse(f"{name}:kanji"))
    assert [bool(kanji_only(character)) for character in "溝はa"] == [True, False, False]
    characters = "溝沟講讲構构清晴語语讀読读氣気气"
    control = kanji_only.permute_values(characters, seed=1)
    assert Counter(map(control, characters)) == Counter(map(kanji_only, characters))
    assert list(map(control, characters)) != list(map(kanji_only, characters))


def test_table_of_saved_models_is_unchanged():
    table = lzma.decompress((files("mojiscope.chars") / "data/han-forms-v2.xz").read_bytes())
    assert hashlib.sha256(table).hexdigest()[:16] == "7048ca7c5a3ac0b4"


def test_simplified_forms_have_full_radical_and_own_strokes():
    rows = mojiscope.features("钱红饭鸡间财轮顶骑鲜")
    assert "".join(row["radical"] for row in rows) == "金糸食鳥門貝車頁馬魚"
    assert [row["radical_strokes"] for row in rows] == [5, 3, 3, 5, 3, 4, 4, 6, 3, 8]
    assert [row["strokes"] for row in rows] == [10, 6, 7, 7, 7, 7, 8, 8, 11, 14]
