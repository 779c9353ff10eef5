"""Noise that people produce: typing errors, and other ways to write the same word.

Each function rewrites one word as one word, in whole graphemes. It returns the word unchanged only
if no random draw could change it, so one call tells whether the noise applies to a word.
"""

import unicodedata
from collections.abc import Callable, Sequence
from functools import cache
from itertools import pairwise

import regex

from mojiscope.chars import variants
from mojiscope.chars.resegmentation import mark_for_resegmentation
from mojiscope.probing.context import ProbeContext

_GRAPHEME = regex.compile(r"\X")


@cache
def _is_letter(grapheme: str) -> bool:
    """Return whether `grapheme` is a letter that stays a separate grapheme wherever it moves.

    A consonant with a final virama, or a single jamo, would merge with its new neighbour.
    """
    return grapheme[0].isalpha() and len(_GRAPHEME.findall(grapheme * 2)) == 2


def _split_word(word: str) -> tuple[list[str], list[int]]:
    """Return the graphemes of `word`, and the indices of those that are letters."""
    graphemes = _GRAPHEME.findall(word)
    return graphemes, [index for index, grapheme in enumerate(graphemes) if _is_letter(grapheme)]


def transpose_letters(word: str, context: ProbeContext) -> str:
    """Exchange two adjacent letters of `word` that differ."""
    graphemes, letter_indices = _split_word(word)
    index_pairs = [
        (left, right)
        for left, right in pairwise(letter_indices)
        if right == left + 1 and graphemes[left] != graphemes[right]
    ]
    if not index_pairs:
        return word
    left, right = context.choice(index_pairs)
    graphemes[left], graphemes[right] = graphemes[right], graphemes[left]
    return "".join(graphemes)


def drop_letter(word: str, context: ProbeContext) -> str:
    """Remove a letter of `word` that is adjacent to another, so that no part of it disappears."""
    graphemes, letter_indices = _split_word(word)
    index_pairs = [(left, right) for left, right in pairwise(letter_indices) if right == left + 1]
    if not index_pairs:
        return word
    del graphemes[context.choice(sorted({*pair for pair in index_pairs}))]
    return "".join(graphemes)


def double_letter(word: str, context: ProbeContext) -> str:
    """Repeat one letter of `word`."""
    graphemes, letter_indices = _split_word(word)
    if not letter_indices:
        return word
    graphemes[context.choice(letter_indices)] *= 2
    return "".join(graphemes)


def shuffle_interior(word: str, context: ProbeContext) -> str:
    """Put the letters of `word`, except the first and the last, in another order."""
    graphemes, letter_indices = _split_word(word)
    interior_indices = letter_indices[1:-1]
    letters = [graphemes[index] for index in interior_indices]
    if len(set(letters)) < 2:
        return word
    shuffled_letters = list(letters)
    while shuffled_letters == letters:
        context.shuffle(shuffled_letters)
    for index, letter in zip(interior_indices, shuffled_letters, strict=True):
        graphemes[index] = letter
    return "".join(graphemes)


def convert_graphemes(convert: Callable[[str], str], word: str, context: ProbeContext) -> str:
    """Apply `convert` to every grapheme of `word`."""
    return unicodedata.normalize("NFC", "".join(map(convert, _GRAPHEME.findall(word))))


def convert_to_lowercase(word: str, context: ProbeContext) -> str:
    """Remove the case of `word`. Turkish İ becomes i, where `str.lower` would add a dot."""
    return unicodedata.normalize("NFC", word.replace("İ", "i").lower())


def resegment_word(word: str, context: ProbeContext) -> str:
    """Keep `word`, and make a subword tokenizer split it into single characters."""
    return mark_for_resegmentation(word) if len(_GRAPHEME.findall(word.strip())) > 1 else word


def replace_kanji(word: str, context: ProbeContext, *, same_radical: bool) -> str:
    """Replace one kanji of `word` with another of the probed text, with or without its radical.

    From one seed, both values of `same_radical` replace the same kanji of the same words.
    """
    graphemes, letter_indices = _split_word(word)
    kanji_by_radical = context.kanji_by_radical
    radicals = {index: variants.find_radical(graphemes[index][0]) for index in letter_indices}
    indices = [index for index, radical in radicals.items() if radical in kanji_by_radical]
    if not indices or len(kanji_by_radical) < 2:
        return word
    index = _choose_item(indices, context)
    own_group = kanji_by_radical[radicals[index]]
    if same_radical:
        candidates = own_group.replace(graphemes[index][0], "")
    else:
        candidates = "".join(kanji_by_radical.values()).replace(own_group, "")
    graphemes[index] = _choose_item(candidates, context)
    return "".join(graphemes)


def _choose_item[T](items: Sequence[T], context: ProbeContext) -> T:
    """Choose one of `items`. Unlike `choice`, this always consumes one number of `context`."""
    return context.choices(items)[0]
