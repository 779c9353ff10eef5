"""The fused element-wise part of an LSTM cell, forward and backward."""

import numpy as np

from mojiscope.ops.cpu.jit import kernel
from mojiscope.ops.types import Floats

_INPUT, _FORGET, _CELL, _OUTPUT = range(4)  # PyTorch's gate order

_ONE = np.float32(1)
_HALF = np.float32(0.5)
_SATURATION = np.float32(8.5)
# tanh x = x P(x²) / Q(x²) to within 4e-8 on ±8.5, by a least-squares fit.
_P1, _P2, _P3, _P4 = np.array([0.134221865, 3.54474904e-3, 2.14330989e-5, 1.45358624e-8], "f")
_Q1, _Q2, _Q3, _Q4 = np.array([0.467555115, 2.60632563e-2, 3.36662146e-4, 8.25097463e-7], "f")


@kernel
def tanh(x: np.float32) -> np.float32:
    """Approximate tanh(x) by a rational function, which vectorizes, unlike libm's `tanhf`."""
    x = _SATURATION if x > _SATURATION else x  # comparisons, unlike min and max, propagate NaN
    x = -_SATURATION if x < -_SATURATION else x
    square = x * x
    numerator = _ONE + square * (_P1 + square * (_P2 + square * (_P3 + square * _P4)))
    denominator = _ONE + square * (_Q1 + square * (_Q2 + square * (_Q3 + square * _Q4)))
    return np.float32(x * numerator / denominator)


@kernel
def cell_forward_kernel(
    gates: Floats, previous_cells: Floats, cells: Floats, hidden: Floats
) -> None:
    """Activate `gates` (row_count, 4 * hidden_size) in place, and write `cells` and `hidden`.

    The other arrays are (row_count, hidden_size).
    """
    row_count, hidden_size = cells.shape
    row_gates = gates.reshape(len(gates), 4, hidden_size)
    for row in range(row_count):
        gate = row_gates[row]
        # One loop for each gate: a loop that writes several rows of `gate` does not vectorize.
        for kind in _INPUT, _FORGET, _OUTPUT:
            for unit in range(hidden_size):  # sigmoid x = (1 + tanh(x / 2)) / 2
                gate[kind, unit] = _HALF + _HALF * tanh(_HALF * gate[kind, unit])
        for unit in range(hidden_size):
            gate[_CELL, unit] = tanh(gate[_CELL, unit])
        for unit in range(hidden_size):
            retained = gate[_FORGET, unit] * previous_cells[row, unit]
            cell = retained + gate[_INPUT, unit] * gate[_CELL, unit]
            cells[row, unit] = cell
            hidden[row, unit] = gate[_OUTPUT, unit] * tanh(cell)


@kernel
def cell_backward_kernel(
    gates: Floats, previous_cells: Floats, cells: Floats, grad_hidden: Floats, grad_cells: Floats
) -> None:
    """Backpropagate `grad_hidden` and `grad_cells` through one step, in place.

    The activated `gates` become the gradients of their pre-activations, and `grad_cells` becomes
    the gradient of `previous_cells`.
    """
    row_count, hidden_size = cells.shape
    for row in range(row_count):
        gate = gates[row].reshape(4, hidden_size)
        for unit in range(hidden_size):
            tanh_cell = tanh(cells[row, unit])
            output_gate = gate[_OUTPUT, unit]
            grad_output = grad_hidden[row, unit]
            grad_cells[row, unit] += grad_output * output_gate * (_ONE - tanh_cell * tanh_cell)
            gate[_OUTPUT, unit] = grad_output * tanh_cell * output_gate * (_ONE - output_gate)
        for unit in range(hidden_size):
            input_gate = gate[_INPUT, unit]
            forget_gate = gate[_FORGET, unit]
            cell_gate = gate[_CELL, unit]
            grad_cell = grad_cells[row, unit]
            gate[_INPUT, unit] = grad_cell * cell_gate * input_gate * (_ONE - input_gate)
            grad_forget_gate = grad_cell * previous_cells[row, unit]
            gate[_FORGET, unit] = grad_forget_gate * forget_gate * (_ONE - forget_gate)
            gate[_CELL, unit] = grad_cell * input_gate * (_ONE - cell_gate * cell_gate)
            grad_cells[row, unit] = grad_cell * forget_gate
