"""Running the linear layers of another library's network on this package's CPU kernel.

On AMD processors the kernel is about twice as fast as PyTorch's MKL. The network is not modified.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from mojiscope.ops.functional import prepack_linear

type PackedWeights = dict[tuple[int, int], Callable[[Tensor], Tensor]]
"""By the `id` of a weight and of its bias, since layers can share one and not the other."""


class PackedLinearMode(TorchFunctionMode):
    """Within the block, float32 linear layers on the CPU use `prepack_linear`. Inference only.

    `packed_weights` is a cache that threads may share, while the weights do not change.
    """

    def __init__(self, packed_weights: PackedWeights) -> None:
        super().__init__()
        self._packed_weights = packed_weights

    def __torch_function__(
        self, func: Any, types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        if func is nn.functional.linear and not kwargs and all(map(_is_packable, args[1:])):
            return self._apply_linear(*args)
        return func(*args, **(kwargs or {}))

    def _apply_linear(
        self, inputs: Tensor, weight: nn.Parameter, bias: Tensor | None = None
    ) -> Tensor:
        key = id(weight), id(bias)
        if key not in self._packed_weights:
            bias = torch.zeros(len(weight)) if bias is None else bias.detach()
            self._packed_weights[key] = prepack_linear(weight.detach().T, bias)
        outputs = self._packed_weights[key](inputs.reshape(-1, inputs.shape[-1]).contiguous())
        return outputs.view(*inputs.shape[:-1], len(weight))


def _is_packable(parameter: Tensor | None) -> bool:
    """Return whether a weight or bias is absent, or else persistent float32 on the CPU."""
    if parameter is None:
        return True
    return type(parameter) is nn.Parameter and parameter.is_cpu and parameter.dtype == torch.float32
