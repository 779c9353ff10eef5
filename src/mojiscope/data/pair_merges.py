"""Byte-pair encoding (Sennrich et al. 2016), with one character for each merged symbol."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from operator import add


def list_pairs(word: str) -> list[str]:
    """Return each two adjacent symbols of `word`."""
    return list(map(add, word, word[1:], strict=False))


def learn_merges(
    word_counts: Mapping[str, int], merge_count: int, symbols: Iterator[str]
) -> dict[str, str]:
    """Merge the most frequent pair in `word_counts`, up to `merge_count` times.

    Return the one of `symbols` that replaces each pair, in order. Ties go to the smaller pair.
    """
    words = list(word_counts)
    frequencies = list(word_counts.values())
    pair_counts: Counter[str] = Counter()
    word_indices: dict[str, set[int]] = defaultdict(set)
    for index, word in enumerate(words):
        for pair in list_pairs(word):
            pair_counts[pair] += frequencies[index]
            word_indices[pair].add(index)
    heap = [(-count, pair) for pair, count in pair_counts.items()]
    heapq.heapify(heap)

    merges: dict[str, str] = {}
    while heap and len(merges) < merge_count:
        negated_count, best_pair = heapq.heappop(heap)
        if -negated_count != pair_counts[best_pair]:  # a later entry has the current count
            continue
        symbol = merges[best_pair] = next(symbols)
        changes: Counter[str] = Counter()
        for index in word_indices.pop(best_pair):
            for pair in list_pairs(words[index]):
                changes[pair] -= frequencies[index]
            words[index] = words[index].replace(best_pair, symbol)
            for pair in list_pairs(words[index]):
                changes[pair] += frequencies[index]
                word_indices[pair].add(index)
        pair_counts.update(changes)
        for pair, change in changes.items():
            if change and pair_counts[pair]:
                heapq.heappush(heap, (-pair_counts[pair], pair))
    return merges


def apply_merges(word: str, merges: Mapping[str, str], ranks: Mapping[str, int]) -> str:
    """Replace the pairs of `word` by their symbols in `merges`, lowest of `ranks` first."""
    while pairs := [pair for pair in list_pairs(word) if pair in ranks]:
        first_pair = min(pairs, key=ranks.__getitem__)
        word = word.replace(first_pair, merges[first_pair])
    return word
