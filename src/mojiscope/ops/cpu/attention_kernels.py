"""Global attention (Luong, Pham and Manning 2015, equations 7 and 8) over unpadded sources."""

import numpy as np

from mojiscope.ops.cpu.jit import kernel
from mojiscope.ops.types import Floats, Ints

_MIN_LOGIT = np.float32(-40)  # clamping here keeps `exp` away from slow subnormal results


@kernel
def _compute_dot_products(vector: Floats, matrix: Floats, out: Floats) -> None:
    """Write `matrix @ vector` into the first elements of `out`, four rows for each load."""
    unrolled_count = len(matrix) // 4 * 4
    for row in range(0, unrolled_count, 4):
        first = second = third = fourth = np.float32(0)
        for unit in range(matrix.shape[1]):
            first += vector[unit] * matrix[row, unit]
            second += vector[unit] * matrix[row + 1, unit]
            third += vector[unit] * matrix[row + 2, unit]
            fourth += vector[unit] * matrix[row + 3, unit]
        out[row] = first
        out[row + 1] = second
        out[row + 2] = third
        out[row + 3] = fourth
    for row in range(unrolled_count, len(matrix)):
        total = np.float32(0)
        for unit in range(matrix.shape[1]):
            total += vector[unit] * matrix[row, unit]
        out[row] = total


@kernel
def _compute_weighted_sum(weights: Floats, matrix: Floats, out: Floats) -> None:
    """Write `weights[: len(matrix)] @ matrix` into the first elements of `out`."""
    for unit in range(matrix.shape[1]):
        out[unit] = 0
    unrolled_count = len(matrix) // 4 * 4
    for row in range(0, unrolled_count, 4):  # four rows for each store
        first, second, third, fourth = weights[row : row + 4]
        for unit in range(matrix.shape[1]):
            out[unit] += (
                first * matrix[row, unit]
                + second * matrix[row + 1, unit]
                + third * matrix[row + 2, unit]
                + fourth * matrix[row + 3, unit]
            )
    for row in range(unrolled_count, len(matrix)):
        weight = weights[row]
        for unit in range(matrix.shape[1]):
            out[unit] += weight * matrix[row, unit]


@kernel
def attention_forward_kernel(
    queries: Floats, memory: Floats, spans: Ints, attention: Floats, contexts: Floats
) -> None:
    """Attend from each query to its span of `memory`.

    Args:
        queries: (row_count, hidden_size).
        memory: (source_token_count, hidden_size).
        spans: (row_count, 2), each query's start and stop row in `memory`.
        attention: Output, (row_count, max_source_length). Padding columns are not written.
        contexts: Output. Only the first `hidden_size` columns are written.
    """
    for row in range(len(queries)):
        source = memory[spans[row, 0] : spans[row, 1]]
        weights = attention[row]
        _compute_dot_products(queries[row], source, weights)
        max_score = weights[0]
        for position in range(len(source)):
            max_score = max(max_score, weights[position])
        total = np.float32(0)
        for position in range(len(source)):
            weights[position] = np.exp(max(weights[position] - max_score, _MIN_LOGIT))
            total += weights[position]
        for position in range(len(source)):
            weights[position] /= total
        _compute_weighted_sum(weights, source, contexts[row])


@kernel
def attention_backward_kernel(
    queries: Floats,
    memory: Floats,
    spans: Ints,
    attention: Floats,
    grad_contexts: Floats,
    grad_queries: Floats,
    grad_memory: Floats,
) -> None:
    """Backpropagate `grad_contexts`: write `grad_queries` and accumulate into `grad_memory`."""
    grad_scores = np.empty(attention.shape[1], np.float32)
    for row in range(len(queries)):
        start, stop = spans[row, 0], spans[row, 1]
        source = memory[start:stop]
        grad_source = grad_memory[start:stop]
        weights = attention[row]
        query = queries[row]
        grad_context = grad_contexts[row]

        # Softmax: grad_score = weight * (grad_weight - Σ weight * grad_weight).
        _compute_dot_products(grad_context, source, grad_scores)
        weighted_mean = np.float32(0)
        for position in range(len(source)):
            weighted_mean += weights[position] * grad_scores[position]
        for position in range(len(source)):
            weight = weights[position]
            grad_score = weight * (grad_scores[position] - weighted_mean)
            grad_scores[position] = grad_score
            for unit in range(len(query)):
                grad_as_value = weight * grad_context[unit]
                grad_source[position, unit] += grad_as_value + grad_score * query[unit]
        _compute_weighted_sum(grad_scores, source, grad_queries[row])
