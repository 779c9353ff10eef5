"""Finding the distinct rows of a matrix, in linear time."""

import numpy as np
from numpy.typing import NDArray

from mojiscope.ops.cpu.jit import kernel
from mojiscope.ops.types import Floats, Ints

_EMPTY_SLOT = -1


def find_distinct_rows(matrix: Floats) -> tuple[Ints, Ints]:
    """Return the index of each distinct row of `matrix`, and each row's index among those.

    Rows are compared bitwise. `matrix` must be C-contiguous.
    """
    return _find_distinct_rows(matrix.view(np.uint32))


@kernel
def _find_distinct_rows(matrix: NDArray[np.uint32]) -> tuple[Ints, Ints]:
    """Insert each row of `matrix` into a hash table with linear probing."""
    row_count = len(matrix)
    slots = np.empty(2 * row_count + 1, np.int64)  # indices into `distinct_rows`
    slots[:] = _EMPTY_SLOT
    distinct_rows = np.empty(row_count, np.int64)
    inverse_indices = np.empty(row_count, np.int64)
    distinct_count = 0
    for row in range(row_count):
        slot = _hash_row(matrix, row) % len(slots)
        while slots[slot] != _EMPTY_SLOT:
            if _are_rows_equal(matrix, row, distinct_rows[slots[slot]]):
                break
            slot = (slot + 1) % len(slots)
        if slots[slot] == _EMPTY_SLOT:
            slots[slot] = distinct_count
            distinct_rows[distinct_count] = row
            distinct_count += 1
        inverse_indices[row] = slots[slot]
    return distinct_rows[:distinct_count], inverse_indices


@kernel
def _hash_row(matrix: NDArray[np.uint32], row: int) -> int:
    checksum = 0
    for column in range(matrix.shape[1]):
        checksum += matrix[row, column] * (column + 1)
    return checksum


@kernel
def _are_rows_equal(matrix: NDArray[np.uint32], first_row: int, second_row: int) -> bool:
    is_equal = True
    for column in range(matrix.shape[1]):  # without an early exit, the loop vectorizes
        is_equal &= matrix[first_row, column] == matrix[second_row, column]
    return is_equal
