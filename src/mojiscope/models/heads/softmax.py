"""A softmax over the labels of each word."""

from collections.abc import Mapping

from torch import Tensor, nn

from mojiscope.layers.linear import Linear
from mojiscope.models.heads.head import Head, HeadOutput
from mojiscope.models.network import LossTerms
from mojiscope.ops.layout import SequenceLayout
from mojiscope.ops.random_state import StepRandomState


class SoftmaxHead(Linear, Head):
    """Labels each word independently, given its state. `label_key` is its key in the targets."""

    supports_graph_capture = True

    def __init__(self, input_size: int, label_count: int, label_key: str) -> None:
        super().__init__(input_size, label_count)
        self._label_key = label_key

    def compute_loss_terms(
        self,
        states: Tensor,
        layout: SequenceLayout,
        targets: Mapping[str, Tensor],
        random_state: StepRandomState,
    ) -> LossTerms:
        losses = nn.functional.cross_entropy(
            self(states), targets[self._label_key], reduction="none"
        )
        return LossTerms(losses, layout.sequence_indices)

    def predict(self, states: Tensor, layout: SequenceLayout) -> HeadOutput:
        probabilities, label_ids = self(states).softmax(1).max(1)
        return HeadOutput({self._label_key: label_ids}, probabilities)
