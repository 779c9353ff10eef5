"""The types shared by all backends. `mojiscope.ops.functional` documents each operation."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from mojiscope.ops.layout import SequenceLayout
from mojiscope.ops.types import Ints


class LSTMWeights(NamedTuple):
    """The parameters of a BiLSTM. The gate order is PyTorch's: input, forget, cell, output."""

    input_weight: Tensor  # (2, input_size, 4 * hidden_size)
    hidden_weight: Tensor  # (2, hidden_size, 4 * hidden_size)
    bias: Tensor  # (2, 4 * hidden_size)


class LSTMStates(NamedTuple):
    """The result of a BiLSTM. Each row is the forward state followed by the backward state."""

    outputs: Tensor  # (token_count, 2 * hidden_size) in text order; no rows with `final_only`
    final_hidden: Tensor  # (sequence_count, 2 * hidden_size)
    final_cells: Tensor  # (sequence_count, 2 * hidden_size)


class DecoderWeights(NamedTuple):
    """The parameters of an attention decoder."""

    input_weight: Tensor  # (embedding_size, 4 * hidden_size)
    layer_weight: Tensor  # (layer_count, 2 * hidden_size, 4 * hidden_size): input rows, recurrent
    bias: Tensor  # (layer_count, 4 * hidden_size)
    query_weight: Tensor  # (hidden_size, hidden_size)
    combine_weight: Tensor  # (2 * hidden_size, hidden_size): context rows, then top-layer rows


class DecoderInputs(NamedTuple):
    """One batch for teacher-forced decoding."""

    embeddings: Tensor  # (embedding_count, embedding_size)
    input_indices: Tensor  # (target_token_count,): each token's row of `embeddings`, in text order
    target_layout: SequenceLayout
    memory: Tensor  # (source_token_count, hidden_size): the encoder's outputs, in text order
    source_layout: SequenceLayout
    initial_state: Tensor  # (2 * layer_count + 1, sentence_count, hidden_size)
    dropout_masks: Tensor  # (layer_count, target_token_count, hidden_size), in the outputs' order


class DecoderOutputs(NamedTuple):
    """The result of teacher-forced decoding. The backend chooses the order of the rows."""

    vectors: Tensor  # (target_token_count, hidden_size): the attentional vectors after dropout
    token_indices: Tensor  # (target_token_count,): each row's index in text order


class AttentionInputs(NamedTuple):
    """The projected sequences of one attention sublayer, in text order."""

    queries: Tensor  # (query_count, size): the heads side by side
    keys_values: Tensor  # (key_count, 2 * size): the keys, then the values
    query_layout: SequenceLayout
    key_layout: SequenceLayout  # as many sequences, each of at least one token
    head_count: int
    is_causal: bool  # a query sees no later position; the two layouts must be equal


class CachedAttention(NamedTuple):
    """The result of attention from single positions."""

    contexts: Tensor  # (row_count, size)
    weights: Tensor  # (row_count, head_count, max_length)


class TopLogits(NamedTuple):
    """The largest logits of each row. A log-probability is a value minus its row's `logsumexp`."""

    values: Tensor  # (row_count, count), in decreasing order
    indices: Tensor  # (row_count, count): each value's column, unspecified if the value is -inf
    logsumexp: Tensor  # (row_count,), over all columns


type DecoderStep = Callable[[Ints, Ints, Tensor], tuple[Tensor, Tensor]]
"""`step(token_ids, sentence_indices, state) -> (next_state, attention)`."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Backend:
    """One implementation of every operation.

    A partial backend is `dataclasses.replace` of the reference backend.
    """

    linear: Callable[[Tensor, Tensor, Tensor | None, bool], Tensor]
    prepack_linear: Callable[[Tensor, Tensor, bool], Callable[[Tensor], Tensor]]
    bilstm: Callable[[Tensor, LSTMWeights, SequenceLayout, Tensor | None, bool, bool], LSTMStates]
    attention_decoder: Callable[[DecoderInputs, DecoderWeights, bool], DecoderOutputs]
    make_attention_decoder_step: Callable[
        [Tensor, Tensor, SequenceLayout, DecoderWeights, bool], DecoderStep
    ]
    multi_head_attention: Callable[[AttentionInputs, bool], Tensor]
    attend_to_cache: Callable[[Tensor, Tensor, Ints, int], CachedAttention]
    cross_entropy: Callable[[Tensor, Tensor, float], Tensor]
    select_top_logits: Callable[[Tensor, int], TopLogits]
    score_arcs: Callable[[Tensor, Tensor, Tensor, Tensor, SequenceLayout], Tensor]
    # The two operations of `DeviceRandomState`: (inputs, rate or std, key, ordinal) -> outputs.
    dropout: Callable[[Tensor, float, Tensor, int], Tensor]
    add_gaussian_noise: Callable[[Tensor, float, Tensor, int], Tensor]
    supports_bfloat16: Callable[[torch.device], bool]
    supports_graph_capture: bool
