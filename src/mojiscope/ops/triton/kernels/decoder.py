"""The dense parts of one decoder step. A program computes a tile of sentences and units.

Buffers have one row per target token, in text order. A row of `layer_inputs` is a cell's input
followed by its previous hidden state, so a step writes its results into the row of the next token.
"""

import triton
import triton.language as tl

from mojiscope.ops.triton.kernels.cell import (
    add_tiled_gate_products,
    add_tiled_product,
    apply_cell,
    backpropagate_cell,
    load_gates,
    load_spans,
    store_gates,
    tanh,
)

step_kernel = triton.jit(do_not_specialize=["step", "sentence_count"])


@triton.jit
def _locate_tile(
    starts, lengths, step, sentence_count, BLOCK_SENTENCES: tl.constexpr, BLOCK_UNITS: tl.constexpr
):
    """Return the tile's rows and units, and whether each sentence has this step and the next."""
    _, start, length = load_spans(starts, lengths, sentence_count, BLOCK_SENTENCES)
    units = tl.program_id(1) * BLOCK_UNITS + tl.arange(0, BLOCK_UNITS)
    return start + step, units, step < length, step + 1 < length


@step_kernel
def run_cell_forward(
    gate_biases, layer_inputs, weight, previous_cells, gates, outputs, dropout_mask,
    starts, lengths, step, sentence_count,
    OUTPUT_STRIDE: tl.constexpr, HIDDEN_SIZE: tl.constexpr,
    BLOCK_SENTENCES: tl.constexpr, BLOCK_UNITS: tl.constexpr, BLOCK_INNER: tl.constexpr,
):  # fmt: skip
    """Run one layer's cell. `outputs` gets the hidden state, times `dropout_mask` unless None."""
    rows, units, is_active, has_next = _locate_tile(
        starts, lengths, step, sentence_count, BLOCK_SENTENCES, BLOCK_UNITS
    )
    mask = is_active[:, None] & (units < HIDDEN_SIZE)[None, :]
    offsets = rows[:, None] * HIDDEN_SIZE + units[None, :]
    gate_offsets = rows[:, None] * 4 * HIDDEN_SIZE + units[None, :]
    previous_cell = tl.load(previous_cells + offsets, mask, 0)
    sums = add_tiled_gate_products(
        load_gates(gate_biases + gate_offsets, mask, HIDDEN_SIZE),
        layer_inputs + rows * 2 * HIDDEN_SIZE, is_active, weight, units,
        HIDDEN_SIZE, 2 * HIDDEN_SIZE, BLOCK_INNER,
    )  # fmt: skip
    activated, cell, hidden = apply_cell(sums, previous_cell)

    store_gates(gates + gate_offsets, activated, mask, HIDDEN_SIZE)
    next_mask = mask & has_next[:, None]
    next_offsets = (rows[:, None] + 1) * 2 * HIDDEN_SIZE + HIDDEN_SIZE + units[None, :]
    tl.store(layer_inputs + next_offsets, hidden, next_mask)
    tl.store(previous_cells + offsets + HIDDEN_SIZE, cell, next_mask)
    if dropout_mask is not None:
        hidden *= tl.load(dropout_mask + offsets, mask, 0)
    tl.store(outputs + rows[:, None] * OUTPUT_STRIDE + units[None, :], hidden, mask)


@step_kernel
def run_output_forward(
    contexts, top_hidden, weight, dropout_mask, attentional, layer_inputs,
    starts, lengths, step, sentence_count,
    HIDDEN_SIZE: tl.constexpr,
    BLOCK_SENTENCES: tl.constexpr, BLOCK_UNITS: tl.constexpr, BLOCK_INNER: tl.constexpr,
):  # fmt: skip
    """Compute the `attentional` vector, and feed it to the first layer's next step."""
    rows, units, is_active, has_next = _locate_tile(
        starts, lengths, step, sentence_count, BLOCK_SENTENCES, BLOCK_UNITS
    )
    mask = is_active[:, None] & (units < HIDDEN_SIZE)[None, :]
    offsets = rows[:, None] * HIDDEN_SIZE + units[None, :]
    scale = tl.load(dropout_mask + offsets, mask, 0)
    sums = add_tiled_product(
        tl.load(contexts + offsets, mask, 0),
        top_hidden + rows * HIDDEN_SIZE, is_active, weight + units, units < HIDDEN_SIZE,
        HIDDEN_SIZE, HIDDEN_SIZE, BLOCK_INNER,
    )  # fmt: skip
    activated = tanh(sums)
    tl.store(attentional + offsets, activated, mask)
    next_offsets = (rows[:, None] + 1) * 2 * HIDDEN_SIZE + units[None, :]
    tl.store(layer_inputs + next_offsets, activated * scale, mask & has_next[:, None])


@step_kernel
def run_output_backward(
    grad_outputs, grad_gates, weight, dropout_mask, attentional, grad_contexts,
    starts, lengths, step, sentence_count,
    HIDDEN_SIZE: tl.constexpr,
    BLOCK_SENTENCES: tl.constexpr, BLOCK_UNITS: tl.constexpr, BLOCK_INNER: tl.constexpr,
):  # fmt: skip
    """Fill `grad_contexts`. `grad_gates` and `weight` are those of the first layer."""
    rows, units, is_active, has_next = _locate_tile(
        starts, lengths, step, sentence_count, BLOCK_SENTENCES, BLOCK_UNITS
    )
    mask = is_active[:, None] & (units < HIDDEN_SIZE)[None, :]
    offsets = rows[:, None] * HIDDEN_SIZE + units[None, :]
    scale = tl.load(dropout_mask + offsets, mask, 0)
    activated = tl.load(attentional + offsets, mask, 0)
    grad_output = add_tiled_product(
        tl.load(grad_outputs + offsets, mask, 0),
        grad_gates + (rows + 1) * 4 * HIDDEN_SIZE, has_next,
        weight + units * 4 * HIDDEN_SIZE, units < HIDDEN_SIZE,
        1, 4 * HIDDEN_SIZE, BLOCK_INNER,
    )  # fmt: skip
    tl.store(grad_contexts + offsets, grad_output * scale * (1 - activated * activated), mask)


@step_kernel
def run_cell_backward(
    gates, previous_cells, weight, grad_upper, upper_weight, dropout_mask, grad_queries,
    grad_gates, grad_previous_cells,
    starts, lengths, step, sentence_count,
    UPPER_SIZE: tl.constexpr, HIDDEN_SIZE: tl.constexpr,
    BLOCK_SENTENCES: tl.constexpr, BLOCK_UNITS: tl.constexpr, BLOCK_INNER: tl.constexpr,
):  # fmt: skip
    """Fill one layer's `grad_gates` and `grad_previous_cells`.

    The hidden state was multiplied by `upper_weight`, and `grad_upper` (token_count, UPPER_SIZE) is
    the gradient of that product. The top layer has `grad_queries`; the others have `dropout_mask`.
    """
    rows, units, is_active, has_next = _locate_tile(
        starts, lengths, step, sentence_count, BLOCK_SENTENCES, BLOCK_UNITS
    )
    mask = is_active[:, None] & (units < HIDDEN_SIZE)[None, :]
    offsets = rows[:, None] * HIDDEN_SIZE + units[None, :]
    gate_offsets = rows[:, None] * 4 * HIDDEN_SIZE + units[None, :]
    activated = load_gates(gates + gate_offsets, mask, HIDDEN_SIZE)
    previous_cell = tl.load(previous_cells + offsets, mask, 0)
    grad_cell = tl.load(grad_previous_cells + offsets + HIDDEN_SIZE, mask & has_next[:, None], 0)

    grad_hidden = tl.zeros((BLOCK_SENTENCES, BLOCK_UNITS), tl.float32)
    if grad_queries is not None:
        grad_hidden = tl.load(grad_queries + offsets, mask, 0)
    grad_hidden = add_tiled_product(
        grad_hidden,
        grad_upper + rows * UPPER_SIZE, is_active,
        upper_weight + units * UPPER_SIZE, units < HIDDEN_SIZE,
        1, UPPER_SIZE, BLOCK_INNER,
    )  # fmt: skip
    if dropout_mask is not None:
        grad_hidden *= tl.load(dropout_mask + offsets, mask, 0)
    grad_hidden = add_tiled_product(
        grad_hidden,
        grad_gates + (rows + 1) * 4 * HIDDEN_SIZE, has_next,
        weight + (HIDDEN_SIZE + units) * 4 * HIDDEN_SIZE, units < HIDDEN_SIZE,
        1, 4 * HIDDEN_SIZE, BLOCK_INNER,
    )  # fmt: skip

    grad_sums, grad_cell = backpropagate_cell(activated, previous_cell, grad_hidden, grad_cell)
    store_gates(grad_gates + gate_offsets, grad_sums, mask, HIDDEN_SIZE)
    tl.store(grad_previous_cells + offsets, grad_cell, mask)
