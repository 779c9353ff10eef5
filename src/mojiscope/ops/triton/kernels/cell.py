"""Device functions shared by the recurrent kernels: tiled products and the LSTM cell.

`gates` is a tuple of four tiles, in the order input, forget, cell, output.
"""

import triton
import triton.language as tl


@triton.jit
def tanh(values):
    """Compute the hyperbolic tangent, which `triton.language` lacks."""
    return 2 * tl.sigmoid(2 * values) - 1


@triton.jit
def add_product(total, inputs, weight):
    """Return `total + inputs @ weight`, with `inputs` rounded to the type of `weight`."""
    # Three TF32 products match float32 to about 1e-6; bfloat16 operands ignore the option.
    return tl.dot(inputs.to(weight.dtype), weight, total, input_precision="tf32x3")


@triton.jit
def add_tiled_product(
    total,
    rows,
    row_mask,
    columns,
    column_mask,
    COLUMN_STRIDE: tl.constexpr,
    INNER_SIZE: tl.constexpr,
    BLOCK_INNER: tl.constexpr,
):
    """Add the product of the vectors at the pointers `rows` and `columns` to `total`.

    Each vector has `INNER_SIZE` elements; those of a column are `COLUMN_STRIDE` apart.
    """
    for first_index in range(0, INNER_SIZE, BLOCK_INNER):
        inner = first_index + tl.arange(0, BLOCK_INNER)
        inner_mask = inner < INNER_SIZE
        inputs = tl.load(rows[:, None] + inner[None, :], row_mask[:, None] & inner_mask[None, :], 0)
        weight_pointers = columns[None, :] + inner[:, None] * COLUMN_STRIDE
        weight = tl.load(weight_pointers, inner_mask[:, None] & column_mask[None, :], 0)
        total = add_product(total, inputs, weight)
    return total


@triton.jit
def load_gates(pointers, mask, HIDDEN_SIZE: tl.constexpr):
    """Load four tiles that are `HIDDEN_SIZE` elements apart, with 0 outside `mask`."""
    return (
        tl.load(pointers, mask, 0),
        tl.load(pointers + HIDDEN_SIZE, mask, 0),
        tl.load(pointers + 2 * HIDDEN_SIZE, mask, 0),
        tl.load(pointers + 3 * HIDDEN_SIZE, mask, 0),
    )


@triton.jit
def store_gates(pointers, gates, mask, HIDDEN_SIZE: tl.constexpr):
    """Store the four tiles `gates`, `HIDDEN_SIZE` elements apart."""
    for index in tl.static_range(4):
        tl.store(pointers + index * HIDDEN_SIZE, gates[index], mask)


@triton.jit
def add_gate_products(gates, inputs, weights):
    """Add the product of `inputs` and each of the four tiles `weights` to its gate."""
    return (
        add_product(gates[0], inputs, weights[0]),
        add_product(gates[1], inputs, weights[1]),
        add_product(gates[2], inputs, weights[2]),
        add_product(gates[3], inputs, weights[3]),
    )


@triton.jit
def add_tiled_gate_products(
    gates,
    rows,
    row_mask,
    weight,
    units,
    HIDDEN_SIZE: tl.constexpr,
    INNER_SIZE: tl.constexpr,
    BLOCK_INNER: tl.constexpr,
):
    """Add the vectors at `rows` times `weight` (INNER_SIZE, 4 * HIDDEN_SIZE) to `gates`."""
    for first_index in range(0, INNER_SIZE, BLOCK_INNER):
        inner = first_index + tl.arange(0, BLOCK_INNER)
        inner_mask = inner < INNER_SIZE
        inputs = tl.load(rows[:, None] + inner[None, :], row_mask[:, None] & inner_mask[None, :], 0)
        weight_pointers = weight + inner[:, None] * 4 * HIDDEN_SIZE + units[None, :]
        weight_mask = inner_mask[:, None] & (units < HIDDEN_SIZE)[None, :]
        weights = load_gates(weight_pointers, weight_mask, HIDDEN_SIZE)
        gates = add_gate_products(gates, inputs, weights)
    return gates


@triton.jit
def apply_cell(gates, previous_cell):
    """Return the activated `gates`, the cell state and the hidden state."""
    input_gate = tl.sigmoid(gates[0])
    forget_gate = tl.sigmoid(gates[1])
    cell_gate = tanh(gates[2])
    output_gate = tl.sigmoid(gates[3])
    cell = forget_gate * previous_cell + input_gate * cell_gate
    return (input_gate, forget_gate, cell_gate, output_gate), cell, output_gate * tanh(cell)


@triton.jit
def backpropagate_cell(gates, previous_cell, grad_hidden, grad_cell):
    """Return the gradients of the gates before activation, and of `previous_cell`."""
    input_gate, forget_gate, cell_gate, output_gate = gates
    cell_tanh = tanh(forget_gate * previous_cell + input_gate * cell_gate)
    grad_cell += grad_hidden * output_gate * (1 - cell_tanh * cell_tanh)
    grad_gates = (
        grad_cell * cell_gate * input_gate * (1 - input_gate),
        grad_cell * previous_cell * forget_gate * (1 - forget_gate),
        grad_cell * input_gate * (1 - cell_gate * cell_gate),
        grad_hidden * cell_tanh * output_gate * (1 - output_gate),
    )
    return grad_gates, grad_cell * forget_gate


@triton.jit
def load_spans(starts, lengths, sequence_count, BLOCK_SEQUENCES: tl.constexpr):
    """Return the indices, starts and lengths of this program's sequences; length 0 past the end."""
    sequences = tl.program_id(0) * BLOCK_SEQUENCES + tl.arange(0, BLOCK_SEQUENCES)
    mask = sequences < sequence_count
    return sequences, tl.load(starts + sequences, mask, 0), tl.load(lengths + sequences, mask, 0)
