"""A softmax over labels that consist of parts, such as `Case=Acc|Number=Sing`."""

import numpy as np
import torch
from torch import Tensor, nn

from mojiscope.models.heads.softmax import SoftmaxHead
from mojiscope.ops.types import Flags


class FactoredHead(SoftmaxHead):
    """A label's logit is the sum of its parts' logits, so rare labels share what others learn.

    Args:
        has_part: (part_count, label_count): whether each label has each part.
    """

    def __init__(self, input_size: int, has_part: Flags, label_key: str) -> None:
        part_count, label_count = has_part.shape
        super().__init__(input_size, part_count, label_key)
        self.has_part = nn.Buffer(torch.from_numpy(has_part.astype(np.float32)), persistent=False)
        self.label_bias = nn.Parameter(torch.zeros(label_count))

    def forward(self, inputs: Tensor) -> Tensor:
        """Map `inputs` (token_count, input_size) to logits (token_count, label_count)."""
        return torch.addmm(self.label_bias, super().forward(inputs), self.has_part)
