"""Scaled dot-product attention (Vaswani et al. 2017) over unpadded sequences.

For whole sequences, each head of each sentence is a few small products in `gemm_kernel`. Its
weights are stored transposed, one key a row, so that the softmax is vectorized over the queries.
A row of `keys_values` has the keys of all heads, and then their values.
"""

import numpy as np

from mojiscope.ops.cpu.exp import approximate_exp
from mojiscope.ops.cpu.gemm import gemm_kernel
from mojiscope.ops.cpu.gemm_packing import pack_column_major
from mojiscope.ops.cpu.jit import kernel
from mojiscope.ops.cpu.microkernel import PANEL_WIDTH
from mojiscope.ops.types import Floats, Ints


@kernel
def _multiply_by_head(left: Floats, matrix: Floats, column: int, out: Floats) -> None:
    """Write `left @ head` into `out`, where `head` is the columns of `matrix` from `column`."""
    head_size = out.shape[1]
    panel_count = (head_size + PANEL_WIDTH - 1) // PANEL_WIDTH
    panels = np.zeros((panel_count, len(matrix), PANEL_WIDTH), np.float32)
    for panel in range(panel_count):
        start = panel * PANEL_WIDTH
        for row in range(len(matrix)):
            source = matrix[row, column + start :]
            for unit in range(min(PANEL_WIDTH, head_size - start)):
                panels[panel, row, unit] = source[unit]
    gemm_kernel(out, left, panels, np.bool_(False))


@kernel
def _multiply_by_transpose(left: Floats, right: Floats) -> Floats:
    """Return `left @ right.T`, with columns of zeros up to a multiple of `PANEL_WIDTH`."""
    panel_count = (len(right) + PANEL_WIDTH - 1) // PANEL_WIDTH
    panels = np.zeros((panel_count, right.shape[1], PANEL_WIDTH), np.float32)
    pack_column_major(right, panels)
    width = panel_count * PANEL_WIDTH
    product = np.empty((len(left), width), np.float32)
    gemm_kernel(product[:, :width], left, panels, np.bool_(False))  # one signature for all calls
    return product


@kernel
def _compute_weights(queries: Floats, keys: Floats, is_causal: bool) -> Floats:
    """Return the attention weights of one head: (key_count, padded_query_count)."""
    weights = _multiply_by_transpose(keys, queries)
    key_count, width = weights.shape
    scale = np.float32(1 / np.sqrt(queries.shape[1]))
    maxima = np.full(width, -np.inf, np.float32)
    for key in range(key_count):
        first_query = key if is_causal else 0
        for query in range(width):
            score = weights[key, query] * scale if query >= first_query else np.float32(-np.inf)
            weights[key, query] = score
            maxima[query] = score if score > maxima[query] else maxima[query]
    totals = np.zeros(width, np.float32)
    for key in range(key_count):
        for query in range(width):
            weight = approximate_exp(weights[key, query] - maxima[query])
            weights[key, query] = weight
            totals[query] += weight
    for query in range(width):
        totals[query] = np.float32(1) / totals[query]
    for key in range(key_count):
        for query in range(width):
            weights[key, query] *= totals[query]
    return weights


@kernel
def _backpropagate_softmax(weights: Floats, gradients: Floats, scale: np.float32) -> None:
    """Replace the `gradients` of `weights` by those of the dot products, which had `scale`."""
    key_count, width = weights.shape
    weighted_means = np.zeros(width, np.float32)
    for key in range(key_count):
        for query in range(width):
            weighted_means[query] += weights[key, query] * gradients[key, query]
    for key in range(key_count):
        for query in range(width):
            centered = gradients[key, query] - weighted_means[query]
            gradients[key, query] = scale * weights[key, query] * centered


@kernel
def multi_head_forward_kernel(
    queries: Floats,
    keys_values: Floats,
    spans: Ints,
    head_count: int,
    is_causal: bool,
    contexts: Floats,
) -> None:
    """Write the `contexts` of the sentences in `spans`.

    Args:
        spans: (sentence_count, 4): the start and stop row in `queries`, then in `keys_values`.
    """
    size = queries.shape[1]
    head_size = size // head_count
    for sentence in range(len(spans)):
        query_rows = slice(spans[sentence, 0], spans[sentence, 1])
        sentence_queries = queries[query_rows]
        memory = keys_values[spans[sentence, 2] : spans[sentence, 3]]
        for column in range(0, size, head_size):
            head = slice(column, column + head_size)
            weights = _compute_weights(sentence_queries[:, head], memory[:, head], is_causal)
            by_query = weights[:, : len(sentence_queries)].T
            _multiply_by_head(by_query, memory, size + column, contexts[query_rows, head])


@kernel
def multi_head_backward_kernel(
    queries: Floats,
    keys_values: Floats,
    spans: Ints,
    head_count: int,
    is_causal: bool,
    grad_contexts: Floats,
    grad_queries: Floats,
    grad_keys_values: Floats,
) -> None:
    """Write `grad_queries` and `grad_keys_values`, from weights that it computes again."""
    size = queries.shape[1]
    head_size = size // head_count
    scale = np.float32(1 / np.sqrt(head_size))
    for sentence in range(len(spans)):
        query_rows = slice(spans[sentence, 0], spans[sentence, 1])
        key_rows = slice(spans[sentence, 2], spans[sentence, 3])
        sentence_queries = queries[query_rows]
        grad_outputs = grad_contexts[query_rows]
        memory = keys_values[key_rows]
        grad_memory = grad_keys_values[key_rows]
        query_count = len(sentence_queries)
        for column in range(0, size, head_size):
            head = slice(column, column + head_size)
            value_head = slice(size + column, size + column + head_size)
            weights = _compute_weights(sentence_queries[:, head], memory[:, head], is_causal)
            gradients = _multiply_by_transpose(memory[:, value_head], grad_outputs[:, head])
            _backpropagate_softmax(weights, gradients, scale)

            by_key = weights[:, :query_count]
            grad_scores = gradients[:, :query_count]
            _multiply_by_head(by_key, grad_outputs, column, grad_memory[:, value_head])
            _multiply_by_head(grad_scores, sentence_queries, column, grad_memory[:, head])
            _multiply_by_head(grad_scores.T, memory, column, grad_queries[query_rows, head])


@kernel
def cached_attention_kernel(
    queries: Floats, cache: Floats, cache_rows: Ints, weights: Floats, contexts: Floats
) -> None:
    """Attend from each query to its rows of `cache`, without copying them.

    Args:
        queries: (row_count, head_count, head_size).
        cache: (cache_row_count, 2, head_count, head_size).
        cache_rows: (row_count, max_length), padded with -1.
        weights: Output, (row_count, head_count, max_length).
        contexts: Output, like `queries`. It must be zero.
    """
    row_count, head_count, head_size = queries.shape
    max_length = cache_rows.shape[1]
    scale = np.float32(1 / np.sqrt(head_size))
    flat_weights = weights.reshape(row_count, head_count * max_length)
    for row in range(row_count):
        length = max_length
        while cache_rows[row, length - 1] < 0:
            length -= 1
        for position in range(length):
            cache_row = cache_rows[row, position]
            for head in range(head_count):
                score = np.float32(0)
                for unit in range(head_size):
                    score += queries[row, head, unit] * cache[cache_row, 0, head, unit]
                weights[row, head, position] = score * scale

        for head in range(head_count):
            max_score = weights[row, head, 0]
            for position in range(length):
                max_score = max(max_score, weights[row, head, position])
            for position in range(max_length):
                score = weights[row, head, position] - max_score
                weights[row, head, position] = score if position < length else np.float32(-np.inf)
        for index in range(head_count * max_length):  # one long loop vectorizes best
            flat_weights[row, index] = approximate_exp(flat_weights[row, index])
        for head in range(head_count):
            total = np.float32(0)
            for position in range(length):
                total += weights[row, head, position]
            for position in range(length):
                weights[row, head, position] /= total

        for position in range(length):
            cache_row = cache_rows[row, position]
            for head in range(head_count):
                weight = weights[row, head, position]
                for unit in range(head_size):
                    contexts[row, head, unit] += weight * cache[cache_row, 1, head, unit]
