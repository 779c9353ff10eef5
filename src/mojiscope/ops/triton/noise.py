"""Dropout and Gaussian noise on a GPU: one kernel each, and no stored mask."""

import math
from typing import Any

import torch
import triton
from torch import Tensor

from mojiscope.ops.triton.kernels.noise import apply_noise
from mojiscope.ops.triton.launch import launch_kernel

_BLOCK_ELEMENTS = 512


def _launch_noise(
    inputs: Tensor, amount: float, key: Tensor, ordinal: int, is_dropout: bool
) -> Tensor:
    inputs = inputs.contiguous()
    outputs = torch.empty_like(inputs)
    matrix_size = math.prod(inputs.shape[-2:])
    launch_kernel(
        apply_noise,
        (triton.cdiv(matrix_size, _BLOCK_ELEMENTS), math.prod(inputs.shape[:-2])),
        inputs=inputs,
        outputs=outputs,
        key=key,
        ordinal=ordinal,
        matrix_size=matrix_size,
        amount=float(amount),
        IS_DROPOUT=is_dropout,
        BLOCK_ELEMENTS=_BLOCK_ELEMENTS,
    )
    return outputs


class NoiseFunction(torch.autograd.Function):
    """The autograd function of both operations. The backward pass regenerates the dropout mask."""

    @staticmethod
    def forward(
        ctx: Any, inputs: Tensor, amount: float, key: Tensor, ordinal: int, is_dropout: bool
    ) -> Tensor:
        ctx.arguments = amount, key, ordinal, is_dropout
        return _launch_noise(inputs, amount, key, ordinal, is_dropout)

    @staticmethod
    def backward(ctx: Any, grad_outputs: Tensor) -> tuple[Tensor | None, ...]:
        amount, key, ordinal, is_dropout = ctx.arguments
        grad_inputs = grad_outputs
        if is_dropout:
            grad_inputs = _launch_noise(grad_outputs, amount, key, ordinal, is_dropout)
        return grad_inputs, None, None, None, None


def dropout(inputs: Tensor, rate: float, key: Tensor, ordinal: int) -> Tensor:
    """Implement `Backend.dropout`."""
    outputs: Tensor = NoiseFunction.apply(inputs, rate, key, ordinal, True)
    return outputs


def add_gaussian_noise(inputs: Tensor, std: float, key: Tensor, ordinal: int) -> Tensor:
    """Implement `Backend.add_gaussian_noise`."""
    outputs: Tensor = NoiseFunction.apply(inputs, std, key, ordinal, False)
    return outputs
