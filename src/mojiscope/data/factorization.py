"""Separating a sequence into its distinct values and their indices."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import count

import numpy as np

lazy from mojiscope.ops.types import Ints


def factorize[T: Hashable](values: Sequence[T]) -> tuple[list[T], Ints]:
    """Return the distinct `values` in order of first occurrence, and each value's index there."""
    indices: dict[T, int] = defaultdict(count().__next__)
    value_indices = np.fromiter(map(indices.__getitem__, values), np.int64, len(values))
    return list(indices), value_indices


class TokenFactorizer:
    """Remembers its last result, because the fields of a model usually read the same tokens."""

    def __init__(self) -> None:
        self._tokens: list[str] = []
        self._result = factorize(self._tokens)

    def factorize(self, tokens: list[str]) -> tuple[list[str], Ints]:
        """Return `factorize(tokens)`. The caller must not modify `tokens` or the result."""
        if tokens != self._tokens:
            self._tokens = tokens
            self._result = factorize(tokens)
        return self._result
