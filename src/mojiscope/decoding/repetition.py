"""Detection of degenerate repetition in generated sequences.

A *repetition* is a suffix in which one phrase occurs at least three times in a row. Its *period*
is the length of that phrase.
"""

import numpy as np

from mojiscope.ops.cpu.jit import kernel
from mojiscope.ops.types import Ints

_MIN_OCCURRENCES = 3
_MIN_REPETITION_LIMIT = 10


@kernel
def _find_repetition(token_ids: Ints, min_length: int) -> tuple[int, int]:
    """Return the length and period of a repetition of at least `min_length` tokens, or (0, 0)."""
    last = len(token_ids) - 1
    for period in range(1, len(token_ids) // _MIN_OCCURRENCES + 1):
        length = period
        while length <= last and token_ids[last - length] == token_ids[last - length + period]:
            length += 1
        if length >= max(_MIN_OCCURRENCES * period, min_length):
            return length, period
    return 0, 0


@kernel
def compute_repetition_limit(token_ids: Ints) -> int:
    """Return the longest repetition allowed in a translation of the source `token_ids`.

    The limit is twice the source's own longest repetition, and at least 10 tokens.
    """
    limit = _MIN_REPETITION_LIMIT
    for stop in range(1, len(token_ids) + 1):
        length, _ = _find_repetition(token_ids[:stop], limit // 2)
        limit = max(limit, 2 * length)
    return limit


@kernel
def find_banned_tokens(prefixes: Ints, limits: Ints, default_id: int) -> Ints:
    """Return, for each prefix, the token that would extend a repetition beyond its limit.

    Args:
        prefixes: (row_count, length).
        limits: (row_count,).
        default_id: The result for a prefix without such a token.
    """
    banned_ids = np.empty(len(prefixes), np.int64)
    for row in range(len(prefixes)):
        _, period = _find_repetition(prefixes[row], limits[row])
        banned_ids[row] = prefixes[row, -period] if period else default_id
    return banned_ids
