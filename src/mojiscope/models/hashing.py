"""The 64-bit hashes that identify n-grams, and their lookup in a vocabulary."""

import numpy as np
from numpy.typing import NDArray

from mojiscope.data.vocabulary import UNKNOWN_ID
from mojiscope.ops.types import Ints

type Hashes = NDArray[np.uint64]

HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
"""Saved models depend on this value, so it must not change."""


def look_up_hashes(known_hashes: Hashes, hashes: Hashes) -> Ints:
    """Return 1 + the index of each of `hashes` in the sorted `known_hashes`, or `UNKNOWN_ID`."""
    indices = known_hashes.searchsorted(hashes)
    is_known = known_hashes.take(indices, mode="clip") == hashes
    return np.where(is_known, 1 + indices, UNKNOWN_ID)
