"""A BiLSTM encoder and an LSTM decoder with attention (Luong, Pham and Manning 2015)."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from mojiscope.data.batch import Batch
from mojiscope.layers.attention_decoder import AttentionDecoder
from mojiscope.layers.lstm import BiLSTM
from mojiscope.models.seq2seq.codec import TARGET, DecoderTargets
from mojiscope.models.seq2seq.encoder_decoder import EncoderDecoder, SearchStep
from mojiscope.ops.interface import DecoderOutputs
from mojiscope.ops.random_state import NO_DROPOUT, StepRandomState
from mojiscope.ops.tensors import copy_to_device
from mojiscope.ops.types import Ints


class EncoderOutput(NamedTuple):
    """What the decoder starts from."""

    memory: Tensor
    """(source_token_count, hidden_size)"""
    initial_state: Tensor
    """(2 * decoder_layers + 1, sentence_count, hidden_size): hidden states, cells, and output."""


class LSTMTranslator(EncoderDecoder):
    """The architecture `lstm`. Its attention has one head."""

    def _build_layers(self, target_count: int) -> None:
        settings = self.settings
        hidden_size = settings.hidden_size
        self.encoder = nn.ModuleList()
        input_size = self.source.output_size
        for _ in range(settings.encoder_layers):
            self.encoder.append(BiLSTM(input_size, hidden_size // 2))
            input_size = hidden_size
        self.target = nn.Parameter(torch.empty(target_count, settings.target_size).normal_(0, 0.1))
        self.decoder = AttentionDecoder(settings.target_size, hidden_size, settings.decoder_layers)

    def _encode(self, batch: Batch, random_state: StepRandomState) -> EncoderOutput:
        characters = batch.inputs[self.source.name]
        first_layer, *upper_layers = self.encoder
        states = [first_layer(self.source(characters), batch.layout, characters.table_indices)]
        for layer in upper_layers:
            inputs = random_state.dropout(states[-1].outputs, self.settings.dropout)
            states.append(layer(inputs, batch.layout))

        # The top encoder layers start the decoder's. A deeper decoder repeats the first of them.
        first_index = len(states) - self.settings.decoder_layers
        initial_states = [states[max(index, 0)] for index in range(first_index, len(states))]
        hidden = [state.final_hidden for state in initial_states]
        cells = [state.final_cells for state in initial_states]
        initial_state = torch.stack([*hidden, *cells, torch.zeros_like(hidden[0])])
        return EncoderOutput(states[-1].outputs, initial_state)

    def _decode_targets(self, batch: Batch, random_state: StepRandomState) -> DecoderOutputs:
        memory, initial_state = self._encode(batch, random_state)
        targets: DecoderTargets = batch.targets[TARGET]
        settings = self.settings
        mask_shape = settings.decoder_layers, len(targets.token_ids), settings.hidden_size
        outputs: DecoderOutputs = self.decoder(
            embeddings=self.target.index_select(0, targets.distinct_input_ids),
            input_indices=targets.input_indices,
            target_layout=targets.layout,
            memory=memory,
            source_layout=batch.layout,
            initial_state=initial_state,
            dropout_masks=random_state.sample_dropout_mask(
                settings.dropout, mask_shape, memory.device
            ),
        )
        return outputs

    def _start_search(self, batch: Batch) -> SearchStep:
        memory, state = self._encode(batch, NO_DROPOUT)
        decoder_step = self.decoder.make_step(
            embeddings=self.target, memory=memory, source_layout=batch.layout
        )

        def step(
            token_ids: Ints, sentence_indices: Ints, parent_rows: Ints
        ) -> tuple[Tensor, Tensor]:
            nonlocal state
            parent_state = state.index_select(1, copy_to_device(parent_rows, state.device))
            state, attention = decoder_step(token_ids, sentence_indices, parent_state)
            return state[-1], attention[:, None]

        return step
