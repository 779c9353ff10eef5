"""Removal of subword and word segmentation from a translation system's output."""

from collections.abc import Sequence

import regex

_JOINER_PATTERNS = (
    regex.compile(r"(?<=[^\s@])@@(?: |$)"),  # subword-nmt and fastBPE
    regex.compile(r"(?<=\S) ##(?=\w)"),  # WordPiece
    regex.compile(r" ?￭ ?"),  # OpenNMT
)
_WORD_START_MARKER = "▁"  # SentencePiece
_CJK = r"[\p{Han}\p{Hiragana}\p{Katakana}ー、-〿！-／：-？]"
_SPACE_IN_CJK = regex.compile(rf"(?<={_CJK}) (?={_CJK})")
_CJK_BIGRAM = regex.compile(rf"{_CJK}(?={_CJK})")


def join_subwords(lines: Sequence[str], references: Sequence[str]) -> list[str]:
    """Return `lines` with their subwords joined.

    A marker is ordinary text if it is rare in `lines` and also occurs in `references`.
    """
    line_count = sum(1 for line in lines if line)
    if sum(1 for line in lines if _WORD_START_MARKER in line) > line_count / 2:
        return [line.replace(" ", "").replace(_WORD_START_MARKER, " ").strip() for line in lines]
    for joiner in _JOINER_PATTERNS:
        marked_count = sum(1 for line in lines if joiner.search(line))
        is_frequent = marked_count > line_count / 10
        if is_frequent or (marked_count and not any(map(joiner.search, references))):
            return [joiner.sub("", line) for line in lines]
    return list(lines)


def is_segmented(lines: Sequence[str]) -> bool:
    """Return whether spaces separate the words of the Chinese or Japanese text in `lines`."""
    text = "\n".join(lines)
    space_count = len(_SPACE_IN_CJK.findall(text))
    return space_count > 0 and space_count > len(_CJK_BIGRAM.findall(text)) / 3


def match_segmentation(lines: Sequence[str], other_lines: Sequence[str]) -> list[str]:
    """Return `lines` without spaces between CJK characters, unless `other_lines` has them too."""
    if is_segmented(lines) and not is_segmented(other_lines):
        return [_SPACE_IN_CJK.sub("", line) for line in lines]
    return list(lines)
