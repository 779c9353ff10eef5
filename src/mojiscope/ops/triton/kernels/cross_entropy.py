"""Cross-entropy with label smoothing. A program handles one row of logits.

With smoothing ε, loss = logsumexp(logits) - (1 - ε) logits[target] - ε mean(logits).
"""

import triton
import triton.language as tl


@triton.jit(do_not_specialize=["class_count"])
def run_cross_entropy_forward(
    logits, targets, losses, log_normalizers, class_count, smoothing, BLOCK_CLASSES: tl.constexpr
):
    """Fill `losses` and `log_normalizers` in one pass over `logits`."""
    row = tl.program_id(0).to(tl.int64)
    logits += row * class_count
    max_logit = tl.full((), float("-inf"), tl.float32)
    normalizer = tl.zeros((), tl.float32)
    logit_sum = tl.zeros((), tl.float32)
    for first_class in range(0, class_count, BLOCK_CLASSES):
        classes = first_class + tl.arange(0, BLOCK_CLASSES)
        tile = tl.load(logits + classes, classes < class_count, float("-inf"))
        next_max_logit = tl.maximum(max_logit, tl.max(tile))
        normalizer *= tl.exp(max_logit - next_max_logit)
        normalizer += tl.sum(tl.exp(tile - next_max_logit))
        logit_sum += tl.sum(tl.where(classes < class_count, tile, 0))
        max_logit = next_max_logit
    log_normalizer = max_logit + tl.log(normalizer)
    target_logit = tl.load(logits + tl.load(targets + row))
    expected_logit = (1 - smoothing) * target_logit + smoothing * logit_sum / class_count
    tl.store(losses + row, log_normalizer - expected_logit)
    tl.store(log_normalizers + row, log_normalizer)


@triton.jit(do_not_specialize=["class_count"])
def run_cross_entropy_backward(
    logits, targets, log_normalizers, grad_losses, grad_logits, class_count, smoothing,
    BLOCK_CLASSES: tl.constexpr,
):  # fmt: skip
    """Fill one tile of one row of `grad_logits`."""
    row = tl.program_id(0).to(tl.int64)
    classes = tl.program_id(1) * BLOCK_CLASSES + tl.arange(0, BLOCK_CLASSES)
    offsets = row * class_count + classes
    tile = tl.load(logits + offsets, classes < class_count, float("-inf"))
    probabilities = tl.exp(tile - tl.load(log_normalizers + row))
    is_target = classes == tl.load(targets + row)
    expected = tl.where(is_target, 1 - smoothing, 0.0) + smoothing / class_count
    gradient = (probabilities - expected) * tl.load(grad_losses + row)
    tl.store(grad_logits + offsets, gradient, classes < class_count)
