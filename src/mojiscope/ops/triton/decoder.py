"""The attention decoder on a GPU.

Whatever does not depend on the decoder state is computed before the time loop, and each weight
gradient is one product after it. The rows of the result are in text order.
"""

from typing import Any

import torch
from torch import Tensor

from mojiscope.ops.interface import DecoderInputs, DecoderOutputs, DecoderWeights
from mojiscope.ops.layout import SequenceLayout
from mojiscope.ops.reference.backend import linear
from mojiscope.ops.triton.decoder_steps import DecoderBuffers, DecoderLauncher
from mojiscope.ops.triton.launch import get_operand_dtype


def _write_initial_state(buffers: DecoderBuffers, initial_state: Tensor, starts: Tensor) -> None:
    """Write `initial_state` into the rows `starts`, which belong to the first step."""
    layer_count, _, hidden_size = buffers.previous_cells.shape
    operands = initial_state.to(buffers.layer_inputs.dtype)
    buffers.layer_inputs[:, :, hidden_size:].index_copy_(1, starts, operands[:layer_count])
    buffers.layer_inputs[0, :, :hidden_size].index_copy_(0, starts, operands[-1])
    buffers.previous_cells.index_copy_(1, starts, initial_state[layer_count:-1])


class AttentionDecoderFunction(torch.autograd.Function):
    """The autograd function of the time loop. `DecoderBuffers` gives the shapes."""

    @staticmethod
    def forward(
        ctx: Any,
        gate_biases: Tensor,
        keys: Tensor,
        values: Tensor,
        initial_state: Tensor,
        layer_weight: Tensor,
        output_weight: Tensor,
        dropout_masks: Tensor,
        target_layout: SequenceLayout,
        source_layout: SequenceLayout,
        use_bfloat16: bool,
    ) -> Tensor:
        dtype = get_operand_dtype(use_bfloat16)
        layer_count, token_count, hidden_size = dropout_masks.shape
        buffers = DecoderBuffers(
            keys=keys.contiguous(),
            values=values.contiguous(),
            layer_weight=layer_weight.to(dtype).contiguous(),
            output_weight=output_weight.to(dtype).contiguous(),
            dropout_masks=dropout_masks.contiguous(),
            layer_inputs=keys.new_empty(layer_count, token_count, 2 * hidden_size, dtype=dtype),
            previous_cells=keys.new_empty(layer_count, token_count, hidden_size),
            gates=keys.new_empty(layer_count, token_count, 4 * hidden_size),
            top_hidden=keys.new_empty(token_count, hidden_size),
            contexts=keys.new_empty(token_count, hidden_size),
            log_normalizers=keys.new_empty(token_count),
            attentional=keys.new_empty(token_count, hidden_size),
        )
        _write_initial_state(buffers, initial_state, target_layout.starts)
        DecoderLauncher(buffers, target_layout, source_layout).run_forward(gate_biases.contiguous())
        ctx.save_for_backward(*buffers)
        ctx.layouts = target_layout, source_layout
        return buffers.attentional * dropout_masks[-1]

    @staticmethod
    def backward(ctx: Any, grad_outputs: Tensor) -> tuple[Tensor | None, ...]:
        buffers = DecoderBuffers(*ctx.saved_tensors)
        target_layout, source_layout = ctx.layouts
        launcher = DecoderLauncher(buffers, target_layout, source_layout)
        gradients = launcher.run_backward(grad_outputs.contiguous())

        dtype = buffers.layer_weight.dtype
        grad_layer_weight = buffers.layer_inputs.mT @ gradients.gates
        grad_output_weight = buffers.top_hidden.to(dtype).T @ gradients.contexts.to(dtype)
        first_grad_gates = gradients.gates.index_select(1, target_layout.starts)
        grad_inputs, grad_hidden = (first_grad_gates @ buffers.layer_weight.mT).float().chunk(2, 2)
        grad_cells = gradients.previous_cells.index_select(1, target_layout.starts)
        return (
            gradients.gates.float(),
            gradients.keys,
            gradients.values,
            torch.cat([grad_hidden, grad_cells, grad_inputs[:1]]),
            grad_layer_weight.float(),
            grad_output_weight.float(),
            None,
            None,
            None,
            None,
        )


def attention_decoder(
    inputs: DecoderInputs, weights: DecoderWeights, use_bfloat16: bool
) -> DecoderOutputs:
    """Compute `ops.attention_decoder`."""
    token_count = len(inputs.input_indices)
    first_bias, *upper_biases = weights.bias.unbind()
    projected = linear(inputs.embeddings, weights.input_weight, first_bias, use_bfloat16)
    gate_biases = [projected.index_select(0, inputs.input_indices)]
    gate_biases += [bias.expand(token_count, -1) for bias in upper_biases]
    context_weight, output_weight = weights.combine_weight.chunk(2)
    vectors = AttentionDecoderFunction.apply(
        torch.stack(gate_biases),
        linear(inputs.memory, weights.query_weight.T, None, use_bfloat16),
        linear(inputs.memory, context_weight, None, use_bfloat16),
        inputs.initial_state,
        weights.layer_weight,
        output_weight,
        inputs.dropout_masks,
        inputs.target_layout,
        inputs.source_layout,
        use_bfloat16,
    )
    return DecoderOutputs(vectors, torch.arange(token_count, device=vectors.device))
