"""Multi-head attention on the CPU. Its products are small, so they stay in float32."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from mojiscope.ops.cpu.multi_head_kernels import (
    cached_attention_kernel,
    multi_head_backward_kernel,
    multi_head_forward_kernel,
)
from mojiscope.ops.interface import AttentionInputs, CachedAttention
from mojiscope.ops.layout import SequenceLayout
from mojiscope.ops.tensors import to_numpy
from mojiscope.ops.threads import map_parallel, partition_range
from mojiscope.ops.types import Floats, Ints

_MIN_SENTENCES_PER_THREAD = 4


def _get_spans(query_layout: SequenceLayout, key_layout: SequenceLayout) -> Ints:
    """Return (sentence_count, 4): the start and stop row of the queries, then of the keys."""
    columns = []
    for packed in query_layout.packed, key_layout.packed:
        columns += [packed.starts, packed.starts + packed.lengths]
    return np.stack(columns, 1)


def _launch(attention_kernel: Callable[..., None], ctx: Any, *arrays: Floats) -> None:
    """Run `attention_kernel` on the inputs in `ctx` and `arrays`, dividing the sentences."""

    def run_partition(sentences: slice) -> None:
        spans = ctx.spans[sentences]
        attention_kernel(
            ctx.queries, ctx.keys_values, spans, ctx.head_count, ctx.is_causal, *arrays
        )

    map_parallel(run_partition, partition_range(len(ctx.spans), _MIN_SENTENCES_PER_THREAD))


class MultiHeadAttentionFunction(torch.autograd.Function):
    """The autograd function of `multi_head_attention`."""

    @staticmethod
    def forward(
        ctx: Any,
        queries: Tensor,
        keys_values: Tensor,
        spans: Ints,
        head_count: int,
        is_causal: bool,
    ) -> Tensor:
        ctx.queries = to_numpy(queries)
        ctx.keys_values = to_numpy(keys_values)
        ctx.spans = spans
        ctx.head_count = head_count
        ctx.is_causal = is_causal
        contexts = np.empty_like(ctx.queries)
        _launch(multi_head_forward_kernel, ctx, contexts)
        return torch.from_numpy(contexts)

    @staticmethod
    def backward(ctx: Any, grad_contexts: Tensor) -> tuple[Tensor | None, ...]:
        gradients = np.empty_like(ctx.queries), np.empty_like(ctx.keys_values)
        _launch(multi_head_backward_kernel, ctx, to_numpy(grad_contexts), *gradients)
        return *map(torch.from_numpy, gradients), None, None, None


def multi_head_attention(inputs: AttentionInputs, use_bfloat16: bool) -> Tensor:
    """Compute `ops.multi_head_attention`."""
    spans = _get_spans(inputs.query_layout, inputs.key_layout)
    contexts: Tensor = MultiHeadAttentionFunction.apply(
        inputs.queries, inputs.keys_values, spans, inputs.head_count, inputs.is_causal
    )
    return contexts


def attend_to_cache(
    queries: Tensor, cache: Tensor, cache_rows: Ints, head_count: int
) -> CachedAttention:
    """Compute `ops.attend_to_cache`."""
    row_count, max_length = cache_rows.shape
    head_queries = to_numpy(queries).reshape(row_count, head_count, -1)
    head_cache = to_numpy(cache).reshape(len(cache), 2, head_count, -1)
    weights = np.empty((row_count, head_count, max_length), np.float32)
    contexts = np.zeros_like(head_queries)
    cached_attention_kernel(head_queries, head_cache, cache_rows, weights, contexts)
    return CachedAttention(torch.from_numpy(contexts).flatten(1), torch.from_numpy(weights))
