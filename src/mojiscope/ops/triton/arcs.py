"""Arc scoring on a GPU: one kernel for the scores and one for their gradients."""

from typing import Any

import torch
import triton
from torch import Tensor

from mojiscope.ops.layout import SequenceLayout
from mojiscope.ops.triton.kernels.arcs import run_arcs_backward, run_arcs_forward
from mojiscope.ops.triton.launch import launch_kernel

_TILE_ELEMENTS = 4096
_MAX_BLOCK_HEADS = 32


class ArcScoresFunction(torch.autograd.Function):
    """The autograd function of `score_arcs`. Its tensors are contiguous."""

    @staticmethod
    def forward(
        ctx: Any,
        queries: Tensor,
        keys: Tensor,
        bucket_scores: Tensor,
        distance_buckets: Tensor,
        layout: SequenceLayout,
    ) -> Tensor:
        token_count, vector_size = queries.shape
        scores = queries.new_empty(token_count, 1 + layout.get_max_length())
        block_units = triton.next_power_of_2(vector_size)
        ctx.save_for_backward(queries, keys, bucket_scores)
        ctx.shared_arguments = {
            "distance_buckets": distance_buckets,
            "sentence_indices": layout.sequence_indices,
            "starts": layout.starts,
            "lengths": layout.lengths.contiguous(),
            "column_count": scores.shape[1],
            "VECTOR_SIZE": vector_size,
            "MAX_DISTANCE": len(distance_buckets) // 2,
            "BUCKET_COUNT": bucket_scores.shape[1],
            "BLOCK_HEADS": min(_MAX_BLOCK_HEADS, triton.cdiv(_TILE_ELEMENTS, block_units)),
            "BLOCK_UNITS": block_units,
        }
        launch_kernel(
            run_arcs_forward,
            (token_count,),
            queries=queries,
            keys=keys,
            bucket_scores=bucket_scores,
            scores=scores,
            **ctx.shared_arguments,
        )
        return scores

    @staticmethod
    def backward(ctx: Any, grad_scores: Tensor) -> tuple[Tensor | None, ...]:
        queries, keys, bucket_scores = ctx.saved_tensors
        grad_queries = torch.empty_like(queries)
        grad_keys = torch.zeros_like(keys)
        grad_bucket_scores = torch.zeros_like(bucket_scores)
        launch_kernel(
            run_arcs_backward,
            (len(queries),),
            queries=queries,
            keys=keys,
            grad_scores=grad_scores.contiguous(),
            grad_queries=grad_queries,
            grad_keys=grad_keys,
            grad_bucket_scores=grad_bucket_scores,
            **ctx.shared_arguments,
        )
        return grad_queries, grad_keys, grad_bucket_scores, None, None


def score_arcs(
    queries: Tensor,
    keys: Tensor,
    bucket_scores: Tensor,
    distance_buckets: Tensor,
    layout: SequenceLayout,
) -> Tensor:
    """Compute `ops.score_arcs`."""
    tensors = [tensor.contiguous() for tensor in (queries, keys, bucket_scores, distance_buckets)]
    scores: Tensor = ArcScoresFunction.apply(*tensors, layout)
    return scores
