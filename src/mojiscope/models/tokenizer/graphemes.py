"""The tokenizer's input symbols, and the n-gram features around each.

A *grapheme* here is an extended grapheme cluster or a URL, with the whitespace that follows it. So
no boundary can fall inside a cluster, and joining the graphemes gives back the text.
"""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from zlib import crc32

import numpy as np
import regex
from numpy.typing import NDArray

from mojiscope import limits
from mojiscope.corpora.segmentation import ends_paragraph
from mojiscope.data.factorization import factorize
from mojiscope.models.hashing import HASH_MULTIPLIER, Hashes

type Graphemes = NDArray[np.void]
"""A structured array with the fields of `_GRAPHEME_FIELDS`."""

_SPACE = r"[\s\x1c-\x1f]"  # as `str.isspace` defines it
_URL = r"https?://[!#-;=?-~]{0,500}(?=[A-Za-z0-9/])\X"
_GRAPHEME = regex.compile(
    rf"(?:\A{_SPACE}*+)?(?!{_SPACE})(?:{_URL}|\X(?<!{_SPACE})|.){_SPACE}*", regex.DOTALL
)
_UNSPACED_LINE_END = regex.compile(
    r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー、，]\p{M}*\n"
)
_UNFINISHED_COUNT = 16
"""The next chunk of a stream can change this many graphemes, by completing a cluster or a URL."""
_GRAPHEME_FIELDS = np.dtype(
    [
        ("symbol", np.uint64),
        ("lowercase", np.uint64),
        ("script", np.uint64),  # or the class of a digit or a punctuation mark
        ("is_upper", bool),
        ("has_space", bool),  # as the network sees it
        ("has_whitespace", bool),
        ("ends_paragraph", bool),
    ]
)
SHAPE_FEATURE = 0
"""The column of `compute_feature_keys` with the classes of a grapheme and of the next one."""


def split_graphemes(text: str) -> list[str]:
    """Return the graphemes of `text`. The first one also has any whitespace before it."""
    graphemes: list[str] = _GRAPHEME.findall(text)
    return graphemes


def stream_graphemes(chunks: Iterable[str]) -> Iterator[str]:
    """Yield the graphemes of the text in `chunks`. A single space replaces its final whitespace."""
    pending = ""
    for chunk in chunks:
        pending += chunk
        if not chunk.strip():
            continue
        graphemes = split_graphemes(pending)
        pending = "".join(graphemes[-_UNFINISHED_COUNT:])
        yield from graphemes[:-_UNFINISHED_COUNT]
        if len(graphemes[-1].strip()) > limits.MAX_WORD_CHARACTERS:
            break  # The reader refuses this word, so the rest of it is not needed.
    yield from split_graphemes(pending.rstrip() + " ")


def describe_graphemes(graphemes: Sequence[str]) -> Graphemes:
    """Return the properties of each of `graphemes`, which do not depend on its normal form."""
    distinct_graphemes, indices = factorize(graphemes)
    return np.array(list(map(_describe_grapheme, distinct_graphemes)), _GRAPHEME_FIELDS)[indices]


def _describe_grapheme(grapheme: str) -> tuple[int | bool, ...]:
    symbol = unicodedata.normalize("NFC", grapheme.strip())
    has_whitespace = grapheme[-1].isspace()
    # In a script without spaces, a line is wrapped at any character.
    has_space = has_whitespace and not _UNSPACED_LINE_END.fullmatch(grapheme)
    return (
        crc32(symbol.encode()),
        crc32(symbol.lower().encode()),
        crc32(_get_script(symbol[0]).encode()),
        symbol[0].isupper(),
        has_space,
        has_whitespace,
        ends_paragraph(grapheme),
    )


@lru_cache(2**16)
def _get_script(character: str) -> str:
    """Return the first word of the Unicode name of a letter, or the class of another character."""
    if character.isalpha():
        return unicodedata.name(character, "").replace("-", " ").partition(" ")[0]
    return "digit" if character.isnumeric() else "punctuation"


def compute_feature_keys(graphemes: Graphemes) -> Hashes:
    """Return hashes (grapheme_count, feature_count) of the n-grams around the end of each grapheme.

    Besides n-grams of graphemes there are those of *runs*: graphemes of one script without a
    space, such as a French word or a Vietnamese syllable. No n-gram crosses a paragraph's end.
    """
    is_last = graphemes["ends_paragraph"].copy()
    is_last[-1] = True

    def get_next(values: Hashes) -> Hashes:
        return np.where(is_last, np.uint64(0), np.roll(values, -1))

    def get_previous(values: Hashes) -> Hashes:
        return np.roll(np.where(is_last, np.uint64(0), values), 1)

    has_space = graphemes["has_space"]
    scripts = graphemes["script"]
    shapes = _combine_keys(scripts, graphemes["is_upper"])
    letters = graphemes["lowercase"]
    spaced_letters = _combine_keys(letters, has_space)
    bigrams = _combine_keys(spaced_letters, get_next(letters))
    ends_run = has_space | (scripts != get_next(scripts))
    runs = _hash_runs(letters, ends_run)
    features = [
        _combine_keys(shapes, has_space, get_next(shapes)),
        graphemes["symbol"],
        bigrams,
        _combine_keys(get_previous(spaced_letters), bigrams),
        np.where(ends_run, runs, np.uint64(0)),
        np.where(ends_run, _combine_keys(get_next(runs), has_space), np.uint64(0)),
        np.where(ends_run, _combine_keys(runs, has_space, get_next(runs)), np.uint64(0)),
    ]
    return _combine_keys(np.stack(features, 1), np.arange(len(features)))


def _combine_keys(first: Hashes, *others: NDArray[np.generic]) -> Hashes:
    """Hash the elements of `first` with those of `others`, in order."""
    keys = first
    for other in others:
        keys = keys * HASH_MULTIPLIER
        keys = (keys ^ (keys >> np.uint64(29))) + other.astype(np.uint64)
    return keys


def _hash_runs(letters: Hashes, ends_run: NDArray[np.bool_]) -> Hashes:
    """Return, for each of `letters`, the hash of its run. `ends_run` marks each run's last one."""
    stops = np.flatnonzero(ends_run) + 1
    lengths = np.diff(stops, prepend=0)
    starts = stops - lengths
    offsets = np.arange(len(letters)) - starts.repeat(lengths)
    terms = _combine_keys(letters, offsets, offsets)
    return np.add.reduceat(terms, starts).repeat(lengths)
