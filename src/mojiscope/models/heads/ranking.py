"""A softmax that predicts several labels for each word, for a field that then chooses one."""

from torch import Tensor

from mojiscope.models.heads.head import HeadOutput
from mojiscope.models.heads.softmax import SoftmaxHead
from mojiscope.ops.layout import SequenceLayout

_CANDIDATE_COUNT = 8


class RankingHead(SoftmaxHead):
    """Its label ids and probabilities are (token_count, candidate_count), best first."""

    def predict(self, states: Tensor, layout: SequenceLayout) -> HeadOutput:
        probabilities = self(states).softmax(1)
        best = probabilities.topk(min(_CANDIDATE_COUNT, probabilities.shape[1]))
        return HeadOutput({self._label_key: best.indices}, best.values)
