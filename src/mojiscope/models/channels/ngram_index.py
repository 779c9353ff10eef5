"""The character n-grams of words: their hashes, and the embedding rows of the known ones."""

from typing import NamedTuple

import numpy as np

from mojiscope.data.vocabulary import UNKNOWN_ID
from mojiscope.models.hashing import HASH_MULTIPLIER, Hashes, look_up_hashes
from mojiscope.ops.types import Ints

PADDING_ROW = UNKNOWN_ID
"""The row of every unknown n-gram. It never has a nonzero weight."""


class Ngrams(NamedTuple):
    """The occurrences of n-grams in some words, shortest first."""

    hashes: Hashes
    word_indices: Ints


def hash_ngrams(codes: Ints, lengths: Ints, max_length: int) -> Ngrams:
    """Return every n-gram of up to `max_length` in words of `lengths`, given their joined `codes`.

    Saved models depend on the order of these hashes, so the function must not change.
    """
    symbols = codes.astype(np.uint64) + np.uint64(1)
    word_indices = np.arange(len(lengths)).repeat(lengths)
    remaining_lengths = lengths.cumsum().repeat(lengths) - np.arange(len(codes))
    hashes = np.zeros(len(codes), np.uint64)
    all_hashes = []
    all_word_indices = []
    for offset in range(max_length):
        # hashes[i] covers symbols[i : i + offset + 1], modulo 2^64.
        next_symbols = symbols[offset:]
        hashes = (hashes[: len(next_symbols)] + next_symbols) * HASH_MULTIPLIER
        starts = np.flatnonzero(remaining_lengths > offset)
        all_hashes.append(hashes[starts])
        all_word_indices.append(word_indices[starts])
    return Ngrams(np.concatenate(all_hashes), np.concatenate(all_word_indices))


class NgramIndex:
    """Assigns rows to the `limit` most frequent of `ngrams`, whose words have `word_counts`."""

    def __init__(self, ngrams: Ngrams, word_counts: Ints, limit: int) -> None:
        hashes, inverse = np.unique(ngrams.hashes, return_inverse=True)
        first_indices = np.full(len(hashes), len(inverse))  # `return_index` needs a slower sort
        np.minimum.at(first_indices, inverse, np.arange(len(inverse)))
        counts = np.bincount(inverse, word_counts[ngrams.word_indices])
        ranking = np.lexsort((first_indices, -counts))  # of equal counts, the shorter comes first
        kept_indices = np.sort(ranking[:limit])
        self._hashes = hashes[kept_indices]
        self.counts = np.append(0, counts[kept_indices])
        """By row: how often the training text has the n-gram."""

    def find_rows(self, hashes: Hashes) -> Ints:
        """Return the row of each of `hashes`, or `PADDING_ROW`."""
        return look_up_hashes(self._hashes, hashes)
