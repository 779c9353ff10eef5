"""The memory formats of the operands of `gemm_kernel`.

*Depth* is the reduction dimension. A packed *element* has 32 bits: one float32, or two bfloat16
values that are adjacent in depth, which halves the packed depth. The right operand is stored as
*panels* of `PANEL_WIDTH` columns.
"""

from typing import Any

import numpy as np
from numba import types
from numba.extending import overload
from numpy.typing import NDArray

from mojiscope.ops.cpu.jit import kernel
from mojiscope.ops.cpu.microkernel import LANE_COUNT, PANEL_WIDTH, transpose_block
from mojiscope.ops.types import Floats

type PackedOperand = NDArray[Any]
"""An array of float32 values, or of uint32 pairs of bfloat16 values."""

_CACHE_LINE_BYTES = 64
_ELEMENT_BYTES = 4


def _pack_element(first: np.float32, second: np.float32, target: PackedOperand) -> Any:
    """Return an element for `target`: `first` in float32, or both values rounded to bfloat16."""
    raise NotImplementedError("_pack_element can only be called from compiled code.")


@overload(_pack_element)
def _overload_pack_element(first, second, target):  # type: ignore[no-untyped-def]
    def pack_float32(first, second, target):  # type: ignore[no-untyped-def]
        return first

    def pack_bfloat16(first, second, target):  # type: ignore[no-untyped-def]
        low_half = np.uint32(np.float32(first).view(np.uint32) + 0x8000) >> 16
        high_half = np.uint32(np.float32(second).view(np.uint32) + 0x8000) & 0xFFFF0000
        return np.uint32(low_half | high_half)

    return pack_float32 if target.dtype == types.float32 else pack_bfloat16


@kernel
def _pack_row_major(matrix: Floats, panels: PackedOperand) -> None:
    """Fill `panels` (panel_count, packed_depth, width) from `matrix` (depth, column_count)."""
    panel_count, packed_depth, width = panels.shape
    depth, column_count = matrix.shape
    stride = 1 if packed_depth == depth else 2
    for index in range(packed_depth):
        first_row = matrix[stride * index]
        second_row = matrix[min(stride * index + 1, depth - 1)]
        has_second_row = stride * index + 1 < depth
        for panel in range(panel_count):
            start = panel * width
            first_values = first_row[start:]
            second_values = second_row[start:]
            target = panels[panel, index]
            for column in range(min(width, column_count - start)):
                second = second_values[column] if has_second_row else np.float32(0)
                target[column] = _pack_element(first_values[column], second, panels)


@kernel
def pack_column_major(transposed: PackedOperand, panels: PackedOperand) -> None:
    """Fill `panels` from the elements `transposed` (column_count, packed_depth)."""
    column_count, packed_depth = transposed.shape
    for start in range(0, column_count, LANE_COUNT):
        panel, offset = divmod(start, PANEL_WIDTH)
        if packed_depth >= LANE_COUNT and start + LANE_COUNT <= column_count:
            for block_start in range(0, packed_depth, LANE_COUNT):
                index = min(block_start, packed_depth - LANE_COUNT)  # the last block may overlap
                transpose_block(transposed, (start, index), panels, (panel, index, offset))
        else:
            for column in range(min(LANE_COUNT, column_count - start)):
                for index in range(packed_depth):
                    panels[panel, index, offset + column] = transposed[start + column, index]


@kernel
def _pack_bfloat16_pairs(matrix: Floats) -> PackedOperand:
    """Round `matrix` (row_count, depth) to bfloat16, and pair its adjacent columns."""
    row_count, depth = matrix.shape
    pairs = np.empty((row_count, (depth + 1) // 2), np.uint32)
    for row in range(row_count):
        source = matrix[row]
        target = pairs[row]
        for index in range(depth // 2):
            target[index] = _pack_element(source[2 * index], source[2 * index + 1], pairs)
        if depth % 2:
            target[-1] = _pack_element(source[-1], np.float32(0), pairs)
    return pairs


def pack_inputs(matrix: Floats, panels: PackedOperand) -> PackedOperand:
    """Convert the left operand `matrix` (row_count, depth) to the element type of `panels`."""
    if panels.dtype == np.float32:
        return matrix
    if matrix.strides[1] == matrix.itemsize:
        return _pack_bfloat16_pairs(np.ascontiguousarray(matrix))
    # Pack the transpose of a column-major matrix as a single panel, which avoids a copy.
    pairs = np.empty((1, panels.shape[1], len(matrix)), np.uint32)
    _pack_row_major(np.ascontiguousarray(matrix.T), pairs)
    return pairs[0].T  # type: ignore[no-any-return]


@overload(pack_inputs)
def _overload_pack_inputs(matrix, panels):  # type: ignore[no-untyped-def]
    if panels.dtype == types.float32:
        return lambda matrix, panels: matrix
    return lambda matrix, panels: _pack_bfloat16_pairs(matrix)


def _allocate_panels(panel_count: int, packed_depth: int, dtype: type) -> PackedOperand:
    """Allocate uninitialized panels that are aligned to a cache line."""
    element_count = panel_count * packed_depth * PANEL_WIDTH
    buffer: PackedOperand = np.empty(element_count + _CACHE_LINE_BYTES // _ELEMENT_BYTES, dtype)
    address = buffer.__array_interface__["data"][0]
    start = -address % _CACHE_LINE_BYTES // _ELEMENT_BYTES
    return buffer[start : start + element_count].reshape(panel_count, packed_depth, PANEL_WIDTH)


def pack_weights(matrix: Floats, use_bfloat16: bool = False) -> PackedOperand:
    """Pack the right operand `matrix` (depth, column_count) into zero-padded panels.

    Returns:
        (panel_count, packed_depth, PANEL_WIDTH).
    """
    depth, column_count = matrix.shape
    panel_count = (column_count + PANEL_WIDTH - 1) // PANEL_WIDTH
    if use_bfloat16:
        panels = _allocate_panels(panel_count, (depth + 1) // 2, np.uint32)
    else:
        panels = _allocate_panels(panel_count, depth, np.float32)
    if column_count % PANEL_WIDTH:
        panels[-1] = 0
    if matrix.flags.c_contiguous:
        _pack_row_major(matrix, panels)
    else:
        transposed = pack_inputs(np.ascontiguousarray(matrix.T), panels)
        pack_column_major(transposed, panels)
    return panels
