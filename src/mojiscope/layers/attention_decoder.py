"""An LSTM decoder with global attention and input feeding (Luong, Pham and Manning 2015)."""

from torch import Tensor

from mojiscope import ops
from mojiscope.layers.init import init_lstm_bias, init_xavier_uniform
from mojiscope.layers.precision import MixedPrecisionModule
from mojiscope.ops.interface import DecoderInputs, DecoderOutputs, DecoderStep, DecoderWeights
from mojiscope.ops.layout import SequenceLayout


class AttentionDecoder(MixedPrecisionModule):
    """A stack of `layer_count` LSTM cells, followed by attention over the encoder's outputs.

    A decoder state has shape (2 * layer_count + 1, row_count, hidden_size). It stacks each layer's
    hidden state, each layer's cell state, and the previous output.
    """

    def __init__(self, embedding_size: int, hidden_size: int, layer_count: int) -> None:
        super().__init__()
        self.input_weight = init_xavier_uniform(embedding_size, 4 * hidden_size)
        self.layer_weight = init_xavier_uniform(layer_count, 2 * hidden_size, 4 * hidden_size)
        self.bias = init_lstm_bias(layer_count, hidden_size)
        self.query_weight = init_xavier_uniform(hidden_size, hidden_size)
        self.combine_weight = init_xavier_uniform(2 * hidden_size, hidden_size)

    def forward(
        self,
        *,
        embeddings: Tensor,
        input_indices: Tensor,
        target_layout: SequenceLayout,
        memory: Tensor,
        source_layout: SequenceLayout,
        initial_state: Tensor,
        dropout_masks: Tensor,
    ) -> DecoderOutputs:
        """Decode with teacher forcing. `DecoderInputs` gives the shape of each argument."""
        inputs = DecoderInputs(
            embeddings=embeddings,
            input_indices=input_indices,
            target_layout=target_layout,
            memory=memory,
            source_layout=source_layout,
            initial_state=initial_state,
            dropout_masks=dropout_masks,
        )
        return ops.attention_decoder(inputs, self._get_weights(), use_bfloat16=self.use_bfloat16)

    def make_step(
        self, *, embeddings: Tensor, memory: Tensor, source_layout: SequenceLayout
    ) -> DecoderStep:
        """Return `step(token_ids, sentence_indices, state) -> (next_state, attention)` for search.

        `step` computes no gradients and may overwrite `state`.

        Args:
            embeddings: (vocabulary_size, embedding_size).
            memory: (source_token_count, hidden_size), the encoder's outputs in text order.
        """
        return ops.make_attention_decoder_step(
            embeddings, memory, source_layout, self._get_weights(), use_bfloat16=self.use_bfloat16
        )

    def _get_weights(self) -> DecoderWeights:
        return DecoderWeights(
            self.input_weight, self.layer_weight, self.bias, self.query_weight, self.combine_weight
        )
