"""The recurrence of one direction of one LSTM layer over packed sequences.

Inputs arrive already projected, and the weight gradients are computed afterwards, each by one
large matrix product.
"""

from typing import NamedTuple

import numpy as np

from mojiscope.ops.cpu.cell_kernels import cell_backward_kernel, cell_forward_kernel
from mojiscope.ops.cpu.gemm import gemm_kernel
from mojiscope.ops.cpu.gemm_packing import PackedOperand, pack_inputs
from mojiscope.ops.cpu.jit import kernel
from mojiscope.ops.types import Floats, Ints

BLOCK_ROWS = 96
"""The number of rows processed at a time, so that their gates stay in the CPU cache."""


class LSTMActivations(NamedTuple):
    """The intermediate values of one direction, in packed order."""

    gates: Floats  # (row_count, 4 * hidden_size)
    previous_hidden: Floats  # (row_count, hidden_size)
    previous_cells: Floats  # (row_count, hidden_size)
    cells: Floats  # (row_count, hidden_size)


@kernel
def _copy_row(target: Floats, target_row: int, source: Floats, source_row: int) -> None:
    for column in range(source.shape[1]):
        target[target_row, column] = source[source_row, column]


@kernel
def lstm_forward_kernel(
    projected_inputs: Floats,
    input_indices: Ints,
    batch_sizes: Ints,
    hidden_weight: PackedOperand,
    activations: LSTMActivations,
    save_activations: bool,
    hidden: Floats,
    cells: Floats,
    outputs: Floats,
    token_indices: Ints,
    direction: int,
) -> None:
    """Run all time steps of `direction`.

    Args:
        projected_inputs: (input_count, 4 * hidden_size), including the bias.
        input_indices: (token_count,), each packed row's row of `projected_inputs`.
        activations: Output with `token_count` rows if `save_activations`; otherwise a scratch
            buffer with `BLOCK_ROWS` rows.
        hidden, cells: (sequence_count, hidden_size), zeros on entry and the final states on exit.
        outputs: Output, (token_count, 2, hidden_size) in text order; no rows to skip it.
        token_indices: (token_count,), each packed row's row of `outputs`.
    """
    gates, previous_hidden, previous_cells, next_cells = activations
    step_start = 0
    for step, batch_size in enumerate(batch_sizes):
        for block_start in range(0, batch_size, BLOCK_ROWS):
            row_count = min(BLOCK_ROWS, batch_size - block_start)
            packed_start = step_start + block_start
            start = packed_start if save_activations else 0
            stop = start + row_count
            for row in range(row_count):
                _copy_row(gates, start + row, projected_inputs, input_indices[packed_start + row])
                _copy_row(previous_cells, start + row, cells, block_start + row)
                if save_activations:
                    _copy_row(previous_hidden, start + row, hidden, block_start + row)
            block_gates = gates[start:stop]
            block_hidden = hidden[block_start : block_start + row_count]
            if step > 0:
                # A Python literal would compile a second specialization of `gemm_kernel`.
                packed_hidden = pack_inputs(block_hidden, hidden_weight)
                gemm_kernel(block_gates, packed_hidden, hidden_weight, accumulate=np.True_)
            cell_forward_kernel(
                block_gates, previous_cells[start:stop], next_cells[start:stop], block_hidden
            )
            for row in range(row_count):
                _copy_row(cells, block_start + row, next_cells, start + row)
                if len(outputs):
                    token = token_indices[packed_start + row]
                    for unit in range(block_hidden.shape[1]):
                        outputs[token, direction, unit] = block_hidden[row, unit]
        step_start += batch_size


@kernel
def lstm_backward_kernel(
    grad_projected: Floats,
    input_indices: Ints,
    batch_sizes: Ints,
    transposed_weight: PackedOperand,
    activations: LSTMActivations,
    grad_hidden: Floats,
    grad_cells: Floats,
    grad_outputs: Floats,
    token_indices: Ints,
    direction: int,
) -> None:
    """Backpropagate through `lstm_forward_kernel`, whose arguments have the same shapes.

    Args:
        grad_projected: Accumulates the gradient of `projected_inputs`.
        transposed_weight: The transpose of `hidden_weight`, packed.
        activations: Its gates are overwritten by the gradients of their pre-activations.
        grad_hidden, grad_cells: The gradients of the final states. Overwritten; a row is first
            used at its sequence's last time step.
    """
    gates, _, previous_cells, cells = activations
    stop = len(gates)
    for step in range(len(batch_sizes) - 1, -1, -1):
        batch_size = batch_sizes[step]
        start = stop - batch_size
        grad_gates = gates[start:stop]
        step_grad_hidden = grad_hidden[:batch_size]
        if len(grad_outputs):
            for row in range(batch_size):
                token = token_indices[start + row]
                for unit in range(step_grad_hidden.shape[1]):
                    step_grad_hidden[row, unit] += grad_outputs[token, direction, unit]
        cell_backward_kernel(
            grad_gates,
            previous_cells[start:stop],
            cells[start:stop],
            step_grad_hidden,
            grad_cells[:batch_size],
        )
        for row in range(batch_size):
            input_row = input_indices[start + row]
            for column in range(grad_gates.shape[1]):
                grad_projected[input_row, column] += grad_gates[row, column]
        if step > 0:
            packed_grads = pack_inputs(grad_gates, transposed_weight)
            gemm_kernel(step_grad_hidden, packed_grads, transposed_weight, accumulate=np.False_)
        stop = start
