"""Dot-product attention for one decoder step. A program handles one sentence.

The softmax is accumulated over tiles of source tokens, and the backward pass recomputes its
probabilities, so memory does not grow with the product of the two lengths.
"""

import triton
import triton.language as tl


@triton.jit(do_not_specialize=["step"])
def run_attention_forward(
    queries, keys, values, contexts, log_normalizers,
    starts, lengths, source_starts, source_lengths, step,
    HIDDEN_SIZE: tl.constexpr, BLOCK_SOURCE: tl.constexpr, BLOCK_UNITS: tl.constexpr,
):  # fmt: skip
    """Fill the rows of `contexts` and `log_normalizers` that belong to `step`."""
    sentence = tl.program_id(0)
    row = tl.load(starts + sentence) + step
    source_start = tl.load(source_starts + sentence)
    source_length = tl.load(source_lengths + sentence).to(tl.int32)
    if step < tl.load(lengths + sentence):
        units = tl.arange(0, BLOCK_UNITS)
        unit_mask = units < HIDDEN_SIZE
        query = tl.load(queries + row * HIDDEN_SIZE + units, unit_mask, 0)
        max_score = tl.full((), float("-inf"), tl.float32)
        normalizer = tl.zeros((), tl.float32)
        context = tl.zeros((BLOCK_UNITS,), tl.float32)
        for first_position in range(0, source_length, BLOCK_SOURCE):
            positions = first_position + tl.arange(0, BLOCK_SOURCE)
            is_token = positions < source_length
            offsets = (source_start + positions)[:, None] * HIDDEN_SIZE + units[None, :]
            key_tile = tl.load(keys + offsets, is_token[:, None] & unit_mask[None, :], 0)
            value_tile = tl.load(values + offsets, is_token[:, None] & unit_mask[None, :], 0)
            scores = tl.where(is_token, tl.sum(key_tile * query[None, :], 1), float("-inf"))
            next_max_score = tl.maximum(max_score, tl.max(scores))
            decay = tl.exp(max_score - next_max_score)
            weights = tl.exp(scores - next_max_score)
            normalizer = normalizer * decay + tl.sum(weights)
            context = context * decay + tl.sum(weights[:, None] * value_tile, 0)
            max_score = next_max_score
        tl.store(contexts + row * HIDDEN_SIZE + units, context / normalizer, unit_mask)
        tl.store(log_normalizers + row, max_score + tl.log(normalizer))


@triton.jit(do_not_specialize=["step"])
def run_attention_backward(
    queries, keys, values, contexts, log_normalizers,
    grad_contexts, grad_queries, grad_keys, grad_values,
    starts, lengths, source_starts, source_lengths, step,
    HIDDEN_SIZE: tl.constexpr, BLOCK_SOURCE: tl.constexpr, BLOCK_UNITS: tl.constexpr,
):  # fmt: skip
    """Fill the rows of `grad_queries` for `step`, and add to `grad_keys` and `grad_values`."""
    sentence = tl.program_id(0)
    row = tl.load(starts + sentence) + step
    source_start = tl.load(source_starts + sentence)
    source_length = tl.load(source_lengths + sentence).to(tl.int32)
    if step < tl.load(lengths + sentence):
        units = tl.arange(0, BLOCK_UNITS)
        unit_mask = units < HIDDEN_SIZE
        row_offsets = row * HIDDEN_SIZE + units
        query = tl.load(queries + row_offsets, unit_mask, 0)
        grad_context = tl.load(grad_contexts + row_offsets, unit_mask, 0)
        log_normalizer = tl.load(log_normalizers + row)
        mean_grad_weight = tl.sum(grad_context * tl.load(contexts + row_offsets, unit_mask, 0))
        grad_query = tl.zeros((BLOCK_UNITS,), tl.float32)
        for first_position in range(0, source_length, BLOCK_SOURCE):
            positions = first_position + tl.arange(0, BLOCK_SOURCE)
            is_token = positions < source_length
            mask = is_token[:, None] & unit_mask[None, :]
            offsets = (source_start + positions)[:, None] * HIDDEN_SIZE + units[None, :]
            key_tile = tl.load(keys + offsets, mask, 0)
            value_tile = tl.load(values + offsets, mask, 0)
            scores = tl.where(is_token, tl.sum(key_tile * query[None, :], 1), float("-inf"))
            weights = tl.exp(scores - log_normalizer)
            grad_weights = tl.sum(value_tile * grad_context[None, :], 1)
            grad_scores = (weights * (grad_weights - mean_grad_weight))[:, None]
            grad_query += tl.sum(grad_scores * key_tile, 0)
            # No other program has these rows; an atomic addition only avoids waiting for a load.
            tl.atomic_add(grad_keys + offsets, grad_scores * query[None, :], mask, sem="relaxed")
            grad_value_tile = weights[:, None] * grad_context[None, :]
            tl.atomic_add(grad_values + offsets, grad_value_tile, mask, sem="relaxed")
        tl.store(grad_queries + row_offsets, grad_query, unit_mask)
