"""A Transformer encoder and decoder (Vaswani et al. 2017), with normalization first."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from mojiscope.data.batch import Batch
from mojiscope.layers.linear import Linear
from mojiscope.layers.transformer import (
    CachedDecoderLayer,
    DecoderLayer,
    EncoderLayer,
    TensorFunction,
    compute_position_encodings,
)
from mojiscope.models.seq2seq import transformer_init
from mojiscope.models.seq2seq.codec import TARGET, DecoderTargets
from mojiscope.models.seq2seq.encoder_decoder import EncoderDecoder, SearchStep
from mojiscope.ops.interface import DecoderOutputs
from mojiscope.ops.layout import SequenceLayout
from mojiscope.ops.random_state import StepRandomState
from mojiscope.ops.tensors import copy_to_device
from mojiscope.ops.types import Ints

_OUTPUT_SCALE = 0.5
"""The factor on each sublayer's random output weights."""


class InputLayer(nn.Module):
    """Scales embeddings by √`embedding_size`, and projects them if that is not `hidden_size`."""

    def __init__(self, embedding_size: int, hidden_size: int) -> None:
        super().__init__()
        self.scale: float = embedding_size**0.5
        self.projection: nn.Module = nn.Identity()
        if embedding_size != hidden_size:
            self.projection = Linear(embedding_size, hidden_size)

    def forward(self, embeddings: Tensor) -> Tensor:
        """Map `embeddings` (row_count, embedding_size) to (row_count, hidden_size)."""
        vectors: Tensor = self.projection(embeddings * self.scale)
        return vectors

    def zero_units(self, embedding_weights: Sequence[Tensor], units: Tensor) -> None:
        """Set the output's `units` to 0. The input is the concatenated `embedding_weights`."""
        if isinstance(self.projection, Linear):
            self.projection.weight.data[:, units] = 0
            return
        start = 0
        for weight in embedding_weights:
            columns = torch.arange(start, start + weight.shape[1])
            weight.data[:, torch.isin(columns, units)] = 0
            start += len(columns)


class TransformerTranslator(EncoderDecoder):
    """The architecture `transformer`. The attention that it reports is the last layer's."""

    def _build_layers(self, target_count: int) -> None:
        settings = self.settings
        size = settings.hidden_size
        sizes = size, settings.attention_heads, settings.feedforward_size
        self.source_input = InputLayer(self.source.output_size, size)
        self.encoder_layers = [EncoderLayer(*sizes) for _ in range(settings.encoder_layers)]
        self.encoder = nn.ModuleList(self.encoder_layers)
        self.encoder_norm = nn.LayerNorm(size)
        self.target = nn.Parameter(torch.empty(target_count, settings.target_size))
        self.target_input = InputLayer(settings.target_size, size)
        self.decoder_layers = [DecoderLayer(*sizes) for _ in range(settings.decoder_layers)]
        self.decoder = nn.ModuleList(self.decoder_layers)
        self.decoder_norm = nn.LayerNorm(size)

        # After scaling, each embedding has unit variance.
        for weight in self.source.parameters():
            weight.data.normal_(0, 1 / self.source_input.scale)
        self.target.data.normal_(0, 1 / self.target_input.scale)

    def init_alignment(self, source_ids: Ints, target_ids: Ints) -> None:
        """Start with heads that read neighbours, and that find and copy a source character."""
        if self.settings.target_size == self.source.output_size:
            identity_weight = self.source.embeddings[0].weight.data
            identity_weight[source_ids] = self.target.data[target_ids, : identity_weight.shape[1]]
        for weight in self._list_sublayer_output_weights():
            weight *= _OUTPUT_SCALE
        self._init_attention_heads()
        self._reserve_position_units()

    def _list_sublayer_output_weights(self) -> list[Tensor]:
        parameters = self.named_parameters()
        return [weight.data for name, weight in parameters if name.endswith("output.weight")]

    def _init_attention_heads(self) -> None:
        for encoder_layer in self.encoder_layers:
            transformer_init.init_local_heads(
                encoder_layer.self_attention, transformer_init.ENCODER_OFFSETS
            )
        transformer_init.init_local_heads(
            self.decoder_layers[0].self_attention, transformer_init.DECODER_OFFSETS
        )
        for decoder_layer in self.decoder_layers:
            transformer_init.init_matching_heads(decoder_layer.source_attention)
        transformer_init.init_copying_heads(self.decoder_layers[-1].source_attention)

    def _reserve_position_units(self) -> None:
        """Zero every weight that writes to the units from which local heads read positions."""
        position_units = transformer_init.list_position_units(self.settings.hidden_size)
        for weight in self._list_sublayer_output_weights():
            weight[:, position_units] = 0
        source_weights = [embedding.weight for embedding in self.source.embeddings]
        self.source_input.zero_units(source_weights, position_units)
        self.target_input.zero_units([self.target], position_units)

    def _encode(self, batch: Batch, dropout: TensorFunction) -> Tensor:
        """Return the memory (source_token_count, hidden_size)."""
        characters = batch.inputs[self.source.name]
        table = self.source_input(self.source(characters))
        states = dropout(_embed_tokens(table, characters.table_indices, batch.layout))
        for layer in self.encoder:
            states = layer(states, batch.layout, dropout)
        memory: Tensor = self.encoder_norm(states)
        return memory

    def _decode_targets(self, batch: Batch, random_state: StepRandomState) -> DecoderOutputs:
        dropout = partial(random_state.dropout, rate=self.settings.dropout)
        memory = self._encode(batch, dropout)
        targets: DecoderTargets = batch.targets[TARGET]
        table = self.target_input(self.target.index_select(0, targets.distinct_input_ids))
        states = dropout(_embed_tokens(table, targets.input_indices, targets.layout))
        for layer in self.decoder:
            states = layer(states, targets.layout, memory, batch.layout, dropout)
        token_indices = torch.arange(len(states), device=states.device)
        return DecoderOutputs(self.decoder_norm(states), token_indices)

    def _start_search(self, batch: Batch) -> SearchStep:
        memory = self._encode(batch, dropout=nn.Identity())
        return _IncrementalDecoder(self, memory, batch.layout)


def _embed_tokens(table: Tensor, table_indices: Tensor, layout: SequenceLayout) -> Tensor:
    """Return each token's row of `table`, plus the encoding of its position in `layout`."""
    encodings = compute_position_encodings(layout.get_max_length(), table.shape[1], table.device)
    return table.index_select(0, table_indices) + encodings.index_select(0, layout.positions)


class _IncrementalDecoder:
    """The `SearchStep` of `network` for one batch, with cached keys and values."""

    def __init__(
        self, network: TransformerTranslator, memory: Tensor, source_layout: SequenceLayout
    ) -> None:
        self._network = network
        self._layers = [CachedDecoderLayer(layer, memory) for layer in network.decoder_layers]
        self._position_encodings = memory[:0]

        sources = source_layout.packed
        positions = np.arange(source_layout.get_max_length())
        is_token = positions < sources.lengths[:, None]
        self._source_rows = np.where(is_token, sources.starts[:, None] + positions, -1)
        self._prefix_rows = np.empty((len(sources.lengths), 0), np.int64)
        self._cache_row_count = 0

    def __call__(
        self, token_ids: Ints, sentence_indices: Ints, parent_rows: Ints
    ) -> tuple[Tensor, Tensor]:
        network = self._network
        position = self._prefix_rows.shape[1]
        new_rows = self._cache_row_count + np.arange(len(token_ids))
        self._cache_row_count += len(token_ids)
        self._prefix_rows = np.column_stack([self._prefix_rows[parent_rows], new_rows])
        source_rows = self._source_rows[sentence_indices]

        embeddings = network.target[copy_to_device(token_ids, network.target.device)]
        states = network.target_input(embeddings) + self._get_position_encoding(position)
        for layer in self._layers:
            states, attention = layer(states, self._prefix_rows, source_rows)
        return network.decoder_norm(states), attention

    def _get_position_encoding(self, position: int) -> Tensor:
        encodings = self._position_encodings
        if position >= len(encodings):
            self._position_encodings = compute_position_encodings(
                2 * position + 1, encodings.shape[1], encodings.device
            )
        return self._position_encodings[position]
