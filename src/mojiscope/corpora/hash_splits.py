"""Cleaning a stream of sentence pairs, and splitting it by a hash of each source.

Pairs are ranked by that hash. The first sources go to test, the next to dev, and the rest to train
up to a size cap. So the splits are uniform samples, and depend neither on the cap nor on the order
of the stream.
"""

import hashlib
import heapq
from collections import Counter
from collections.abc import Iterable
from itertools import chain, groupby, islice
from operator import itemgetter
from typing import NamedTuple
from unicodedata import normalize

from mojiscope.corpora.pair_cleaning import Pair, PairCleaner

_MAX_HELD_OUT_SOURCES = {"test": 2000, "dev": 1000}
_SOURCES_PER_HELD_OUT_SOURCE = 20
_HELD_OUT_CAPACITY = 100_000
"""The pairs to keep beyond the cap. With this many, test and dev have their full sizes."""
_SCRIPT_SAMPLE_PAIRS = 2000

type _HashedPair = tuple[bytes, str, str]


class HashSplits(NamedTuple):
    """The result of `split_pairs`. Each pair of the stream is in a split, or is counted once."""

    pairs_by_split: dict[str, list[Pair]]
    dropped_counts: Counter[str]
    """By a phrase that follows the count."""


def _hash_source(source: str) -> bytes:
    """Hash `source`, ignoring its case, its spaces and the width of its characters."""
    key = "".join(normalize("NFKC", source).casefold().split())
    return hashlib.blake2b(key.encode(), digest_size=8).digest()


def _select_lowest(pairs: Iterable[_HashedPair], capacity: int) -> dict[_HashedPair, int]:
    """Return the occurrences of the `capacity` lowest distinct `pairs`, in increasing order."""
    counts: dict[_HashedPair, int] = {}
    threshold = None
    for pair in pairs:
        if threshold is not None and pair > threshold:
            continue
        counts[pair] = counts.get(pair, 0) + 1
        if len(counts) >= 2 * capacity:
            counts = dict(heapq.nsmallest(capacity, counts.items()))
            threshold = max(counts)
    return dict(sorted(counts.items())[:capacity])


def split_pairs(
    pairs: Iterable[Pair], languages: tuple[str, str], max_training_pairs: int
) -> HashSplits:
    """Clean and split `pairs` in one pass. Memory is proportional to `max_training_pairs`."""
    pairs = iter(pairs)
    sample = list(islice(pairs, _SCRIPT_SAMPLE_PAIRS))
    cleaner = PairCleaner(languages, sample)
    dropped_counts: Counter[str] = Counter()
    clean_count = 0

    def hash_clean_pairs() -> Iterable[_HashedPair]:
        nonlocal clean_count
        for source, target in chain(sample, pairs):
            if defect := cleaner.find_defect(source, target):
                dropped_counts[defect] += 1
            else:
                clean_count += 1
                yield _hash_source(source), source, target

    occurrences = _select_lowest(hash_clean_pairs(), max_training_pairs + _HELD_OUT_CAPACITY)
    groups = [[pair[1:] for pair in group] for _, group in groupby(occurrences, itemgetter(0))]
    remaining_groups = iter(groups)
    pairs_by_split = {}
    alternative_count = 0
    for split, max_count in _MAX_HELD_OUT_SOURCES.items():
        source_count = min(max_count, len(groups) // _SOURCES_PER_HELD_OUT_SOURCE)
        split_groups = list(islice(remaining_groups, source_count))
        pairs_by_split[split] = [group[0] for group in split_groups]
        alternative_count += sum(len(group) - 1 for group in split_groups)
    training_pairs = chain.from_iterable(remaining_groups)
    pairs_by_split["train"] = list(islice(training_pairs, max_training_pairs))

    duplicate_count = sum(occurrences.values()) - len(occurrences)
    kept_count = sum(map(len, pairs_by_split.values()))
    dropped_counts["duplicates"] = duplicate_count
    dropped_counts["with the source of a test or dev pair"] = alternative_count
    dropped_counts[f"beyond the cap of {max_training_pairs:,} training pairs"] = (
        clean_count - kept_count - duplicate_count - alternative_count
    )
    return HashSplits(pairs_by_split, +dropped_counts)
