"""The reasons to leave a sentence pair out of a downloaded parallel corpus."""

from collections.abc import Iterable, Sequence

import regex

from mojiscope import limits
from mojiscope.corpora.language_codes import detect_script, find_script

type Pair = tuple[str, str]

_UNDECODABLE_OR_CONTROL = regex.compile("[\x00-\x08\x0e-\x1f\ufffd]")
_LETTER = regex.compile(r"\p{L}")
_KANA_RUN = regex.compile("[ぁ-ゖァ-ヺ]+")
_DENSE_RUN = regex.compile(r"[\p{Han}\p{Hangul}]+")
_DENSE_CHARACTER_WEIGHT = 3
"""An ideograph or a Hangul syllable is about as much text as this many letters."""
_LENGTH_OFFSET = 10
"""Added to both lengths, since the ratio of two short lines varies widely."""
_MAX_LENGTH_RATIO = 3
_MAX_KANA_FRACTION_IN_CHINESE = 1 / 3
_MAX_KANJI_WITHOUT_KANA = 20


class _ScriptCheck:
    """Accepts the usual script of `language`, and the main script of the lines in `sample`."""

    def __init__(self, language: str, sample: Iterable[str]) -> None:
        self._scripts = {find_script(language), detect_script(sample)} - {None}
        letter_classes = "".join(filter(None, map(_find_letter_class, self._scripts)))
        self._expected_letter = regex.compile(f"[{letter_classes}]") if letter_classes else _LETTER

    def accepts(self, line: str) -> bool:
        """Return whether `line` can be in this language. Numbers and symbols alone can."""
        if not self._expected_letter.search(line):
            return not _LETTER.search(line)
        if "Japanese" in self._scripts:
            has_kana = _KANA_RUN.search(line) is not None
            return has_kana or _count_matched(_DENSE_RUN, line) <= _MAX_KANJI_WITHOUT_KANA
        if "Han" in self._scripts:
            return _count_matched(_KANA_RUN, line) <= _MAX_KANA_FRACTION_IN_CHINESE * len(line)
        return True


def _find_letter_class(script: str | None) -> str | None:
    """Return the members of a character class for `script`; None if Unicode has no such script."""
    if script == "Japanese":
        return r"\p{Han}\p{Hiragana}\p{Katakana}"
    letter_class = rf"\p{{sc={script}}}"
    try:
        regex.compile(letter_class)
    except regex.error:
        return None
    return letter_class


def _count_matched(pattern: regex.Pattern[str], line: str) -> int:
    return sum(map(len, pattern.findall(line)))


def _compute_weighted_length(line: str) -> int:
    dense_count = _count_matched(_DENSE_RUN, line)
    return len(line) + (_DENSE_CHARACTER_WEIGHT - 1) * dense_count + _LENGTH_OFFSET


class PairCleaner:
    """Checks pairs in the two `languages`. `sample` has some of them, and shows their scripts."""

    def __init__(self, languages: tuple[str, str], sample: Sequence[Pair]) -> None:
        self._source_check = _ScriptCheck(languages[0], (source for source, _ in sample))
        self._target_check = _ScriptCheck(languages[1], (target for _, target in sample))

    def find_defect(self, source: str, target: str) -> str | None:
        """Return why the pair is unusable, as a phrase that follows a count; None if it is not."""
        if not source or not target:
            return "with an empty side"
        if max(len(source), len(target)) > limits.MAX_SENTENCE_WORDS:
            return f"with over {limits.MAX_SENTENCE_WORDS:,} characters"
        if _UNDECODABLE_OR_CONTROL.search(source + target):
            return "with undecodable bytes or control characters"
        if not (self._source_check.accepts(source) and self._target_check.accepts(target)):
            return "in the wrong script"
        shorter, longer = sorted(map(_compute_weighted_length, (source, target)))
        if longer > _MAX_LENGTH_RATIO * shorter:
            return "with an impossible length ratio"
        return None
