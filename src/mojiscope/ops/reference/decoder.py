"""The attention decoder in PyTorch operations. Equation numbers are from Luong et al. (2015).

On a GPU the cost of a step is that of its kernel launches, so everything that does not depend on
the decoder state is computed before the first step. Both operations run in float32, regardless of
`use_bfloat16`.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from mojiscope.ops.interface import DecoderInputs, DecoderOutputs, DecoderStep, DecoderWeights
from mojiscope.ops.layout import SequenceLayout
from mojiscope.ops.tensors import copy_to_device
from mojiscope.ops.types import Ints


class EncoderMemory(NamedTuple):
    """The encoder's outputs, projected and padded, with one row per sentence."""

    keys: Tensor  # (row_count, hidden_size, max_length)
    values: Tensor  # (row_count, max_length, hidden_size)
    padding_bias: Tensor  # (row_count, 1, max_length): 0 at tokens, -inf at padding

    @classmethod
    def from_outputs(cls, memory: Tensor, layout: SequenceLayout, weights: DecoderWeights) -> Self:
        """Project `memory` (source_token_count, hidden_size) and pad it according to `layout`."""
        packed = layout.packed
        positions = np.arange(len(packed.batch_sizes))
        is_token = positions < packed.lengths[:, None]
        padded_indices = np.where(is_token, packed.starts[:, None] + positions, 0)
        token_indices = copy_to_device(padded_indices, memory.device)
        padding_bias = np.where(is_token, np.float32(0), -np.inf)

        context_weight = weights.combine_weight[: memory.shape[1]]
        keys = (memory @ weights.query_weight.T)[token_indices].mT
        values = (memory @ context_weight)[token_indices]
        return cls(keys, values, copy_to_device(padding_bias[:, None], memory.device))

    def select_rows(self, rows: Tensor | slice) -> EncoderMemory:
        """Return the memory of the sentences `rows`."""
        return EncoderMemory(self.keys[rows], self.values[rows], self.padding_bias[rows])


class ReferenceDecoderStep:
    """One decoder step, with the weights rearranged once for `torch.lstm_cell`."""

    def __init__(self, weights: DecoderWeights) -> None:
        hidden_size = weights.combine_weight.shape[1]
        input_weights = list(weights.layer_weight[:, :hidden_size])
        input_weights[0] = torch.cat([weights.input_weight, input_weights[0]])
        hidden_weights = weights.layer_weight[:, hidden_size:]
        layers = zip(input_weights, hidden_weights, weights.bias, strict=True)
        self.cell_weights = [
            (input_weight.T, hidden_weight.T, bias, torch.zeros_like(bias))
            for input_weight, hidden_weight, bias in layers
        ]
        self.combine_weight = weights.combine_weight[hidden_size:]

    def __call__(
        self,
        embeddings: Tensor,
        memory: EncoderMemory,
        state: Sequence[Tensor],
        dropout_masks: Tensor,
    ) -> tuple[list[Tensor], Tensor]:
        """Return the next state and the attention weights (row_count, max_length).

        Args:
            embeddings: (row_count, embedding_size).
            state: 2 * layer_count + 1 tensors of shape (row_count, hidden_size).
            dropout_masks: Broadcastable to (layer_count, row_count, hidden_size).
        """
        layer_count = len(self.cell_weights)
        hidden = list(state[:layer_count])
        cells = list(state[layer_count:-1])
        layer_inputs = torch.cat([embeddings, state[-1]], 1)  # input feeding
        for layer, cell_weights in enumerate(self.cell_weights):
            if layer > 0:
                layer_inputs = hidden[layer - 1] * dropout_masks[layer - 1]
            # The function behind `torch.nn.LSTMCell`: on a GPU it fuses the gates into one kernel.
            hidden[layer], cells[layer] = torch.lstm_cell(
                layer_inputs, (hidden[layer], cells[layer]), *cell_weights
            )
        scores = torch.baddbmm(memory.padding_bias, hidden[-1][:, None], memory.keys)  # eq. 8
        attention = scores.softmax(2)  # eq. 7
        context = attention.bmm(memory.values).flatten(1)
        attentional = torch.addmm(context, hidden[-1], self.combine_weight).tanh()  # eq. 5
        return [*hidden, *cells, attentional * dropout_masks[-1]], attention.flatten(1)


def attention_decoder(
    inputs: DecoderInputs, weights: DecoderWeights, use_bfloat16: bool
) -> DecoderOutputs:
    """Compute `ops.attention_decoder`, with rows in packed order."""
    device = inputs.memory.device
    packed = inputs.target_layout.packed
    sorted_indices = copy_to_device(packed.sorted_indices, device)
    state = list(inputs.initial_state[:, sorted_indices])
    memory = EncoderMemory.from_outputs(inputs.memory, inputs.source_layout, weights)
    memory = memory.select_rows(sorted_indices)
    run_step = ReferenceDecoderStep(weights)

    batch_sizes = packed.batch_sizes.tolist()
    token_indices = copy_to_device(packed.token_indices[0], device)
    packed_indices = inputs.input_indices[token_indices]
    step_embeddings = inputs.embeddings[packed_indices].split(batch_sizes)
    step_masks = inputs.dropout_masks.split(batch_sizes, 1)
    outputs = []
    for embeddings, dropout_masks in zip(step_embeddings, step_masks, strict=True):
        if len(embeddings) < len(state[0]):
            active_rows = slice(len(embeddings))
            memory = memory.select_rows(active_rows)
            state = [component[active_rows] for component in state]
        state, _ = run_step(embeddings, memory, state, dropout_masks)
        outputs.append(state[-1])
    return DecoderOutputs(torch.cat(outputs), token_indices)


def make_attention_decoder_step(
    embeddings: Tensor,
    memory: Tensor,
    source_layout: SequenceLayout,
    weights: DecoderWeights,
    use_bfloat16: bool,
) -> DecoderStep:
    """Implement `ops.make_attention_decoder_step`."""
    run_step = ReferenceDecoderStep(weights)
    encoder_memory = EncoderMemory.from_outputs(memory, source_layout, weights)
    identity_masks = memory.new_ones(len(weights.bias))

    def step(token_ids: Ints, sentence_indices: Ints, state: Tensor) -> tuple[Tensor, Tensor]:
        # One host-to-device copy transfers both index arrays.
        indices = np.stack([token_ids, sentence_indices])
        embedding_rows, memory_rows = copy_to_device(indices, memory.device)
        row_memory = encoder_memory.select_rows(memory_rows)
        next_state, attention = run_step(
            embeddings[embedding_rows], row_memory, state.unbind(), identity_masks
        )
        return torch.stack(next_state), attention

    return step
