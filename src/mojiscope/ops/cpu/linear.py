"""The linear operation on the CPU."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from mojiscope.ops.cpu.gemm import MIN_MULTIPLICATIONS_PER_THREAD, matmul, matmul_packed
from mojiscope.ops.cpu.gemm_packing import pack_weights
from mojiscope.ops.tensors import to_numpy
from mojiscope.ops.threads import run_concurrently
from mojiscope.ops.types import Floats


def _launch_backward(
    inputs: Floats, weight: Floats, grad_outputs: Floats, use_bfloat16: bool
) -> list[Floats]:
    """Return the gradients of `inputs` and `weight`."""

    def compute_grad_inputs() -> Floats:
        return matmul(grad_outputs, weight.T, use_bfloat16=use_bfloat16)

    def compute_grad_weight() -> Floats:
        # Match the memory layout of `weight`; otherwise autograd copies the gradient.
        if weight.flags.c_contiguous:
            return matmul(inputs.T, grad_outputs, use_bfloat16=use_bfloat16)
        return matmul(grad_outputs.T, inputs, use_bfloat16=use_bfloat16).T

    parallel = len(inputs) * weight.size > MIN_MULTIPLICATIONS_PER_THREAD
    return run_concurrently(compute_grad_inputs, compute_grad_weight, parallel=parallel)


class LinearFunction(torch.autograd.Function):
    """The autograd function of `linear`."""

    @staticmethod
    def forward(
        ctx: Any, inputs: Tensor, weight: Tensor, bias: Tensor | None, use_bfloat16: bool
    ) -> Tensor:
        ctx.inputs = to_numpy(inputs)
        ctx.weight = weight.numpy(force=True)  # a transposed weight is packed without a copy
        ctx.use_bfloat16 = use_bfloat16
        bias_array = None if bias is None else to_numpy(bias)
        outputs = matmul(ctx.inputs, ctx.weight, bias=bias_array, use_bfloat16=use_bfloat16)
        return torch.from_numpy(outputs)

    @staticmethod
    def backward(ctx: Any, grad_outputs: Tensor) -> tuple[Tensor | None, ...]:
        grad_inputs, grad_weight = _launch_backward(
            ctx.inputs, ctx.weight, to_numpy(grad_outputs), ctx.use_bfloat16
        )
        grad_bias = grad_outputs.sum(0) if ctx.needs_input_grad[2] else None
        return torch.from_numpy(grad_inputs), torch.from_numpy(grad_weight), grad_bias, None


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None, use_bfloat16: bool) -> Tensor:
    """Compute `ops.linear`."""
    outputs: Tensor = LinearFunction.apply(inputs, weight, bias, use_bfloat16)
    return outputs


def prepack_linear(weight: Tensor, bias: Tensor, use_bfloat16: bool) -> Callable[[Tensor], Tensor]:
    """Implement `ops.prepack_linear`."""
    panels = pack_weights(weight.numpy(force=True), use_bfloat16)
    bias_array = to_numpy(bias)

    def apply_linear(inputs: Tensor) -> Tensor:
        outputs = torch.empty(len(inputs), len(bias_array))
        matmul_packed(to_numpy(inputs), panels, outputs.numpy(), bias=bias_array)
        return outputs

    return apply_linear
