"""Lines of raw text: one side of a parallel corpus, or the input of a translator."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, islice
from unicodedata import normalize

import regex

from mojiscope.corpora import factored
from mojiscope.corpora.corpus import ReadOptions
from mojiscope.corpora.examples import Text
from mojiscope.errors import UserError

_SAMPLE_LINE_COUNT = 50
_CJK_WORD = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}ー]{2}")
_CONCLUSIVE_TOKEN_COUNT = 30
"""Word-segmented text with this many tokens has a word of two characters."""


def read_texts(lines: Iterable[str], source: str, options: ReadOptions) -> Iterator[Text]:
    """Yield each of `lines`, stripped. The first lines set the format; errors name `source`."""
    sample, all_lines = _peek_sample(lines)
    if feature_count := _count_features(sample):
        yield from factored.parse_lines(all_lines, feature_count, source)
    else:
        yield from map(Text, _normalize_lines(all_lines, sample, source, options))


def read_sentences(lines: Iterable[str], source: str, options: ReadOptions) -> list[str]:
    """Read `lines` of `source` as `read_texts` does, and return strings without their features."""
    sample, all_lines = _peek_sample(lines)
    if feature_count := _count_features(sample):
        return [str(text.tokens) for text in factored.parse_lines(all_lines, feature_count, source)]
    return list(_normalize_lines(all_lines, sample, source, options))


def _peek_sample(lines: Iterable[str]) -> tuple[list[str], Iterator[str]]:
    """Strip `lines`. Return the first non-empty ones, and an iterator over all of them."""
    stripped_lines = map(str.strip, lines)
    first_lines = list(islice(stripped_lines, _SAMPLE_LINE_COUNT))
    sample = [line for line in first_lines if line]
    return sample, chain(first_lines, stripped_lines)


def _count_features(sample: list[str]) -> int:
    """Return the number of features per character in `sample`; 0 for raw text."""
    if not sample or not factored.is_factored(sample[0]):
        return 0
    return sample[0].split(" ")[0].count(factored.FEATURE_SEPARATOR)


def _normalize_lines(
    lines: Iterator[str], sample: list[str], source: str, options: ReadOptions
) -> Iterator[str]:
    """Return `lines` of `source` in NFC, joined if `options.spaced` applies to their `sample`."""
    is_split = _is_split_into_characters(sample, options)
    if is_split and not options.spaced and any(len(line.split()) > 3 for line in sample):
        raise UserError(
            f"{source} is already split into characters or short words by spaces, and raw text "
            "is expected. Add `spaced=True` to remove the spaces."
        )
    normalized_lines = map(partial(normalize, "NFC"), lines)
    if is_split and options.spaced:
        return (normalize("NFC", _join_characters(line)) for line in normalized_lines)
    return normalized_lines


def _is_split_into_characters(sample: list[str], options: ReadOptions) -> bool:
    """Return whether the spaces in `sample` separate characters, and not words."""
    tokens = normalize("NFC", " ".join(sample)).split()
    single_character_fraction = list(map(len, tokens)).count(1) / max(1, len(tokens))
    # Even with `spaced`, the other side of a corpus may be ordinary words.
    threshold = 0.5 if options.spaced else 0.8
    if single_character_fraction <= threshold:
        return False
    cjk_word_count = sum(1 for token in tokens if _CJK_WORD.search(token))
    has_words = cjk_word_count >= 0.05 * len(tokens)
    if options.tokenized:
        return not has_words and (options.spaced or len(tokens) >= _CONCLUSIVE_TOKEN_COUNT)
    # A model that was trained on raw text cannot read segmented words either.
    return options.spaced or bool(options.known_words) or not has_words


def _join_characters(line: str) -> str:
    """Remove the separators from `line`. A real space is `▁`, or a space between two separators."""
    has_alternating_spaces = not line[1::2].strip(" ")
    joined = line[::2] if has_alternating_spaces else line.replace(" ", "")
    return joined.replace("▁", " ")
