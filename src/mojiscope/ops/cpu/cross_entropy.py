"""Cross-entropy over a large vocabulary, fused with its gradient and computed in place."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from mojiscope.ops.threads import map_parallel, partition_range

_BLOCK_ELEMENTS = 2**17  # a block of this size stays in one core's cache through all passes


def _launch_blocks(process_block: Callable[[slice], None], logits: Tensor) -> None:
    """Call `process_block` on cache-sized row ranges of `logits`, in parallel."""
    row_count, class_count = logits.shape
    block_rows = 1 + _BLOCK_ELEMENTS // class_count
    blocks = [slice(start, start + block_rows) for start in range(0, row_count, block_rows)]

    def run_partition(partition: slice) -> None:
        for rows in blocks[partition]:
            process_block(rows)

    map_parallel(run_partition, partition_range(len(blocks)))


class CrossEntropyFunction(torch.autograd.Function):
    """The autograd function of `cross_entropy`.

    With smoothing ε, loss = logsumexp(logits) - (1 - ε) logits[target] - ε mean(logits), and its
    gradient is softmax(logits) - (1 - ε) one_hot(target) - ε / class_count.
    """

    @staticmethod
    def forward(ctx: Any, logits: Tensor, targets: Tensor, label_smoothing: float) -> Tensor:
        logits = logits.detach()
        target_columns = targets[:, None]
        target_weight = 1 - label_smoothing
        losses = -target_weight * logits.gather(1, target_columns)[:, 0]

        @torch.inference_mode()
        def normalize_block(rows: slice) -> None:
            block = logits[rows]
            partial_losses = block.amax(1) - label_smoothing * block.mean(1)
            torch.softmax(block, 1, out=block)
            # logsumexp(logits) = max(logits) - log(max(softmax(logits)))
            losses[rows] += partial_losses - block.amax(1).log()
            block -= label_smoothing / block.shape[1]

        _launch_blocks(normalize_block, logits)
        target_gradients = logits.gather(1, target_columns) - target_weight
        ctx.grad_logits = logits.scatter_(1, target_columns, target_gradients)
        return losses

    @staticmethod
    def backward(ctx: Any, grad_losses: Tensor) -> tuple[Tensor, None, None]:
        grad_logits = ctx.grad_logits

        def scale_block(rows: slice) -> None:
            grad_logits[rows].mul_(grad_losses[rows, None])

        _launch_blocks(scale_block, grad_logits)
        return grad_logits, None, None


def cross_entropy(logits: Tensor, targets: Tensor, label_smoothing: float) -> Tensor:
    """Compute `ops.cross_entropy`, overwriting `logits` with its gradient."""
    losses: Tensor = CrossEntropyFunction.apply(logits, targets, label_smoothing)
    return losses
