"""The bidirectional LSTM on the CPU: launchers and autograd function, one thread per direction."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from mojiscope.ops.cpu.gemm import matmul
from mojiscope.ops.cpu.gemm_packing import pack_weights
from mojiscope.ops.cpu.lstm_kernels import (
    BLOCK_ROWS,
    LSTMActivations,
    lstm_backward_kernel,
    lstm_forward_kernel,
)
from mojiscope.ops.interface import LSTMStates, LSTMWeights
from mojiscope.ops.layout import PackedLayout, SequenceLayout
from mojiscope.ops.tensors import to_numpy
from mojiscope.ops.threads import map_parallel
from mojiscope.ops.types import Floats, Ints

_DIRECTIONS = (0, 1)  # forward, backward


class _Operands(NamedTuple):
    """The arguments shared by the forward and the backward launcher."""

    inputs: Floats
    input_weight: Floats
    hidden_weight: Floats
    bias: Floats
    layout: PackedLayout
    input_indices: Ints  # (2, token_count): each packed row's row of `inputs`, per direction
    use_bfloat16: bool


def _launch_forward(
    operands: _Operands, *, final_only: bool, save_activations: bool
) -> tuple[Floats, Floats, Floats, list[LSTMActivations]]:
    """Return the outputs, final hidden states and final cells, and each direction's activations.

    The three arrays have shape (row_count, 2, hidden_size).
    """
    inputs, input_weight, hidden_weight, bias, layout, input_indices, use_bfloat16 = operands
    hidden_size = hidden_weight.shape[1]
    sequence_count = len(layout.lengths)
    token_count = input_indices.shape[1]
    activation_rows = token_count if save_activations else BLOCK_ROWS
    outputs = np.empty((0 if final_only else token_count, 2, hidden_size), np.float32)
    final_states = np.empty((2, sequence_count, 2, hidden_size), np.float32)  # hidden, cells

    def run_direction(direction: int) -> LSTMActivations:
        state_buffers = np.empty((3, activation_rows, hidden_size), np.float32)
        gates = np.empty((activation_rows, 4 * hidden_size), np.float32)
        activations = LSTMActivations(gates, *state_buffers)
        state = np.zeros((2, sequence_count, hidden_size), np.float32)
        lstm_forward_kernel(
            projected_inputs=matmul(
                inputs, input_weight[direction], bias=bias[direction], use_bfloat16=use_bfloat16
            ),
            input_indices=input_indices[direction],
            batch_sizes=layout.batch_sizes,
            hidden_weight=pack_weights(hidden_weight[direction], use_bfloat16),
            activations=activations,
            save_activations=save_activations,
            hidden=state[0],
            cells=state[1],
            outputs=outputs,
            token_indices=layout.token_indices[direction],
            direction=direction,
        )
        final_states[:, layout.sorted_indices, direction] = state
        return activations

    activations = map_parallel(run_direction, _DIRECTIONS)
    return outputs, final_states[0], final_states[1], activations


def _launch_backward(
    operands: _Operands,
    activations: list[LSTMActivations],
    grad_outputs: Floats,
    grad_final_hidden: Floats,
    grad_final_cells: Floats,
) -> tuple[Floats, Floats, Floats, Floats]:
    """Return the gradients of the inputs, the input weight, the hidden weight and the bias."""
    inputs, input_weight, hidden_weight, bias, layout, input_indices, use_bfloat16 = operands
    grad_input_weight = np.empty_like(input_weight)
    grad_hidden_weight = np.empty_like(hidden_weight)
    grad_bias = np.empty_like(bias)
    later_steps = slice(len(layout.lengths), None)  # the first step's previous state is zero

    def run_direction(direction: int) -> Floats:
        grad_projected = np.zeros((len(inputs), bias.shape[1]), np.float32)
        lstm_backward_kernel(
            grad_projected=grad_projected,
            input_indices=input_indices[direction],
            batch_sizes=layout.batch_sizes,
            transposed_weight=pack_weights(hidden_weight[direction].T, use_bfloat16),
            activations=activations[direction],
            grad_hidden=grad_final_hidden[layout.sorted_indices, direction],
            grad_cells=grad_final_cells[layout.sorted_indices, direction],
            grad_outputs=grad_outputs,
            token_indices=layout.token_indices[direction],
            direction=direction,
        )
        grad_gates = activations[direction].gates[later_steps]
        hidden = activations[direction].previous_hidden[later_steps]
        matmul(hidden.T, grad_gates, out=grad_hidden_weight[direction], use_bfloat16=use_bfloat16)
        matmul(
            inputs.T, grad_projected, out=grad_input_weight[direction], use_bfloat16=use_bfloat16
        )
        grad_projected.sum(0, out=grad_bias[direction])
        return matmul(grad_projected, input_weight[direction].T, use_bfloat16=use_bfloat16)

    grad_inputs, reverse_grad_inputs = map_parallel(run_direction, _DIRECTIONS)
    grad_inputs += reverse_grad_inputs
    return grad_inputs, grad_input_weight, grad_hidden_weight, grad_bias


def _merge_directions(states: Floats) -> Tensor:
    """View an array (row_count, 2, hidden_size) as a tensor (row_count, 2 * hidden_size)."""
    return torch.from_numpy(states.reshape(len(states), 2 * states.shape[2]))


def _split_directions(states: Tensor) -> Floats:
    """Invert `_merge_directions`."""
    row_count, width = states.shape
    return to_numpy(states).reshape(row_count, 2, width // 2)


class BiLSTMFunction(torch.autograd.Function):
    """The autograd function of `bilstm`."""

    @staticmethod
    def forward(
        ctx: Any,
        inputs: Tensor,
        input_weight: Tensor,
        hidden_weight: Tensor,
        bias: Tensor,
        layout: PackedLayout,
        input_indices: Ints,
        final_only: bool,
        use_bfloat16: bool,
        save_activations: bool,
    ) -> tuple[Tensor, Tensor, Tensor]:
        ctx.operands = _Operands(
            inputs=to_numpy(inputs),
            input_weight=to_numpy(input_weight),
            hidden_weight=to_numpy(hidden_weight),
            bias=to_numpy(bias),
            layout=layout,
            input_indices=input_indices,
            use_bfloat16=use_bfloat16,
        )
        outputs, hidden, cells, ctx.activations = _launch_forward(
            ctx.operands, final_only=final_only, save_activations=save_activations
        )
        return _merge_directions(outputs), _merge_directions(hidden), _merge_directions(cells)

    @staticmethod
    def backward(
        ctx: Any, grad_outputs: Tensor, grad_final_hidden: Tensor, grad_final_cells: Tensor
    ) -> tuple[Tensor | None, ...]:
        gradients = _launch_backward(
            ctx.operands,
            ctx.activations,
            _split_directions(grad_outputs),
            _split_directions(grad_final_hidden),
            _split_directions(grad_final_cells),
        )
        del ctx.operands, ctx.activations  # overwritten, so a second backward pass must fail
        return *map(torch.from_numpy, gradients), None, None, None, None, None


def bilstm(
    inputs: Tensor,
    weights: LSTMWeights,
    layout: SequenceLayout,
    input_indices: Tensor | None,
    final_only: bool,
    use_bfloat16: bool,
) -> LSTMStates:
    """Compute `ops.bilstm`. Each row of `inputs` is projected once, however many tokens use it."""
    packed_indices = layout.packed.token_indices
    if input_indices is not None:
        packed_indices = to_numpy(input_indices)[packed_indices]
    save_activations = torch.is_grad_enabled()  # always false inside `forward`
    states = BiLSTMFunction.apply(
        inputs, *weights, layout.packed, packed_indices, final_only, use_bfloat16, save_activations
    )
    return LSTMStates(*states)
