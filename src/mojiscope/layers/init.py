"""Parameter initializers."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

_INITIALIZERS = (Tensor.normal_, Tensor.uniform_, Tensor.mul_)


class SkipMetaInitialization(TorchFunctionMode):
    """A context in which initializers skip tensors on the meta device, which have no values.

    PyTorch implements them for that device in Python, and imports SymPy to do so.
    """

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: Any,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        if func in _INITIALIZERS and args[0].is_meta:
            return args[0]
        return func(*args, **(kwargs or {}))


def init_xavier_uniform(*shape: int, gain: float = 1) -> nn.Parameter:
    """Create matrices of `shape` (..., input_size, output_size), as in Glorot and Bengio (2010).

    Unlike `torch.nn.init.xavier_uniform_`, this treats leading dimensions as a stack of matrices.
    """
    bound = gain * (6 / (shape[-2] + shape[-1])) ** 0.5
    return nn.Parameter(torch.empty(shape).uniform_(-bound, bound))


def init_lstm_bias(cell_count: int, hidden_size: int) -> nn.Parameter:
    """Create gate biases (cell_count, 4 * hidden_size): 1 for the forget gate, 0 for the others."""
    bias = torch.zeros(cell_count, 4 * hidden_size)
    bias[:, hidden_size : 2 * hidden_size] = 1
    return nn.Parameter(bias)
