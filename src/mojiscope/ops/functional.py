"""The public operations. Each one dispatches to the backend for its inputs' device.

Tensors are float32. `use_bfloat16` permits a backend to round the operands of matrix products to
bfloat16; enable it only if `supports_bfloat16` is true. The backward passes of `bilstm`,
`attention_decoder` and `cross_entropy` may overwrite their saved activations, so
`retain_graph=True` is unsupported.
"""

from collections.abc import Callable

import torch
from torch import Tensor

from mojiscope.ops.backend import get_backend
from mojiscope.ops.interface import (
    AttentionInputs,
    CachedAttention,
    DecoderInputs,
    DecoderOutputs,
    DecoderStep,
    DecoderWeights,
    LSTMStates,
    LSTMWeights,
    TopLogits,
)
from mojiscope.ops.layout import SequenceLayout
from mojiscope.ops.types import Ints


def linear(
    inputs: Tensor, weight: Tensor, bias: Tensor | None = None, *, use_bfloat16: bool = False
) -> Tensor:
    """Compute `inputs @ weight + bias`.

    Args:
        inputs: (row_count, input_size).
        weight: (input_size, output_size), the transpose of `torch.nn.Linear`'s layout.
        bias: (output_size,).
    """
    return get_backend(inputs.device).linear(inputs, weight, bias, use_bfloat16)


def prepack_linear(
    weight: Tensor, bias: Tensor, *, use_bfloat16: bool = False
) -> Callable[[Tensor], Tensor]:
    """Return `linear` as a function of its inputs, with `weight` packed once. Inference only."""
    return get_backend(weight.device).prepack_linear(weight, bias, use_bfloat16)


def bilstm(
    inputs: Tensor,
    weights: LSTMWeights,
    layout: SequenceLayout,
    input_indices: Tensor | None = None,
    *,
    final_only: bool = False,
    use_bfloat16: bool = False,
) -> LSTMStates:
    """Run one bidirectional LSTM layer from a zero state.

    Args:
        inputs: (row_count, input_size); without `input_indices`, one row per token in text order.
        layout: The sequences, each of at least one token.
        input_indices: (token_count,), each token's row of `inputs`, in text order.
        final_only: Return only the final states; `outputs` then has no rows.
    """
    backend = get_backend(inputs.device)
    return backend.bilstm(inputs, weights, layout, input_indices, final_only, use_bfloat16)


def attention_decoder(
    inputs: DecoderInputs, weights: DecoderWeights, *, use_bfloat16: bool = False
) -> DecoderOutputs:
    """Run an LSTM decoder with global attention and input feeding over whole target sequences.

    The model is that of Luong, Pham and Manning (2015). Its state stacks each layer's hidden
    state, each layer's cell state, and the previous output.
    """
    return get_backend(inputs.memory.device).attention_decoder(inputs, weights, use_bfloat16)


def make_attention_decoder_step(
    embeddings: Tensor,
    memory: Tensor,
    source_layout: SequenceLayout,
    weights: DecoderWeights,
    *,
    use_bfloat16: bool = False,
) -> DecoderStep:
    """Return a function that runs one step of `attention_decoder`. Inference only.

    Args:
        embeddings: (vocabulary_size, embedding_size).
        memory: (source_token_count, hidden_size), the encoder's outputs in text order.

    Returns:
        `step(token_ids, sentence_indices, state) -> (next_state, attention)`, with one row per
        hypothesis. `state` is (2 * layer_count + 1, row_count, hidden_size) and may be
        overwritten; `attention` is (row_count, max_source_length).
    """
    make_step = get_backend(memory.device).make_attention_decoder_step
    return make_step(embeddings, memory, source_layout, weights, use_bfloat16)


def multi_head_attention(inputs: AttentionInputs, *, use_bfloat16: bool = False) -> Tensor:
    """Compute scaled dot-product attention within each sequence: (query_count, size)."""
    return get_backend(inputs.queries.device).multi_head_attention(inputs, use_bfloat16)


def attend_to_cache(
    queries: Tensor, cache: Tensor, cache_rows: Ints, head_count: int
) -> CachedAttention:
    """Compute `multi_head_attention` for queries that each list their keys. Inference only.

    Args:
        queries: (row_count, size).
        cache: (cache_row_count, 2 * size): the keys, then the values.
        cache_rows: (row_count, max_length): at least one row of `cache`, followed by -1.
    """
    return get_backend(queries.device).attend_to_cache(queries, cache, cache_rows, head_count)


def cross_entropy(logits: Tensor, targets: Tensor, *, label_smoothing: float = 0.0) -> Tensor:
    """Compute the cross-entropy loss of each row.

    Args:
        logits: (row_count, class_count). It may be overwritten by its gradient.
        targets: (row_count,) class indices.
    """
    return get_backend(logits.device).cross_entropy(logits, targets, label_smoothing)


def select_top_logits(logits: Tensor, count: int) -> TopLogits:
    """Return the `count` largest of each row of `logits`, and its log-sum-exp. Inference only.

    Args:
        logits: (row_count, class_count).
        count: From 1 to `class_count`. The order of equal values is unspecified.
    """
    return get_backend(logits.device).select_top_logits(logits, count)


def score_arcs(
    queries: Tensor,
    keys: Tensor,
    bucket_scores: Tensor,
    distance_buckets: Tensor,
    layout: SequenceLayout,
) -> Tensor:
    """Score each arc within a sentence: query times key, plus the score of its distance's bucket.

    Args:
        queries: (token_count, vector_size), each token as a dependent.
        keys: (token_count + 1, vector_size), each token as a head, and then the root.
        bucket_scores: (token_count, bucket_count). The last bucket is that of arcs from the root.
        distance_buckets: (2 * max_distance + 1,), the bucket of each head position minus dependent
            position, from -max_distance. Longer distances are clamped.

    Returns:
        (token_count, 1 + layout.get_max_length()). Column 0 is the root, column i is the i-th word
        of the token's sentence, and columns past its end are -inf.
    """
    backend = get_backend(queries.device)
    return backend.score_arcs(queries, keys, bucket_scores, distance_buckets, layout)


def supports_graph_capture(device: torch.device) -> bool:
    """Return whether the operations on `device` can be captured in a CUDA graph.

    The first call for a GPU checks the kernels on it, so it must precede any capture.
    """
    return device.type == "cuda" and get_backend(device).supports_graph_capture


def supports_bfloat16(device: torch.device) -> bool:
    """Return whether the backend for `device` has native bfloat16 matrix products."""
    return get_backend(device).supports_bfloat16(device)
