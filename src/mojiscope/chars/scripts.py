"""The script and the writing system of a text."""

from collections import Counter
from collections.abc import Mapping
from functools import cache

import regex

_SCRIPTS_BY_SYSTEM = {
    "alphabet": "Latin Cyrillic Greek Armenian Georgian Coptic Gothic Glagolitic Hangul "
    "Mongolian Old_Turkic Old_Italic Runic Ogham Tifinagh Nko Adlam Ol_Chiki",
    "abjad": "Arabic Hebrew Syriac Phoenician Imperial_Aramaic Ugaritic Samaritan",
    "abugida": "Devanagari Bengali Gurmukhi Gujarati Oriya Tamil Telugu Kannada Malayalam Sinhala "
    "Thai Lao Tibetan Myanmar Khmer Ethiopic Thaana Javanese Balinese Canadian_Aboriginal",
    "syllabary": "Hiragana Katakana Cherokee Yi Vai",
    "logographic": "Han Cuneiform Egyptian_Hieroglyphs Tangut",
}
_SYSTEM_BY_SCRIPT = {
    script: system for system, scripts in _SCRIPTS_BY_SYSTEM.items() for script in scripts.split()
}
_SCRIPT_PATTERN = regex.compile(
    "|".join(rf"(?P<{name}>\p{{{name}}})" for name in _SYSTEM_BY_SCRIPT)
)
_SCRIPT_RUN = regex.compile(
    r"(?:(?:(?=\p{Han})\X)+"
    r"|(?:(?=\p{Hiragana})\X)+"
    r"|(?:(?=[\p{Katakana}ーｰ])\X)+"
    r"|(?:(?![\p{Han}\p{Hiragana}\p{Katakana}])(?=\w)\X)+"
    r"|\X)(?:(?=\s)\X)*"
)


def split_script_runs(line: str) -> list[str]:
    """Split the raw text `line` at spaces and punctuation, and between kanji, kana and the rest.

    Each part keeps the spaces after it, so that the parts concatenate to `line`.
    """
    return _SCRIPT_RUN.findall(line)


def detect_main_script(character_counts: Mapping[str, int]) -> str:
    """Return the Unicode script of most letters in `character_counts`.

    Han counts as `Japanese` if there is more than one kana for every ten Han characters.
    """
    script_counts: Counter[str] = Counter()
    for character, count in character_counts.items():
        if character.isalpha():
            script_counts[get_script(character)] += count
    kana_count = script_counts.pop("Hiragana", 0) + script_counts.pop("Katakana", 0)
    if kana_count > script_counts["Han"] / 10:
        script_counts["Japanese"] = kana_count + script_counts.pop("Han", 0)
    if not script_counts:
        return "Other"
    main_script, _ = script_counts.most_common(1)[0]
    return main_script.replace("_", " ")


def get_writing_system(script: str) -> str:
    """Return the type of `script`: alphabet, abjad, abugida, syllabary, logographic or other."""
    if script == "Japanese":
        script = "Han"
    return _SYSTEM_BY_SCRIPT.get(script.replace(" ", "_"), "other")


@cache
def get_script(letter: str) -> str:
    """Return the Unicode script of `letter`, or `Other`."""
    match = _SCRIPT_PATTERN.match(letter)
    return str(match.lastgroup) if match else "Other"
