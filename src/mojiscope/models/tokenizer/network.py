"""The tokenizer's network."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Self

import torch
from torch import Tensor, nn

from mojiscope.data.axes import AxisVisitor
from mojiscope.layers.linear import Linear
from mojiscope.layers.lstm import BiLSTM
from mojiscope.models.network import LossTerms
from mojiscope.ops.layout import SequenceLayout
from mojiscope.ops.random_state import StepRandomState

_INITIAL_STD = 0.02
_GRAPHEMES = "graphemes"


class Boundary(IntEnum):
    """What can end at a grapheme. Each is one binary decision."""

    TOKEN = 0
    SENTENCE = 1
    MULTIWORD_TOKEN = 2
    INNER_WORD = 3
    """A word of a multiword token, other than its last."""


@dataclass(frozen=True)
class BoundaryExamples:
    """The text of a training batch, cut into windows."""

    feature_ids: Tensor
    """(grapheme_count, feature_count)"""
    layout: SequenceLayout
    """Each window's range of graphemes."""
    labels: Tensor
    """(grapheme_count, len(Boundary)): 1 where the boundary follows the grapheme."""
    weights: Tensor
    """(grapheme_count,): 1, so that padding has 0."""
    sentence_indices: Tensor
    """(grapheme_count,)"""

    def visit_axes(self, visitor: AxisVisitor) -> Self:
        return type(self)(
            visitor.visit_tensor(self.feature_ids, _GRAPHEMES),
            visitor.visit_layout(self.layout, "windows", _GRAPHEMES),
            visitor.visit_tensor(self.labels, _GRAPHEMES),
            visitor.visit_tensor(self.weights, _GRAPHEMES),
            visitor.visit_tensor(self.sentence_indices, _GRAPHEMES),
        )


class BoundaryNetwork(nn.Module):
    """Sums the embeddings of each grapheme's features, and reads them with a BiLSTM.

    `size` is that of an embedding, and the hidden size of each direction.
    """

    def __init__(self, feature_count: int, size: int, dropout: float) -> None:
        super().__init__()
        self.sparse_weight = nn.Parameter(torch.empty(feature_count, size).normal_(0, _INITIAL_STD))
        self.lstm = BiLSTM(size, size)
        self.output = Linear(2 * size, len(Boundary))
        self._dropout = dropout

    def forward(
        self, feature_ids: Tensor, layout: SequenceLayout, random_state: StepRandomState
    ) -> Tensor:
        """Map `feature_ids` (grapheme_count, feature_count) to a logit for each `Boundary`."""
        vectors = nn.functional.embedding(feature_ids, self.sparse_weight, sparse=True).sum(1)
        states = self.lstm(random_state.dropout(vectors, self._dropout), layout).outputs
        logits: Tensor = self.output(random_state.dropout(states, self._dropout))
        return logits

    def compute_loss_terms(
        self, examples: BoundaryExamples, random_state: StepRandomState
    ) -> LossTerms:
        """Return the negative log-likelihood of the labels of each grapheme of `examples`."""
        logits = self(examples.feature_ids, examples.layout, random_state)
        losses = nn.functional.binary_cross_entropy_with_logits(
            logits, examples.labels, reduction="none"
        )
        return LossTerms(losses.sum(1) * examples.weights, examples.sentence_indices)
