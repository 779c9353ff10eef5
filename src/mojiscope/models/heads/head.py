"""The interface of a head."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import NamedTuple

from torch import Tensor, nn

from mojiscope.models.network import LossTerms
from mojiscope.ops.layout import SequenceLayout
from mojiscope.ops.random_state import StepRandomState


class HeadOutput(NamedTuple):
    """A prediction for each token. `PooledHead` and `RankingHead` document their own shapes."""

    labels: dict[str, Tensor]
    """Label ids (token_count,), under the keys that `Batch.targets` uses."""
    confidence: Tensor
    """(token_count,): the probability of each token's labels."""


class Head(nn.Module, ABC):
    """Predicts one target field from `states` (token_count, input_size), laid out by `layout`."""

    supports_graph_capture: bool = False
    """Whether `compute_loss_terms` has static shapes and never reads a tensor on the host."""

    @abstractmethod
    def compute_loss_terms(
        self,
        states: Tensor,
        layout: SequenceLayout,
        targets: Mapping[str, Tensor],
        random_state: StepRandomState,
    ) -> LossTerms:
        """Return the loss of each decision, given the gold label ids `targets`."""

    @abstractmethod
    def predict(self, states: Tensor, layout: SequenceLayout) -> HeadOutput:
        """Return the best labels."""
