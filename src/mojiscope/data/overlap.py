"""Detection and removal of sentences that two sets of examples share."""

from collections.abc import Sequence
from typing import Any

from mojiscope.corpora.examples import Example

MAX_OVERLAP = 0.2
"""The fraction of a split's tokens that may be in another split's sentences. More indicates
copied data. Official splits reach 0.1, in Korean of UD 2.0, and must not be modified."""
MAX_DUPLICATES = 0.1
"""The fraction of tokens in repeated sentences above which a random partition groups them."""


def count_tokens(examples: Sequence[Example[Any]]) -> int:
    """Return the number of input tokens in `examples`."""
    return sum(len(text.tokens) for text, _ in examples)


def remove_overlap(examples: list[Example[Any]], other: list[Example[Any]]) -> list[Example[Any]]:
    """Return `examples` without the sentences of `other`.

    All are kept if the shared sentences are at most `MAX_OVERLAP` of each list.
    """
    if not other:
        return examples
    keys = [text.compute_hash() for text, _ in examples]
    other_keys = [text.compute_hash() for text, _ in other]
    shared_keys = set(keys).intersection(other_keys)
    remaining = _exclude_keys(examples, keys, shared_keys)
    other_remaining = _exclude_keys(other, other_keys, shared_keys)
    fraction = _compute_removed_fraction(examples, remaining)
    other_fraction = _compute_removed_fraction(other, other_remaining)
    if max(fraction, other_fraction) > MAX_OVERLAP:
        return remaining
    return examples


def group_duplicates(examples: list[Example[Any]]) -> list[list[int]]:
    """Return the groups of indices into `examples` that a random partition must not separate.

    Each index is its own group if repeated sentences are at most `MAX_DUPLICATES` of `examples`.
    """
    groups: dict[bytes, list[int]] = {}
    for index, (text, _) in enumerate(examples):
        groups.setdefault(text.compute_hash(), []).append(index)
    unrepeated = [examples[group[0]] for group in groups.values() if len(group) == 1]
    if _compute_removed_fraction(examples, unrepeated) > MAX_DUPLICATES:
        return list(groups.values())
    return [[index] for index in range(len(examples))]


def _exclude_keys(
    examples: list[Example[Any]], keys: list[bytes], excluded_keys: set[bytes]
) -> list[Example[Any]]:
    return [
        example for example, key in zip(examples, keys, strict=True) if key not in excluded_keys
    ]


def _compute_removed_fraction(examples: list[Example[Any]], remaining: list[Example[Any]]) -> float:
    token_count = count_tokens(examples)
    return (token_count - count_tokens(remaining)) / max(1, token_count)
