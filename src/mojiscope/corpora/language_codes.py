"""Language codes and names, from CLDR, and the scripts that languages are written in."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache

import regex
lazy from babel.core import Locale, get_global

from mojiscope.chars.scripts import detect_main_script

UNSPACED_SCRIPTS = ("Han", "Japanese", "Thai", "Lao", "Khmer", "Myanmar", "Tibetan", "Yi")
"""The scripts that put no spaces between words."""
_UNSPACED_LETTER = regex.compile(
    r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}\p{Yi}]"
)
_SCRIPT_NAMES = {
    "Hans": "Han",
    "Hant": "Han",
    "Hani": "Han",
    "Jpan": "Japanese",
    "Kana": "Japanese",
    "Kore": "Hangul",
    "Laoo": "Lao",
    "Khmr": "Khmer",
    "Mymr": "Myanmar",
    "Tibt": "Tibetan",
    "Yiii": "Yi",
}
_TAG = re.compile(r"([a-z]{2,3})(_[a-z]{4})?(_[a-z]{2}|_\d{3})?")
_NONSTANDARD_CODES = {"jp": "ja", "cn": "zh", "zhs": "zh", "zht": "zh"}
_NAME_LOCALES = "vi th hi ar tr cs pl uk ru nl it pt es fr de ko zh_Hant zh ja en"
_EXTRA_NAMES = {
    "mandarin": "zh",
    "farsi": "fa",
    "汉语": "zh",
    "漢語": "zh",
    "日文": "ja",
    "英文": "en",
}


def normalize_tag(tag: str) -> str:
    """Return `tag` in lower case with underscores: `zh-CN` becomes `zh_cn`."""
    return tag.lower().replace("-", "_")


def find_language(tag: str) -> str | None:
    """Return the canonical code for a `tag` such as `jpn` or `ja_JP`; None if it names none."""
    match = _TAG.fullmatch(normalize_tag(tag))
    if not match or match[1] == "src":  # `src` is also a retired code for Sardinian
        return None
    code = _NONSTANDARD_CODES.get(match[1], match[1])
    code = str(get_global("language_aliases").get(code, code)).partition("_")[0]
    return code if code in Locale("en").languages else None


def find_language_by_name(name: str) -> str | None:
    """Return the code of the language called `name` in English or another major language."""
    return _load_codes_by_name().get(name.casefold())


@cache
def _load_codes_by_name() -> dict[str, str]:
    """Map the case-folded language names of `_NAME_LOCALES` to codes. Later locales win."""
    codes = dict(_EXTRA_NAMES)
    for locale in _NAME_LOCALES.split():
        for code, name in Locale.parse(locale).languages.items():
            # Most short names of minor languages are also ordinary words, such as `Even`.
            if len(code.partition("_")[0]) == 2 or len(name) > 6 or not name.isascii():
                codes[name.casefold()] = code
    return codes


def find_script(tag: str) -> str | None:
    """Return the usual script of the language `tag`, or the script that `tag` names."""
    code = find_language(tag)
    if code is None:
        return None
    likely_tag = get_global("likely_subtags").get(code, "")
    subtags = [*normalize_tag(tag).split("_"), *likely_tag.split("_")]
    script = next((subtag.title() for subtag in subtags if len(subtag) == 4), None)
    return script and _SCRIPT_NAMES.get(script, script)


def detect_script(lines: Iterable[str]) -> str | None:
    """Return the script of most of the text in `lines`."""
    return detect_script_from_counts(Counter("".join(lines)))


def detect_script_from_counts(character_counts: Mapping[str, int]) -> str | None:
    """Return the script of most of a text, given its `character_counts`."""
    # An ideograph is about as much text as four letters. Without the weight, Chinese that quotes
    # identifiers would count as Latin.
    weighted_counts = {
        character: 4 * count if _UNSPACED_LETTER.match(character) else count
        for character, count in character_counts.items()
    }
    script = detect_main_script(weighted_counts)
    return None if script == "Other" else script


def count_lines_in_script(lines: Iterable[str], script: str) -> int:
    """Count the `lines` that have a letter of `script`; for Japanese, a kana."""
    pattern = "[ぁ-ゖァ-ヺ]" if script == "Japanese" else rf"\p{{sc={script}}}"
    try:
        letter = regex.compile(pattern)
    except regex.error:  # a script code that Unicode does not assign to characters
        return 0
    return sum(1 for line in lines if letter.search(line))
