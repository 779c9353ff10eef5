"""The linear layer."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from mojiscope import ops
from mojiscope.layers.init import init_xavier_uniform
from mojiscope.layers.precision import MixedPrecisionModule


class Linear(MixedPrecisionModule):
    """An affine transformation. `weight` is (input_size, output_size)."""

    def __init__(self, input_size: int, output_size: int) -> None:
        super().__init__()
        self.weight = init_xavier_uniform(input_size, output_size)
        self.bias = nn.Parameter(torch.zeros(output_size))

    def forward(self, inputs: Tensor) -> Tensor:
        """Map `inputs` (row_count, input_size) to (row_count, output_size)."""
        return ops.linear(inputs, self.weight, self.bias, use_bfloat16=self.use_bfloat16)

    def prepack(self) -> Callable[[Tensor], Tensor]:
        """Return `forward` with `weight` packed once. Inference only."""
        return ops.prepack_linear(self.weight, self.bias, use_bfloat16=self.use_bfloat16)
