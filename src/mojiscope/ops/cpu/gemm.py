"""Matrix multiplication for the CPU kernels, in float32 or bfloat16.

A recurrence multiplies a few rows by the same weights at every step, and batch shapes change at
every update. BLAS repacks the weights on each call and oneDNN compiles for each shape, so here the
right operand is packed once and reused for any number of rows. Each row's result is bitwise
independent of the other rows.
"""

import numpy as np

from mojiscope.ops.cpu.gemm_packing import PackedOperand, pack_inputs, pack_weights
from mojiscope.ops.cpu.jit import kernel
from mojiscope.ops.cpu.microkernel import LANE_COUNT, PANEL_WIDTH, TILE_ROWS, multiply_tile
from mojiscope.ops.threads import map_parallel, partition_range
from mojiscope.ops.types import Floats

MIN_MULTIPLICATIONS_PER_THREAD = 20_000_000
_BLOCK_ROWS = 32 * TILE_ROWS
_BLOCK_DEPTH = 128 if PANEL_WIDTH > LANE_COUNT else 256  # this much of a panel fits the L1 cache


@kernel
def gemm_kernel(
    out: Floats, left: PackedOperand, panels: PackedOperand, accumulate: bool | np.bool_
) -> None:
    """Write `left @ panels` into `out` (row_count, column_count), or add it if `accumulate`.

    `left` comes from `pack_inputs`, and `panels` from `pack_weights`.
    """
    row_count, column_count = out.shape
    panel_count, depth, _ = panels.shape
    for block_start in range(0, row_count, _BLOCK_ROWS):
        block_rows = min(_BLOCK_ROWS, row_count - block_start)
        tile_count = (block_rows + TILE_ROWS - 1) // TILE_ROWS
        # Balance the tiles: 4 + 4 rows are faster than 6 + 2.
        min_tile_rows, remainder = divmod(block_rows, tile_count)
        for panel in range(panel_count):
            tile_columns = min(PANEL_WIDTH, column_count - panel * PANEL_WIDTH)
            for depth_start in range(0, depth, _BLOCK_DEPTH):
                tile_depth = min(_BLOCK_DEPTH, depth - depth_start)
                row = block_start
                for tile in range(tile_count):
                    tile_rows = min_tile_rows + 1 if tile < remainder else min_tile_rows
                    origin = row, depth_start, panel
                    extent = tile_rows, tile_depth, tile_columns
                    multiply_tile(out, left, panels, origin, extent, accumulate or depth_start > 0)
                    row += tile_rows


def matmul_packed(
    left: Floats,
    panels: PackedOperand,
    out: Floats,
    *,
    bias: Floats | None = None,
    accumulate: bool = False,
) -> Floats:
    """Write `left @ panels + bias` into `out` and return it. Large products use several threads.

    Args:
        left: (row_count, depth).
        panels: The result of `pack_weights`.
        accumulate: Add the product to `out`. Ignored if `bias` is given.
    """
    if not panels.size:
        if bias is not None:
            out[:] = bias
        elif not accumulate:
            out[:] = 0
        return out

    def run_partition(rows: slice) -> None:
        if bias is None:
            gemm_kernel(out[rows], pack_inputs(left[rows], panels), panels, accumulate)
            return
        # Fill one block at a time with `bias`, so that the kernel finds it in the CPU cache.
        for start in range(rows.start, rows.stop, _BLOCK_ROWS):
            block = slice(start, min(start + _BLOCK_ROWS, rows.stop))
            out[block] = bias
            gemm_kernel(out[block], pack_inputs(left[block], panels), panels, True)

    min_rows = 1 + MIN_MULTIPLICATIONS_PER_THREAD // panels.size
    map_parallel(run_partition, partition_range(len(out), min_rows))
    return out


def matmul(
    left: Floats,
    right: Floats,
    *,
    bias: Floats | None = None,
    out: Floats | None = None,
    use_bfloat16: bool = False,
) -> Floats:
    """Compute `left @ right + bias`, into `out` if it is given."""
    if out is None:
        out = np.empty((len(left), right.shape[1]), np.float32)
    return matmul_packed(left, pack_weights(right, use_bfloat16), out, bias=bias)
