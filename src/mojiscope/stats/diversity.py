"""Measures of the diversity of a text, from the counts of its symbols."""

import math
from collections import Counter
from collections.abc import Collection


def compute_entropy(counts: Collection[int]) -> float:
    """Return the entropy, in bits, of the symbols that have `counts`."""
    total = sum(counts)
    return sum(count / total * math.log2(total / count) for count in counts)


def estimate_type_count(counts: Collection[int], sample_size: int) -> float:
    """Return the expected number of types in `sample_size` tokens, drawn without replacement.

    `counts` has each type's frequency, and its sum must be at least `sample_size`. This is
    rarefaction: a type is absent with the probability C(total - count, n) / C(total, n).
    """
    total = sum(counts)
    log_sample_count = _count_log_permutations(total, sample_size)
    absent_count = 0.0
    for count, type_count in Counter(counts).items():
        if total - count >= sample_size:
            log_absent_count = _count_log_permutations(total - count, sample_size)
            absent_count += type_count * math.exp(log_absent_count - log_sample_count)
    return len(counts) - absent_count


def _count_log_permutations(item_count: int, sample_size: int) -> float:
    """Return the logarithm of the number of ordered samples of `sample_size` items."""
    return math.lgamma(item_count + 1) - math.lgamma(item_count - sample_size + 1)
