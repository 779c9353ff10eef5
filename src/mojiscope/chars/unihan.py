"""The radical and stroke counts of any character.

A character that is not a kanji takes the features of one: the rules are those of Zhang and
Matsumoto, completed so that they cover all of Unicode.
"""

import lzma
import unicodedata
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import regex

FEATURE_VERSION = 2
"""The version of new features. Each version has its own table, since saved models depend on it."""

_DATA_DIRECTORY = files("mojiscope.chars") / "data"
_ENTRY_BYTES = 3  # radical number, radical strokes, total strokes
_KANGXI_RADICALS_START = 0x2F00
_NUMERALS = "零一二三四五六七八九"
_LATIN_PROXY = "英"
_SYMBOL_PROXY = "符"
_OTHER_LETTER_PROXY = "字"
# 〆 comes from 占, and the small ヶ abbreviates 箇. 々 is a cursive 仝.
_SPECIAL_PROXIES = {"〇": "零", "〆": "占", "々": "仝", "ヶ": "箇", "ゖ": "箇"}
_IDEOGRAPHIC_PLANES = range(0x20000, 0x40000)  # where Unicode adds ideographs
_KANA_NAME = regex.compile(r"(HIRAGANA|KATAKANA) LETTER (?:SMALL )?(\w+)")
_LATIN_CHARACTER = regex.compile(r"\p{Latin}")
_SCRIPTLESS_CHARACTER = regex.compile(r"[\p{Common}\p{Inherited}\p{Lm}]")


class IdeographFeatures(NamedTuple):
    """A kanji's Kangxi radical, that radical's strokes as written in it, and all its strokes."""

    radical: str
    radical_strokes: int
    strokes: int


@cache
def _load_table(version: int) -> bytes:
    return lzma.decompress((_DATA_DIRECTORY / f"unihan-v{version}.xz").read_bytes())


@cache
def _load_kana_origins() -> dict[str, str]:
    """Map each basic kana to the kanji that it derives from."""
    lines = (_DATA_DIRECTORY / "kana.tsv").read_text(encoding="utf-8").splitlines()
    return {line[0]: line[2] for line in lines if not line.startswith("#")}


def _get_entry(character: str, version: int) -> bytes:
    """Return the table entry of `character`, which is zero or empty for a non-ideograph."""
    offset = _ENTRY_BYTES * ord(character)
    return _load_table(version)[offset : offset + _ENTRY_BYTES]


def _get_base_character(character: str) -> str:
    """Strip the width and diacritics of `character`. A Kangxi radical becomes its ideograph."""
    return unicodedata.normalize("NFKD", character)[0]


def is_kanji(character: str, version: int = FEATURE_VERSION) -> bool:
    """Check whether feature `version` counts `character` as an ideograph or a form of one."""
    if version > 1 and ord(character) in _IDEOGRAPHIC_PLANES:
        return True
    return any(_get_entry(_get_base_character(character), version))


def get_proxy_kanji(character: str, version: int = FEATURE_VERSION) -> str:
    """Return the kanji whose features `character` takes in feature `version`."""
    base = _get_base_character(character)
    if is_kanji(base, version):
        return base
    if base in _SPECIAL_PROXIES:
        return _SPECIAL_PROXIES[base]
    if match := _KANA_NAME.fullmatch(unicodedata.name(base, "")):
        return _get_kana_proxy(script=match[1], syllable=match[2])
    if character.isdigit():
        return _NUMERALS[unicodedata.digit(character)]
    if character.isalpha() and _LATIN_CHARACTER.match(base):
        return _LATIN_PROXY
    is_letter_or_mark = unicodedata.category(character).startswith(("L", "M"))
    if is_letter_or_mark and not _SCRIPTLESS_CHARACTER.match(base):
        return _OTHER_LETTER_PROXY
    return _SYMBOL_PROXY


def _get_kana_proxy(script: str, syllable: str) -> str:
    """Return the origin of the full-size kana of `script` and `syllable`, in Unicode's naming."""
    try:
        kana = unicodedata.lookup(f"{script} LETTER {syllable}")
        return _load_kana_origins()[kana]
    except KeyError:
        return _OTHER_LETTER_PROXY


def find_ideograph_features(
    character: str, version: int = FEATURE_VERSION
) -> IdeographFeatures | None:
    """Return the features of `character` in `version`; None for an ideograph beyond its table."""
    entry = _get_entry(get_proxy_kanji(character, version), version)
    if not any(entry):
        return None
    radical_number, radical_strokes, strokes = entry
    radical_sign = chr(_KANGXI_RADICALS_START + radical_number - 1)
    return IdeographFeatures(_get_base_character(radical_sign), radical_strokes, strokes)


def get_unihan_value(field: str, character: str, version: int) -> str | int | None:
    """Return one `field` of the features of `character` in `version`, or None if it has none."""
    features = find_ideograph_features(character, version)
    return None if features is None else features[IdeographFeatures._fields.index(field)]


def get_ideograph_features(character: str) -> IdeographFeatures:
    """Return the current features of `character`, which must not be beyond the table."""
    features = find_ideograph_features(character)
    if features is None:
        raise KeyError(f"The Unihan table has no entry for U+{ord(character):04X}.")
    return features
