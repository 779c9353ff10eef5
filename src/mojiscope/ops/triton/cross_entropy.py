"""Cross-entropy on a GPU: one kernel for the loss and one for its gradient."""

from typing import Any

import torch
import triton
from torch import Tensor

from mojiscope.ops.triton.kernels.cross_entropy import (
    run_cross_entropy_backward,
    run_cross_entropy_forward,
)
from mojiscope.ops.triton.launch import launch_kernel

_BLOCK_CLASSES = 1024


class CrossEntropyFunction(torch.autograd.Function):
    """The autograd function of `cross_entropy`."""

    @staticmethod
    def forward(ctx: Any, logits: Tensor, targets: Tensor, label_smoothing: float) -> Tensor:
        row_count, class_count = logits.shape
        losses = logits.new_empty(row_count)
        log_normalizers = logits.new_empty(row_count)
        launch_kernel(
            run_cross_entropy_forward,
            (row_count,),
            logits=logits,
            targets=targets,
            losses=losses,
            log_normalizers=log_normalizers,
            class_count=class_count,
            smoothing=label_smoothing,
            BLOCK_CLASSES=_BLOCK_CLASSES,
        )
        ctx.save_for_backward(logits, targets, log_normalizers)
        ctx.label_smoothing = label_smoothing
        return losses

    @staticmethod
    def backward(ctx: Any, grad_losses: Tensor) -> tuple[Tensor, None, None]:
        logits, targets, log_normalizers = ctx.saved_tensors
        row_count, class_count = logits.shape
        grad_logits = torch.empty_like(logits)
        launch_kernel(
            run_cross_entropy_backward,
            (row_count, triton.cdiv(class_count, _BLOCK_CLASSES)),
            logits=logits,
            targets=targets,
            log_normalizers=log_normalizers,
            grad_losses=grad_losses.contiguous(),
            grad_logits=grad_logits,
            class_count=class_count,
            smoothing=ctx.label_smoothing,
            BLOCK_CLASSES=_BLOCK_CLASSES,
        )
        return grad_logits, None, None


def cross_entropy(logits: Tensor, targets: Tensor, label_smoothing: float) -> Tensor:
    """Compute `ops.cross_entropy` without modifying `logits`."""
    losses: Tensor = CrossEntropyFunction.apply(
        logits.contiguous(), targets.contiguous(), float(label_smoothing)
    )
    return losses
