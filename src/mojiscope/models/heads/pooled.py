"""A softmax over the labels of a whole sentence."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from mojiscope.layers.linear import Linear
from mojiscope.layers.pooling import sum_sequences
from mojiscope.models.heads.head import Head, HeadOutput
from mojiscope.models.network import LossTerms
from mojiscope.ops.layout import SequenceLayout
from mojiscope.ops.random_state import StepRandomState


class PooledHead(Linear, Head):
    """Labels each sentence from the sum of its words' states. `label_key` is its targets' key."""

    supports_graph_capture = True

    def __init__(self, input_size: int, label_count: int, label_key: str) -> None:
        super().__init__(input_size, label_count)
        self._label_key = label_key

    def forward(self, inputs: Tensor) -> Tensor:
        """Return the logits of `inputs`. Loading a kernel would cost more than these few rows."""
        return torch.addmm(self.bias, inputs, self.weight)

    def compute_loss_terms(
        self,
        states: Tensor,
        layout: SequenceLayout,
        targets: Mapping[str, Any],
        random_state: StepRandomState,
    ) -> LossTerms:
        logits = self(sum_sequences(states, layout))
        label_ids = targets[self._label_key].values
        losses = nn.functional.cross_entropy(logits, label_ids, reduction="none")
        return LossTerms(losses, torch.arange(len(losses), device=losses.device))

    def predict(self, states: Tensor, layout: SequenceLayout) -> HeadOutput:
        """Return each sentence's label, and all probabilities (sentence_count, label_count)."""
        probabilities = self(sum_sequences(states, layout)).softmax(1)
        return HeadOutput({self._label_key: probabilities.argmax(1)}, probabilities)
