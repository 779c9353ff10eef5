"""Conversions between PyTorch tensors and NumPy arrays."""

from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor


def to_numpy(tensor: Tensor) -> NDArray[Any]:
    """Return `tensor` as a C-contiguous array. A contiguous CPU tensor shares its memory."""
    return tensor.contiguous().numpy(force=True)


def copy_to_device(array: NDArray[Any], device: torch.device) -> Tensor:
    """Return `array` as a tensor on `device`. On the CPU the two share their memory."""
    return torch.from_numpy(array).to(device)
