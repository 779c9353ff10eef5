"""A head whose labels always form entities."""

import torch
from torch import Tensor

from mojiscope.decoding.viterbi import decode_tags
from mojiscope.models.heads.head import HeadOutput
from mojiscope.models.heads.softmax import SoftmaxHead
from mojiscope.ops.layout import SequenceLayout
from mojiscope.ops.tensors import to_numpy


class SpanHead(SoftmaxHead):
    """A softmax over the labels of `decode_tags`, which finds the best well-formed sequence.

    Decoding subtracts `outside_penalty` from each word's log-probability of O.
    """

    def __init__(
        self, input_size: int, label_count: int, label_key: str, outside_penalty: float
    ) -> None:
        super().__init__(input_size, label_count, label_key)
        self._outside_penalty = outside_penalty

    def predict(self, states: Tensor, layout: SequenceLayout) -> HeadOutput:
        log_probabilities = self(states).log_softmax(1)
        scores = to_numpy(log_probabilities).copy()
        scores[:, 0] -= self._outside_penalty
        label_ids = torch.from_numpy(decode_tags(scores, layout.packed)).to(states.device)
        probabilities = log_probabilities.gather(1, label_ids[:, None]).squeeze(1).exp()
        return HeadOutput({self._label_key: label_ids}, probabilities)
