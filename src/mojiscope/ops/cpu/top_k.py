"""The largest logits of each row and its log-sum-exp, while the row is in the L1 cache.

Column `c` belongs to *group* `c % _GROUP_COUNT`, so the maxima of all groups are one vectorized
pass. The `count` largest values lie in the `count` groups with the largest maxima.
"""

import numpy as np
import torch
from torch import Tensor

from mojiscope.ops.cpu.exp import approximate_exp
from mojiscope.ops.cpu.jit import kernel
from mojiscope.ops.interface import TopLogits
from mojiscope.ops.tensors import to_numpy
from mojiscope.ops.types import Floats, Ints

_GROUP_COUNT = 64


@kernel
def _compute_group_maxima(logits: Floats, maxima: Floats) -> None:
    """Write the maximum of each group of the row `logits` into `maxima`; -inf if it is empty."""
    maxima[:] = -np.inf
    for start in range(0, len(logits), _GROUP_COUNT):
        block = logits[start : start + _GROUP_COUNT]
        for group in range(len(block)):
            maxima[group] = block[group] if block[group] > maxima[group] else maxima[group]


@kernel
def _find_threshold(maxima: Floats, count: int) -> np.float32:
    """Return the `count`-th largest of `maxima`, or -inf if there are fewer."""
    threshold = np.float32(-np.inf)
    for candidate in maxima:
        rank = 0
        for group in range(len(maxima)):
            rank += maxima[group] >= candidate
        threshold = max(threshold, candidate if rank >= count else threshold)
    return threshold


@kernel
def _select_largest(logits: Floats, maxima: Floats, values: Floats, indices: Ints) -> None:
    """Write the largest of the row `logits` into `values`, sorted, and their columns `indices`."""
    threshold = _find_threshold(maxima, len(values))
    values[:] = -np.inf
    indices[:] = 0
    for group in range(_GROUP_COUNT):
        if maxima[group] < threshold:
            continue
        for column in range(group, len(logits), _GROUP_COUNT):
            value = logits[column]
            if value >= threshold and value > values[-1]:
                rank = len(values) - 1
                while rank > 0 and values[rank - 1] < value:
                    values[rank] = values[rank - 1]
                    indices[rank] = indices[rank - 1]
                    rank -= 1
                values[rank] = value
                indices[rank] = column


@kernel
def _compute_logsumexp(logits: Floats, max_logit: np.float32) -> np.float32:
    total = np.float32(0)
    for column in range(len(logits)):
        total += approximate_exp(logits[column] - max_logit)
    return np.float32(max_logit + np.log(total))


@kernel
def top_logits_kernel(logits: Floats, values: Floats, indices: Ints, logsumexp: Floats) -> None:
    """Write the fields of `TopLogits` for `logits` (row_count, class_count)."""
    maxima = np.empty(_GROUP_COUNT, np.float32)
    for row in range(len(logits)):
        _compute_group_maxima(logits[row], maxima)
        _select_largest(logits[row], maxima, values[row], indices[row])
        logsumexp[row] = _compute_logsumexp(logits[row], values[row, 0])


def select_top_logits(logits: Tensor, count: int) -> TopLogits:
    """Compute `ops.select_top_logits`."""
    row_count = len(logits)
    values = np.empty((row_count, count), np.float32)
    indices = np.empty((row_count, count), np.int64)
    logsumexp = np.empty(row_count, np.float32)
    top_logits_kernel(to_numpy(logits), values, indices, logsumexp)
    return TopLogits(*map(torch.from_numpy, (values, indices, logsumexp)))
