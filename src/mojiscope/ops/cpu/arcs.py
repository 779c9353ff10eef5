"""Arc scoring on the CPU: one kernel call a batch, with no work for the padding."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from mojiscope.ops.cpu.jit import kernel
from mojiscope.ops.layout import SequenceLayout
from mojiscope.ops.tensors import to_numpy
from mojiscope.ops.types import Floats, Ints

# Smaller gradients give subnormal products, which are many times slower to compute.
_NEGLIGIBLE_GRADIENT = 1e-20


@kernel
def _locate_head(
    token: int, start: int, head: int, distance_buckets: Ints, bucket_scores: Floats
) -> tuple[int, int]:
    """Return the row of the keys and the bucket of the arc from `head` to `token`."""
    token_count, bucket_count = bucket_scores.shape
    if head == 0:
        return token_count, bucket_count - 1
    head_token = start + head - 1
    max_distance = len(distance_buckets) // 2
    distance = min(max(head_token - token, -max_distance), max_distance)
    return head_token, distance_buckets[max_distance + distance]


@kernel
def _compute_scores(
    scores: Floats,
    queries: Floats,
    keys: Floats,
    bucket_scores: Floats,
    distance_buckets: Ints,
    lengths: Ints,
) -> None:
    """Write the score of each arc into `scores`, leaving its padding unchanged."""
    start = 0
    for length in lengths:
        for token in range(start, start + length):
            for head in range(length + 1):
                key_row, bucket = _locate_head(token, start, head, distance_buckets, bucket_scores)
                product = np.float32(0)
                for unit in range(queries.shape[1]):
                    product += queries[token, unit] * keys[key_row, unit]
                scores[token, head] = product + bucket_scores[token, bucket]
        start += length


@kernel
def _compute_gradients(
    grad_scores: Floats,
    queries: Floats,
    keys: Floats,
    bucket_scores: Floats,
    distance_buckets: Ints,
    lengths: Ints,
) -> tuple[Floats, Floats, Floats]:
    """Return the gradients of `queries`, `keys` and `bucket_scores`."""
    grad_queries = np.zeros_like(queries)
    grad_keys = np.zeros_like(keys)
    grad_bucket_scores = np.zeros_like(bucket_scores)
    start = 0
    for length in lengths:
        for token in range(start, start + length):
            for head in range(length + 1):
                key_row, bucket = _locate_head(token, start, head, distance_buckets, bucket_scores)
                gradient = grad_scores[token, head]
                if abs(gradient) < _NEGLIGIBLE_GRADIENT:
                    continue
                grad_bucket_scores[token, bucket] += gradient
                for unit in range(queries.shape[1]):
                    grad_queries[token, unit] += gradient * keys[key_row, unit]
                for unit in range(queries.shape[1]):
                    grad_keys[key_row, unit] += gradient * queries[token, unit]
        start += length
    return grad_queries, grad_keys, grad_bucket_scores


class ArcScoresFunction(torch.autograd.Function):
    """The autograd function of `score_arcs`."""

    @staticmethod
    def forward(
        ctx: Any,
        queries: Tensor,
        keys: Tensor,
        bucket_scores: Tensor,
        distance_buckets: Tensor,
        layout: SequenceLayout,
    ) -> Tensor:
        tensors = queries, keys, bucket_scores, distance_buckets, layout.lengths
        ctx.operands = [to_numpy(tensor) for tensor in tensors]
        scores = np.full((len(queries), 1 + layout.get_max_length()), -np.inf, np.float32)
        _compute_scores(scores, *ctx.operands)
        return torch.from_numpy(scores)

    @staticmethod
    def backward(ctx: Any, grad_scores: Tensor) -> tuple[Tensor | None, ...]:
        gradients = _compute_gradients(to_numpy(grad_scores), *ctx.operands)
        return *map(torch.from_numpy, gradients), None, None


def score_arcs(
    queries: Tensor,
    keys: Tensor,
    bucket_scores: Tensor,
    distance_buckets: Tensor,
    layout: SequenceLayout,
) -> Tensor:
    """Compute `ops.score_arcs`."""
    scores: Tensor = ArcScoresFunction.apply(queries, keys, bucket_scores, distance_buckets, layout)
    return scores
