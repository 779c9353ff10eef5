"""Allocator tuning for workloads that allocate and free large arrays in every batch."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

_MMAP_THRESHOLD_BYTES = 31 * 2**20
_BLOCK_BYTES = 30 * 2**20
_BLOCK_COUNT = 8


@cache
def reuse_freed_memory() -> NDArray[np.uint8]:
    """Stop glibc from returning freed arrays to the operating system after each batch.

    The resulting page faults take a sixth of the translator's time. Unlike `mallopt`, this
    overrides no setting of the calling process. No block is written, so none becomes resident.

    Returns:
        The block at the top of the heap, which `cache` keeps allocated. glibc trims only the top,
        so the blocks freed below it stay available.
    """
    np.empty(_MMAP_THRESHOLD_BYTES, np.uint8)  # freeing it raises glibc's threshold to this size
    blocks = [np.empty(_BLOCK_BYTES, np.uint8) for _ in range(_BLOCK_COUNT)]
    return blocks[-1]
