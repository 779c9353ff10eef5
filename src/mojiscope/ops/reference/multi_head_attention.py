"""Multi-head attention in plain PyTorch, with static shapes and no synchronization."""

import torch
from torch import Tensor, nn

from mojiscope.ops.interface import AttentionInputs, CachedAttention
from mojiscope.ops.layout import SequenceLayout
from mojiscope.ops.tensors import copy_to_device
from mojiscope.ops.types import Ints


def _pad_heads(rows: Tensor, layout: SequenceLayout, head_count: int) -> Tensor:
    """Return `rows` as (sequence_count, head_count, max_length, head_size), padded with zeros."""
    sequence_count = len(layout.lengths)
    max_length = layout.get_max_length()
    padded = rows.new_zeros(sequence_count * max_length, rows.shape[1])
    padded = padded.index_copy(0, _get_padded_indices(layout), rows)
    return padded.view(sequence_count, max_length, head_count, -1).transpose(1, 2)


def _get_padded_indices(layout: SequenceLayout) -> Tensor:
    """Return each token's row in a matrix with `max_length` rows for each sequence."""
    return layout.sequence_indices * layout.get_max_length() + layout.positions


def multi_head_attention(inputs: AttentionInputs, use_bfloat16: bool) -> Tensor:
    """Compute `ops.multi_head_attention` on padded copies of the sequences."""
    queries, keys_values, query_layout, key_layout, head_count, is_causal = inputs
    dtype = torch.bfloat16 if use_bfloat16 else queries.dtype
    queries = _pad_heads(queries.to(dtype), query_layout, head_count)
    keys, values = _pad_heads(keys_values.to(dtype), key_layout, 2 * head_count).chunk(2, 1)
    key_mask = None
    if not is_causal:  # a causal query precedes all padding
        key_positions = torch.arange(keys.shape[2], device=keys.device)
        key_mask = key_positions < key_layout.lengths[:, None, None, None]
    contexts = nn.functional.scaled_dot_product_attention(
        queries, keys, values, key_mask, is_causal=is_causal
    )
    rows = contexts.transpose(1, 2).flatten(2).flatten(0, 1)
    return rows.index_select(0, _get_padded_indices(query_layout)).float()


def attend_to_cache(
    queries: Tensor, cache: Tensor, cache_rows: Ints, head_count: int
) -> CachedAttention:
    """Compute `ops.attend_to_cache` on a copy of each query's keys and values."""
    rows = copy_to_device(cache_rows, queries.device)
    keys, values = cache[rows.clamp(min=0)].unflatten(2, (2 * head_count, -1)).chunk(2, 2)
    queries = queries.unflatten(1, (head_count, -1))
    scores = (queries[:, None] * keys).sum(3) * queries.shape[2] ** -0.5
    weights = scores.masked_fill(rows[:, :, None] < 0, -torch.inf).softmax(1)
    contexts = (weights[:, :, :, None] * values).sum(1).flatten(1)
    return CachedAttention(contexts, weights.transpose(1, 2))
