"""The attention decoder on the CPU: the time loop, its autograd function, and the search step.

Sentences are partitioned among threads. Each weight gradient is one large matrix product after
the time loop.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from mojiscope.ops.cpu.decoder_step import (
    DecoderActivations,
    PackedDecoderWeights,
    launch_step_backward,
    launch_step_forward,
)
from mojiscope.ops.cpu.gemm import matmul
from mojiscope.ops.cpu.linear import linear
from mojiscope.ops.interface import DecoderInputs, DecoderOutputs, DecoderStep, DecoderWeights
from mojiscope.ops.layout import SequenceLayout
from mojiscope.ops.tensors import to_numpy
from mojiscope.ops.threads import map_parallel, partition_range
from mojiscope.ops.types import Floats, Ints

_MIN_SENTENCES_PER_THREAD = 4


class _Schedule(NamedTuple):
    """The indices of one batch, with its sentences sorted by decreasing target length."""

    input_indices: Ints  # (target_token_count,): each packed row's embedding
    batch_sizes: Ints  # (max_target_length,)
    spans: Ints  # (sentence_count, 2): each sentence's start and stop row in the memory

    def partition_sentences(self) -> list[slice]:
        """Return one range of sentences per thread."""
        return partition_range(len(self.spans), min_size=_MIN_SENTENCES_PER_THREAD)

    def iterate_steps(self, partition: slice) -> Iterator[tuple[slice, slice]]:
        """Yield, for each time step, the active sentences of `partition` and their packed rows."""
        step_start = 0
        for batch_size in self.batch_sizes.tolist():
            stop = min(batch_size, partition.stop)
            if stop > partition.start:
                rows = slice(step_start + partition.start, step_start + stop)
                yield slice(partition.start, stop), rows
            step_start += batch_size


class _Operands(NamedTuple):
    """The arguments shared by the forward and the backward launcher."""

    memory: Floats
    layer_weight: Floats
    query_weight: Floats
    combine_weight: Floats
    schedule: _Schedule
    use_bfloat16: bool


def _launch_forward(
    operands: _Operands, projected: Floats, bias: Floats, state: Floats, dropout_masks: Floats
) -> DecoderActivations:
    """Run all time steps from `state`, which is overwritten, and return their activations."""
    memory, layer_weight, query_weight, combine_weight, schedule, use_bfloat16 = operands
    weights = PackedDecoderWeights.from_arrays(
        layer_weight, query_weight, combine_weight, use_bfloat16
    )
    max_source_length = int(np.diff(schedule.spans).max())
    activations = DecoderActivations.allocate(dropout_masks, max_source_length)

    def run_partition(partition: slice) -> None:
        for sentences, rows in schedule.iterate_steps(partition):
            launch_step_forward(
                weights=weights,
                gate_biases=[projected[schedule.input_indices[rows]], *bias[1:]],
                memory=memory,
                spans=schedule.spans[sentences],
                state=state[:, sentences],
                activations=activations.select_rows(rows),
            )

    map_parallel(run_partition, schedule.partition_sentences())
    return activations


def _launch_backward(
    operands: _Operands, activations: DecoderActivations, grad_outputs: Floats
) -> tuple[Floats, Floats]:
    """Run all time steps in reverse, and return the gradients of the memory and initial state."""
    memory, layer_weight, query_weight, combine_weight, schedule, use_bfloat16 = operands
    transposed_weights = PackedDecoderWeights.from_arrays(
        layer_weight.mT, query_weight.T, combine_weight.T, use_bfloat16
    )
    grad_memory = np.zeros_like(memory)
    state_shape = 2 * len(layer_weight) + 1, len(schedule.spans), memory.shape[1]
    grad_state = np.zeros(state_shape, np.float32)

    def run_partition(partition: slice) -> None:
        for sentences, rows in reversed(list(schedule.iterate_steps(partition))):
            grad_state[-1, sentences] += grad_outputs[rows]
            launch_step_backward(
                transposed_weights=transposed_weights,
                memory=memory,
                spans=schedule.spans[sentences],
                grad_state=grad_state[:, sentences],
                grad_memory=grad_memory,
                activations=activations.select_rows(rows),
            )

    map_parallel(run_partition, schedule.partition_sentences())
    return grad_memory, grad_state


def _compute_weight_gradients(
    operands: _Operands, activations: DecoderActivations
) -> tuple[Floats, Floats, Floats]:
    """Return the gradients of the layer, query and combine weights, after `_launch_backward`."""
    use_bfloat16 = operands.use_bfloat16
    grad_layer_weight = np.empty_like(operands.layer_weight)
    for layer, grad_gates in enumerate(activations.gates):
        inputs = activations.layer_inputs[layer]
        matmul(inputs.T, grad_gates, out=grad_layer_weight[layer], use_bfloat16=use_bfloat16)
    combine_inputs = activations.combine_inputs
    hidden_size = operands.memory.shape[1]
    top_hidden = np.ascontiguousarray(combine_inputs[:, hidden_size:])
    return (
        grad_layer_weight,
        matmul(top_hidden.T, activations.queries, use_bfloat16=use_bfloat16),
        matmul(combine_inputs.T, activations.attentional, use_bfloat16=use_bfloat16),
    )


class AttentionDecoderFunction(torch.autograd.Function):
    """The autograd function of `attention_decoder`, after the embeddings have been projected."""

    @staticmethod
    def forward(
        ctx: Any,
        projected: Tensor,
        bias: Tensor,
        memory: Tensor,
        initial_state: Tensor,
        layer_weight: Tensor,
        query_weight: Tensor,
        combine_weight: Tensor,
        schedule: _Schedule,
        dropout_masks: Floats,
        use_bfloat16: bool,
    ) -> Tensor:
        ctx.projected_shape = projected.shape
        ctx.operands = _Operands(
            memory=to_numpy(memory),
            layer_weight=to_numpy(layer_weight),
            query_weight=to_numpy(query_weight),
            combine_weight=to_numpy(combine_weight),
            schedule=schedule,
            use_bfloat16=use_bfloat16,
        )
        state = to_numpy(initial_state).copy()
        ctx.activations = _launch_forward(
            ctx.operands, to_numpy(projected), to_numpy(bias), state, dropout_masks
        )
        return torch.from_numpy(ctx.activations.attentional * dropout_masks[-1])

    @staticmethod
    def backward(ctx: Any, grad_outputs: Tensor) -> tuple[Tensor | None, ...]:
        operands, activations = ctx.operands, ctx.activations
        del ctx.operands, ctx.activations  # overwritten, so a second backward pass must fail
        grad_memory, grad_state = _launch_backward(operands, activations, to_numpy(grad_outputs))
        grad_weights = _compute_weight_gradients(operands, activations)

        grad_gates = torch.from_numpy(activations.gates)
        input_indices = torch.from_numpy(operands.schedule.input_indices)
        grad_projected = torch.zeros(ctx.projected_shape)
        grad_projected.index_add_(0, input_indices, grad_gates[0])
        # The first layer's bias receives its gradient through `projected`.
        grad_bias = torch.cat([torch.zeros(1, grad_gates.shape[2]), grad_gates[1:].sum(1)])
        other_gradients = map(torch.from_numpy, (grad_memory, grad_state, *grad_weights))
        return grad_projected, grad_bias, *other_gradients, None, None, None


def _compute_spans(layout: SequenceLayout) -> Ints:
    """Return each sequence's start and stop index: (sequence_count, 2)."""
    packed = layout.packed
    return np.stack([packed.starts, packed.starts + packed.lengths], 1)


def attention_decoder(
    inputs: DecoderInputs, weights: DecoderWeights, use_bfloat16: bool
) -> DecoderOutputs:
    """Compute `ops.attention_decoder`, with rows in packed order."""
    packed = inputs.target_layout.packed
    schedule = _Schedule(
        input_indices=to_numpy(inputs.input_indices)[packed.token_indices[0]],
        batch_sizes=packed.batch_sizes,
        spans=_compute_spans(inputs.source_layout)[packed.sorted_indices],
    )
    sorted_state = inputs.initial_state[:, torch.from_numpy(packed.sorted_indices)]
    projected = linear(inputs.embeddings, weights.input_weight, weights.bias[0], use_bfloat16)
    vectors = AttentionDecoderFunction.apply(
        projected,
        weights.bias,
        inputs.memory,
        sorted_state,
        weights.layer_weight,
        weights.query_weight,
        weights.combine_weight,
        schedule,
        to_numpy(inputs.dropout_masks),
        use_bfloat16,
    )
    return DecoderOutputs(vectors, torch.from_numpy(packed.token_indices[0]))


def make_attention_decoder_step(
    embeddings: Tensor,
    memory: Tensor,
    source_layout: SequenceLayout,
    weights: DecoderWeights,
    use_bfloat16: bool,
) -> DecoderStep:
    """Implement `ops.make_attention_decoder_step`."""
    projected = to_numpy(linear(embeddings, weights.input_weight, weights.bias[0], use_bfloat16))
    packed_weights = PackedDecoderWeights.from_arrays(
        to_numpy(weights.layer_weight),
        to_numpy(weights.query_weight),
        to_numpy(weights.combine_weight),
        use_bfloat16,
    )
    layer_count = len(weights.bias)
    upper_biases = list(to_numpy(weights.bias)[1:])
    memory_array = to_numpy(memory)
    spans = _compute_spans(source_layout)
    max_source_length = len(source_layout.packed.batch_sizes)

    def step(token_ids: Ints, sentence_indices: Ints, state: Tensor) -> tuple[Tensor, Tensor]:
        state_array = to_numpy(state)
        identity_masks = np.broadcast_to(np.float32(1), (layer_count, *state_array.shape[1:]))
        activations = DecoderActivations.allocate(identity_masks, max_source_length)
        launch_step_forward(
            weights=packed_weights,
            gate_biases=[projected[token_ids], *upper_biases],
            memory=memory_array,
            spans=spans[sentence_indices],
            state=state_array,
            activations=activations,
        )
        return torch.from_numpy(state_array), torch.from_numpy(activations.attention)

    return step
