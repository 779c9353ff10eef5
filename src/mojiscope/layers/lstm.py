"""The bidirectional LSTM layer."""

from torch import Tensor

from mojiscope import ops
from mojiscope.layers.init import init_lstm_bias, init_xavier_uniform
from mojiscope.layers.precision import MixedPrecisionModule
from mojiscope.ops.interface import LSTMStates, LSTMWeights
from mojiscope.ops.layout import SequenceLayout

__all__ = ["BiLSTM", "LSTMStates"]


class BiLSTM(MixedPrecisionModule):
    """One bidirectional LSTM layer with `hidden_size` units in each direction."""

    def __init__(self, input_size: int, hidden_size: int) -> None:
        super().__init__()
        self.input_weight = init_xavier_uniform(2, input_size, 4 * hidden_size, gain=3)
        self.hidden_weight = init_xavier_uniform(2, hidden_size, 4 * hidden_size)
        self.bias = init_lstm_bias(2, hidden_size)

    def forward(
        self,
        inputs: Tensor,
        layout: SequenceLayout,
        input_indices: Tensor | None = None,
        *,
        final_only: bool = False,
    ) -> LSTMStates:
        """Encode the sequences of `layout`, each of at least one token.

        Args:
            inputs: (row_count, input_size); without `input_indices`, one row per token.
            input_indices: (token_count,), each token's row of `inputs`, in text order.
            final_only: Return only the final states; `outputs` then has no rows.
        """
        return ops.bilstm(
            inputs,
            LSTMWeights(self.input_weight, self.hidden_weight, self.bias),
            layout,
            input_indices,
            final_only=final_only,
            use_bfloat16=self.use_bfloat16,
        )
