"""Arc scores. A program handles one dependent and all candidate heads of its sentence."""

import triton
import triton.language as tl

arc_kernel = triton.jit(do_not_specialize=["column_count"])


@triton.jit
def _locate_heads(token, start, heads, distance_buckets, MAX_DISTANCE, BUCKET_COUNT):
    """Return the row of each of `heads` in the keys, and the offset of its bucket score."""
    head_tokens = start + heads - 1
    distances = tl.minimum(tl.maximum(head_tokens - token, -MAX_DISTANCE), MAX_DISTANCE)
    buckets = tl.load(distance_buckets + MAX_DISTANCE + distances)
    key_rows = tl.where(heads == 0, tl.num_programs(0), head_tokens)
    return key_rows, token * BUCKET_COUNT + tl.where(heads == 0, BUCKET_COUNT - 1, buckets)


@arc_kernel
def run_arcs_forward(
    queries, keys, bucket_scores, scores,
    distance_buckets, sentence_indices, starts, lengths, column_count,
    VECTOR_SIZE: tl.constexpr, MAX_DISTANCE: tl.constexpr, BUCKET_COUNT: tl.constexpr,
    BLOCK_HEADS: tl.constexpr, BLOCK_UNITS: tl.constexpr,
):  # fmt: skip
    """Fill one row of `scores` (token_count, column_count)."""
    token = tl.program_id(0).to(tl.int64)
    sentence = tl.load(sentence_indices + token)
    start = tl.load(starts + sentence)
    length = tl.load(lengths + sentence)
    units = tl.arange(0, BLOCK_UNITS)
    query = tl.load(queries + token * VECTOR_SIZE + units, units < VECTOR_SIZE, 0)
    for first_head in range(0, column_count, BLOCK_HEADS):
        heads = first_head + tl.arange(0, BLOCK_HEADS)
        tile = tl.full((BLOCK_HEADS,), float("-inf"), tl.float32)
        if first_head <= length:
            key_rows, bucket_offsets = _locate_heads(
                token, start, heads, distance_buckets, MAX_DISTANCE, BUCKET_COUNT
            )
            mask = (heads <= length)[:, None] & (units < VECTOR_SIZE)[None, :]
            key_tile = tl.load(keys + key_rows[:, None] * VECTOR_SIZE + units[None, :], mask, 0)
            sums = tl.sum(key_tile * query[None, :], 1) + tl.load(bucket_scores + bucket_offsets)
            tile = tl.where(heads <= length, sums, tile)
        tl.store(scores + token * column_count + heads, tile, heads < column_count)


@arc_kernel
def run_arcs_backward(
    queries, keys, grad_scores, grad_queries, grad_keys, grad_bucket_scores,
    distance_buckets, sentence_indices, starts, lengths, column_count,
    VECTOR_SIZE: tl.constexpr, MAX_DISTANCE: tl.constexpr, BUCKET_COUNT: tl.constexpr,
    BLOCK_HEADS: tl.constexpr, BLOCK_UNITS: tl.constexpr,
):  # fmt: skip
    """Fill one row of `grad_queries`, and add to `grad_keys` and `grad_bucket_scores`."""
    token = tl.program_id(0).to(tl.int64)
    sentence = tl.load(sentence_indices + token)
    start = tl.load(starts + sentence)
    length = tl.load(lengths + sentence).to(tl.int32)
    units = tl.arange(0, BLOCK_UNITS)
    query = tl.load(queries + token * VECTOR_SIZE + units, units < VECTOR_SIZE, 0)
    grad_query = tl.zeros((BLOCK_UNITS,), tl.float32)
    for first_head in range(0, length + 1, BLOCK_HEADS):
        heads = first_head + tl.arange(0, BLOCK_HEADS)
        key_rows, bucket_offsets = _locate_heads(
            token, start, heads, distance_buckets, MAX_DISTANCE, BUCKET_COUNT
        )
        mask = (heads <= length)[:, None] & (units < VECTOR_SIZE)[None, :]
        key_offsets = key_rows[:, None] * VECTOR_SIZE + units[None, :]
        tile = tl.load(grad_scores + token * column_count + heads, heads <= length, 0)
        grad_query += tl.sum(tile[:, None] * tl.load(keys + key_offsets, mask, 0), 0)
        tl.atomic_add(grad_keys + key_offsets, tile[:, None] * query[None, :], mask, sem="relaxed")
        tl.atomic_add(grad_bucket_scores + bucket_offsets, tile, heads <= length, sem="relaxed")
    tl.store(grad_queries + token * VECTOR_SIZE + units, grad_query, units < VECTOR_SIZE)
