"""Other ways to write a grapheme: without diacritics, in another width, or in the other kana.

Each conversion returns its argument if there is no such form.
"""

import unicodedata
from contextlib import suppress
from functools import cache

import regex

from mojiscope.chars.unihan import find_ideograph_features, is_kanji

# The marks of other scripts, such as vowel signs and the voicing of kana, are never left out.
_HAS_OPTIONAL_MARKS = regex.compile(r"[\p{Latin}\p{Greek}\p{Cyrillic}\p{Arabic}\p{Hebrew}]")
_INDIVISIBLE_LETTERS = "Ййئؤۂۓ"
"""Unicode decomposes these, but writers treat the mark as part of the letter."""
_NONSPACING_MARK = regex.compile(r"\p{Mn}")
_LATIN_NAME_WITH_MARK = regex.compile(r"(LATIN \w+ LETTER \w) WITH (?!SMALL LETTER).+")
_WIDTH_FORMS = range(0xFF01, 0xFFE0)
_HIRAGANA = "".join(map(chr, range(ord("ぁ"), ord("ゖ") + 1))) + "ゝゞ"
_KATAKANA = "".join(map(chr, range(ord("ァ"), ord("ヶ") + 1))) + "ヽヾ"
_OTHER_KANA = str.maketrans(_HIRAGANA + _KATAKANA, _KATAKANA + _HIRAGANA)


@cache
def strip_diacritics(grapheme: str) -> str:
    """Return `grapheme` without accents, strokes or vowel points: é, ø and ı give e, o and i."""
    if not _HAS_OPTIONAL_MARKS.match(grapheme):
        return grapheme
    decomposed = grapheme.replace("ı", "i")
    if grapheme[0] not in _INDIVISIBLE_LETTERS:
        decomposed = unicodedata.normalize("NFD", decomposed)
    base = decomposed[0]
    # A stroke has no decomposition, so only the letter's name shows it.
    if match := _LATIN_NAME_WITH_MARK.fullmatch(unicodedata.name(base, "")):
        with suppress(KeyError):
            base = unicodedata.lookup(match[1])
    return base + _NONSPACING_MARK.sub("", decomposed[1:])


@cache
def _get_half_width_forms() -> dict[str, str]:
    """Map each full-width character to its half-width form."""
    forms = {}
    for character in map(chr, _WIDTH_FORMS):
        match unicodedata.decomposition(character).split():
            case "<wide>", code_point:
                forms[character] = chr(int(code_point, 16))
            case "<narrow>", code_point:
                forms[chr(int(code_point, 16))] = character
    return forms


def _convert_width(grapheme: str, forms: dict[str, str]) -> str:
    """Convert the letter or digit `grapheme` if `forms` has all of its decomposed parts."""
    parts = unicodedata.normalize("NFD", grapheme)
    if not grapheme[0].isalnum() or any(part not in forms for part in parts):
        return grapheme
    return unicodedata.normalize("NFC", "".join(forms[part] for part in parts))


@cache
def convert_to_half_width(grapheme: str) -> str:
    """Return the half-width form of `grapheme`: Ａ gives A, and ガ gives ｶﾞ."""
    return _convert_width(grapheme, _get_half_width_forms())


@cache
def convert_to_full_width(grapheme: str) -> str:
    """Return the full-width form of `grapheme`: A gives Ａ, and ｶﾞ gives ガ."""
    return _convert_width(grapheme, {half: full for full, half in _get_half_width_forms().items()})


def switch_kana(grapheme: str) -> str:
    """Return the katakana of the hiragana `grapheme`, and the reverse."""
    return grapheme.translate(_OTHER_KANA)


@cache
def find_radical(character: str) -> str:
    """Return the radical of `character`, or an empty string unless it is itself a kanji."""
    if not (character.isalpha() and is_kanji(character)):
        return ""
    features = find_ideograph_features(character)
    return features.radical if features else ""
