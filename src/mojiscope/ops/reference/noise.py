"""Counter-based dropout and Gaussian noise, from SplitMix64 (Steele, Lea and Flood 2014).

A tensor is a stack of matrices. An element's bits depend on the key, the call's ordinal, its
matrix, and its row-major index there, so appending rows changes no other element. Tensors of int64
hold the unsigned values, whose arithmetic wraps in the same way.
"""

import math

import torch
from torch import Tensor

_INCREMENT = 0x9E3779B97F4A7C15 - 2**64
_FIRST_MULTIPLIER = 0xBF58476D1CE4E5B9 - 2**64
_SECOND_MULTIPLIER = 0x94D049BB133111EB - 2**64
_UNIFORM_RANGE = 2**24  # float32 represents every smaller integer


def _shift_right(bits: Tensor, count: int) -> Tensor:
    """Shift `bits` by `count` without sign extension."""
    return (bits >> count) & ((1 << (64 - count)) - 1)


def _generate_bits(state: Tensor, index: Tensor) -> Tensor:
    """Return output number `index` of the generator with `state`."""
    bits = state + (index + 1) * _INCREMENT
    bits = (bits ^ _shift_right(bits, 30)) * _FIRST_MULTIPLIER
    bits = (bits ^ _shift_right(bits, 27)) * _SECOND_MULTIPLIER
    return bits ^ _shift_right(bits, 31)


def _sample_uniform_pair(shape: torch.Size, key: Tensor, ordinal: int) -> tuple[Tensor, Tensor]:
    """Return two independent tensors of `shape` that are uniform in [0, 1)."""
    matrices = torch.arange(math.prod(shape[:-2]), device=key.device)
    indices = torch.arange(math.prod(shape[-2:]), device=key.device)
    states = _generate_bits(_generate_bits(key, torch.full_like(key, ordinal)), matrices)
    bits = _generate_bits(states[:, None], indices).view(shape)
    return (bits & (_UNIFORM_RANGE - 1)) / _UNIFORM_RANGE, _shift_right(bits, 40) / _UNIFORM_RANGE


def dropout(inputs: Tensor, rate: float, key: Tensor, ordinal: int) -> Tensor:
    """Implement `Backend.dropout`."""
    uniform, _ = _sample_uniform_pair(inputs.shape, key, ordinal)
    return inputs * ((uniform >= rate) / (1 - rate))


def add_gaussian_noise(inputs: Tensor, std: float, key: Tensor, ordinal: int) -> Tensor:
    """Implement `Backend.add_gaussian_noise` with the Box-Muller transform."""
    uniform, turns = _sample_uniform_pair(inputs.shape, key, ordinal)
    radius = (-2 * (1 - uniform).log()).sqrt()
    return inputs + std * radius * (math.tau * turns).cos()
