"""The whole recurrence of a BiLSTM. A program runs a block of sequences in one direction.

Buffers have shape (token_count, 2, width), so a *row* is `2 * token + direction`. If `IS_RESIDENT`,
one tile covers all units, and the recurrent weights and the state stay on chip. Otherwise each step
streams the weights and reads the state that the previous step wrote to memory.
"""

import triton
import triton.language as tl

from mojiscope.ops.triton.kernels.cell import (
    add_gate_products,
    add_product,
    add_tiled_gate_products,
    add_tiled_product,
    apply_cell,
    backpropagate_cell,
    load_gates,
    load_spans,
    store_gates,
)


@triton.jit(do_not_specialize=["sequence_count"])
def run_lstm_forward(
    projected,
    input_indices,
    hidden_weight,
    starts,
    lengths,
    outputs,
    cells,
    gates,
    previous_hidden,
    final_hidden,
    final_cells,
    sequence_count,
    HIDDEN_SIZE: tl.constexpr,
    BLOCK_SEQUENCES: tl.constexpr,
    BLOCK_UNITS: tl.constexpr,
    BLOCK_INNER: tl.constexpr,
    IS_RESIDENT: tl.constexpr,
    STEP_STAGES: tl.constexpr,
):
    """Run all steps. `gates` and `previous_hidden` are None in inference.

    `outputs` and `cells` may be None if the weights stay on chip.
    """
    direction = tl.program_id(1)
    token_stride = 1 - 2 * direction
    sequences, start, length = load_spans(starts, lengths, sequence_count, BLOCK_SEQUENCES)
    first_tokens = start + direction * (length - 1)
    final_rows = 2 * sequences.to(tl.int64) + direction
    hidden_weight += direction * HIDDEN_SIZE * 4 * HIDDEN_SIZE
    tile = tl.arange(0, BLOCK_UNITS)
    if IS_RESIDENT:
        weight_pointers = hidden_weight + tile[:, None] * 4 * HIDDEN_SIZE + tile[None, :]
        weight_mask = (tile < HIDDEN_SIZE)[:, None] & (tile < HIDDEN_SIZE)[None, :]
        weights = load_gates(weight_pointers, weight_mask, HIDDEN_SIZE)

    hidden = tl.zeros((BLOCK_SEQUENCES, BLOCK_UNITS), tl.float32)
    cell = tl.zeros((BLOCK_SEQUENCES, BLOCK_UNITS), tl.float32)
    for step in tl.range(0, tl.max(length).to(tl.int32), num_stages=STEP_STAGES):
        is_active = step < length
        tokens = first_tokens + step * token_stride
        rows = 2 * tokens + direction
        input_rows = rows
        if input_indices is not None:
            input_rows = 2 * tl.load(input_indices + tokens, is_active, 0) + direction

        for first_unit in range(0, HIDDEN_SIZE, BLOCK_UNITS):
            units = first_unit + tile
            unit_mask = (units < HIDDEN_SIZE)[None, :]
            mask = is_active[:, None] & unit_mask
            offsets = rows[:, None] * HIDDEN_SIZE + units[None, :]
            input_offsets = input_rows[:, None] * 4 * HIDDEN_SIZE + units[None, :]
            sums = load_gates(projected + input_offsets, mask, HIDDEN_SIZE)
            if IS_RESIDENT:
                sums = add_gate_products(sums, hidden, weights)
            else:
                has_previous = is_active & (step > 0)
                previous_starts = (rows - 2 * token_stride) * HIDDEN_SIZE
                previous_offsets = previous_starts[:, None] + units[None, :]
                hidden = tl.load(outputs + previous_offsets, has_previous[:, None] & unit_mask, 0)
                cell = tl.load(cells + previous_offsets, has_previous[:, None] & unit_mask, 0)
                sums = add_tiled_gate_products(
                    sums, outputs + previous_starts, has_previous, hidden_weight, units,
                    HIDDEN_SIZE, HIDDEN_SIZE, BLOCK_INNER,
                )  # fmt: skip

            activated, next_cell, next_hidden = apply_cell(sums, cell)
            if gates is not None:
                gate_offsets = rows[:, None] * 4 * HIDDEN_SIZE + units[None, :]
                store_gates(gates + gate_offsets, activated, mask, HIDDEN_SIZE)
                tl.store(previous_hidden + offsets, hidden, mask)
            hidden = next_hidden
            cell = next_cell
            if outputs is not None:
                tl.store(outputs + offsets, hidden, mask)
            if cells is not None:
                tl.store(cells + offsets, cell, mask)
            final_offsets = final_rows[:, None] * HIDDEN_SIZE + units[None, :]
            final_mask = (step == length - 1)[:, None] & unit_mask
            tl.store(final_hidden + final_offsets, hidden, final_mask)
            tl.store(final_cells + final_offsets, cell, final_mask)
        if not IS_RESIDENT:
            tl.debug_barrier()  # the next step reads what other threads stored


@triton.jit(do_not_specialize=["sequence_count"])
def run_lstm_backward(
    gates,
    cells,
    hidden_weight,
    starts,
    lengths,
    grad_outputs,
    grad_final_hidden,
    grad_final_cells,
    grad_gates,
    grad_cells,
    sequence_count,
    HIDDEN_SIZE: tl.constexpr,
    BLOCK_SEQUENCES: tl.constexpr,
    BLOCK_UNITS: tl.constexpr,
    BLOCK_INNER: tl.constexpr,
    IS_RESIDENT: tl.constexpr,
    STEP_STAGES: tl.constexpr,
):
    """Fill `grad_gates`. The gradient of an unused result is None.

    Each sequence starts from its own last step. `grad_cells` is a workspace for the tiled mode.
    """
    direction = tl.program_id(1)
    row_stride = 2 - 4 * direction
    sequences, start, length = load_spans(starts, lengths, sequence_count, BLOCK_SEQUENCES)
    last_rows = 2 * (start + (1 - direction) * (length - 1)) + direction
    final_rows = 2 * sequences.to(tl.int64) + direction
    hidden_weight += direction * HIDDEN_SIZE * 4 * HIDDEN_SIZE
    tile = tl.arange(0, BLOCK_UNITS)
    if IS_RESIDENT:
        weight_pointers = hidden_weight + tile[None, :] * 4 * HIDDEN_SIZE + tile[:, None]
        weight_mask = (tile < HIDDEN_SIZE)[:, None] & (tile < HIDDEN_SIZE)[None, :]
        weights = load_gates(weight_pointers, weight_mask, HIDDEN_SIZE)  # transposed
        final_offsets = final_rows[:, None] * HIDDEN_SIZE + tile[None, :]
        final_mask = (length > 0)[:, None] & (tile < HIDDEN_SIZE)[None, :]
        grad_hidden = _load_gradient(grad_final_hidden, final_offsets, final_mask)
        grad_cell = _load_gradient(grad_final_cells, final_offsets, final_mask)

    for step in tl.range(0, tl.max(length).to(tl.int32), num_stages=STEP_STAGES):
        is_active = step < length
        rows = last_rows - step * row_stride
        for first_unit in range(0, HIDDEN_SIZE, BLOCK_UNITS):
            units = first_unit + tile
            mask = is_active[:, None] & (units < HIDDEN_SIZE)[None, :]
            offsets = rows[:, None] * HIDDEN_SIZE + units[None, :]
            gate_offsets = rows[:, None] * 4 * HIDDEN_SIZE + units[None, :]
            activated = load_gates(gates + gate_offsets, mask, HIDDEN_SIZE)
            previous_mask = mask & (step < length - 1)[:, None]
            previous_cell = tl.load(cells + offsets - row_stride * HIDDEN_SIZE, previous_mask, 0)
            grad_output = _load_gradient(grad_outputs, offsets, mask)
            if not IS_RESIDENT:
                final_offsets = final_rows[:, None] * HIDDEN_SIZE + units[None, :]
                grad_hidden = _load_gradient(grad_final_hidden, final_offsets, mask & (step == 0))
                grad_cell = _load_gradient(grad_final_cells, final_offsets, mask & (step == 0))
                next_offsets = offsets + row_stride * HIDDEN_SIZE
                grad_cell += tl.load(grad_cells + next_offsets, mask & (step > 0), 0)
                grad_hidden = add_tiled_product(
                    grad_hidden,
                    grad_gates + (rows + row_stride) * 4 * HIDDEN_SIZE, is_active & (step > 0),
                    hidden_weight + units * 4 * HIDDEN_SIZE, units < HIDDEN_SIZE,
                    1, 4 * HIDDEN_SIZE, BLOCK_INNER,
                )  # fmt: skip

            grad_sums, grad_cell = backpropagate_cell(
                activated, previous_cell, grad_hidden + grad_output, grad_cell
            )
            store_gates(grad_gates + gate_offsets, grad_sums, mask, HIDDEN_SIZE)
            if IS_RESIDENT:
                grad_hidden = tl.zeros_like(grad_hidden)
                for gate in tl.static_range(4):
                    grad_hidden = add_product(grad_hidden, grad_sums[gate], weights[gate])
            else:
                tl.store(grad_cells + offsets, grad_cell, mask)
        if not IS_RESIDENT:
            tl.debug_barrier()  # the next step reads what other threads stored


@triton.jit
def _load_gradient(gradient, offsets, mask):
    """Load a tile of `gradient`, or zeros if it is None."""
    values = tl.zeros(offsets.shape, tl.float32)
    if gradient is not None:
        values = tl.load(gradient + offsets, mask, 0)
    return values
