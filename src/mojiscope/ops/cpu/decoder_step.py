"""The launchers of one attention decoder step, forward and backward.

A state is one array (2 * layer_count + 1, row_count, hidden_size): each layer's hidden state, each
layer's cell state, and the previous output, which is fed into the next step.
"""

from typing import NamedTuple, Self

import numpy as np

from mojiscope.ops.cpu.attention_kernels import attention_backward_kernel, attention_forward_kernel
from mojiscope.ops.cpu.cell_kernels import cell_backward_kernel, cell_forward_kernel
from mojiscope.ops.cpu.gemm import matmul_packed
from mojiscope.ops.cpu.gemm_packing import PackedOperand, pack_weights
from mojiscope.ops.types import Floats, Ints


class PackedDecoderWeights(NamedTuple):
    """The weights that every step multiplies by, packed once."""

    layers: list[PackedOperand]
    query: PackedOperand
    combine: PackedOperand

    @classmethod
    def from_arrays(
        cls, layer_weight: Floats, query_weight: Floats, combine_weight: Floats, use_bfloat16: bool
    ) -> Self:
        """Pack the arrays, which have the shapes given in `DecoderWeights` or their transposes."""
        return cls(
            layers=[pack_weights(weight, use_bfloat16) for weight in layer_weight],
            query=pack_weights(query_weight, use_bfloat16),
            combine=pack_weights(combine_weight, use_bfloat16),
        )


class DecoderActivations(NamedTuple):
    """The intermediate values of the decoder, with one row per target token.

    The backward pass overwrites `gates`, `queries` and `attentional` with gradients.
    """

    dropout_masks: Floats  # (layer_count, row_count, hidden_size); the last applies to the output
    layer_inputs: Floats  # (layer_count, row_count, 2 * hidden_size): input, previous hidden state
    gates: Floats  # (layer_count, row_count, 4 * hidden_size)
    previous_cells: Floats  # (layer_count, row_count, hidden_size)
    cells: Floats  # (layer_count, row_count, hidden_size)
    queries: Floats  # (row_count, hidden_size)
    attention: Floats  # (row_count, max_source_length)
    combine_inputs: Floats  # (row_count, 2 * hidden_size): context, top layer's hidden state
    attentional: Floats  # (row_count, hidden_size): the output before dropout

    @classmethod
    def allocate(cls, dropout_masks: Floats, max_source_length: int) -> Self:
        """Allocate the buffers for as many layers and rows as `dropout_masks` has."""
        layer_count, row_count, hidden_size = dropout_masks.shape
        return cls(
            dropout_masks=dropout_masks,
            layer_inputs=np.empty((layer_count, row_count, 2 * hidden_size), np.float32),
            gates=np.empty((layer_count, row_count, 4 * hidden_size), np.float32),
            previous_cells=np.empty((layer_count, row_count, hidden_size), np.float32),
            cells=np.empty((layer_count, row_count, hidden_size), np.float32),
            queries=np.empty((row_count, hidden_size), np.float32),
            attention=np.zeros((row_count, max_source_length), np.float32),
            combine_inputs=np.empty((row_count, 2 * hidden_size), np.float32),
            attentional=np.empty((row_count, hidden_size), np.float32),
        )

    def select_rows(self, rows: slice) -> DecoderActivations:
        """Return a view of `rows` in every buffer."""
        return DecoderActivations(*[buffer[..., rows, :] for buffer in self])


def launch_step_forward(
    weights: PackedDecoderWeights,
    gate_biases: list[Floats],
    memory: Floats,
    spans: Ints,
    state: Floats,
    activations: DecoderActivations,
) -> None:
    """Advance `state` by one step in place, and write `activations`.

    Args:
        gate_biases: For each layer, a term broadcastable to (row_count, 4 * hidden_size). That of
            the first layer includes the projected embeddings.
        memory: (source_token_count, hidden_size).
        spans: (row_count, 2), each row's start and stop row in `memory`.
    """
    masks = activations.dropout_masks
    layer_count, _, hidden_size = masks.shape
    for layer in range(layer_count):
        hidden = state[layer]
        cells = state[layer_count + layer]
        inputs = activations.layer_inputs[layer]
        gates = activations.gates[layer]
        if layer == 0:
            inputs[:, :hidden_size] = state[-1]  # input feeding
        else:
            inputs[:, :hidden_size] = state[layer - 1] * masks[layer - 1]
        inputs[:, hidden_size:] = hidden
        gates[:] = gate_biases[layer]
        activations.previous_cells[layer] = cells
        matmul_packed(inputs, weights.layers[layer], gates, accumulate=True)
        cell_forward_kernel(gates, cells, activations.cells[layer], hidden)
        cells[:] = activations.cells[layer]

    top_hidden = state[layer_count - 1]
    combine_inputs = activations.combine_inputs
    attentional = activations.attentional
    queries = matmul_packed(top_hidden, weights.query, activations.queries)
    attention_forward_kernel(queries, memory, spans, activations.attention, combine_inputs)
    combine_inputs[:, hidden_size:] = top_hidden
    matmul_packed(combine_inputs, weights.combine, attentional)
    np.tanh(attentional, out=attentional)
    np.multiply(attentional, masks[-1], out=state[-1])


def launch_step_backward(
    transposed_weights: PackedDecoderWeights,
    memory: Floats,
    spans: Ints,
    grad_state: Floats,
    grad_memory: Floats,
    activations: DecoderActivations,
) -> None:
    """Backpropagate `grad_state` through one step in place, and accumulate into `grad_memory`."""
    masks = activations.dropout_masks
    layer_count, row_count, hidden_size = masks.shape
    attentional = activations.attentional
    attentional[:] = grad_state[-1] * masks[-1] * (1 - np.square(attentional))

    # The gradient of `combine_inputs`, and then of each layer's `layer_inputs`.
    grad_inputs = np.empty((row_count, 2 * hidden_size), np.float32)
    matmul_packed(attentional, transposed_weights.combine, grad_inputs)
    queries = activations.queries
    grad_queries = np.empty_like(queries)
    attention_backward_kernel(
        queries, memory, spans, activations.attention, grad_inputs, grad_queries, grad_memory
    )
    queries[:] = grad_queries
    grad_top_hidden = grad_state[layer_count - 1]
    matmul_packed(grad_queries, transposed_weights.query, grad_top_hidden, accumulate=True)
    grad_top_hidden += grad_inputs[:, hidden_size:]

    for layer in reversed(range(layer_count)):
        gates = activations.gates[layer]
        previous_cells = activations.previous_cells[layer]
        grad_hidden = grad_state[layer]
        grad_cells = grad_state[layer_count + layer]
        cell_backward_kernel(
            gates, previous_cells, activations.cells[layer], grad_hidden, grad_cells
        )
        matmul_packed(gates, transposed_weights.layers[layer], grad_inputs)
        grad_hidden[:] = grad_inputs[:, hidden_size:]
        if layer > 0:
            grad_state[layer - 1] += grad_inputs[:, :hidden_size] * masks[layer - 1]
    grad_state[-1] = grad_inputs[:, :hidden_size]
