"""Attention over ragged sequences and over a cache, against PyTorch one sentence at a time."""

import numpy as np
import pytest
import torch
from backend_helpers import assert_outputs_and_gradients_close, make_layout

from mojiscope import ops
from mojiscope.ops.interface import AttentionInputs


def attend_within_sentence(queries, keys_values, head_count, is_causal=False):
    heads = [
        matrix.unflatten(1, (head_count, -1)).transpose(0, 1)
        for matrix in (queries, *keys_values.chunk(2, 1))
    ]
    contexts = torch.nn.functional.scaled_dot_product_attention(*heads, is_causal=is_causal)
    return contexts.transpose(0, 1).flatten(1)


@pytest.mark.parametrize(("head_count", "head_size"), [(3, 5), (2, 70)])
@pytest.mark.parametrize(
    ("key_lengths", "is_causal"), [([7, 2, 67], False), ([1, 70, 17], True)], ids=["all", "causal"]
)
def test_multi_head_attention_matches_pytorch(
    backend, head_count, head_size, key_lengths, is_causal
):
    torch.manual_seed(0)
    query_lengths = [1, 70, 17]
    size = head_count * head_size
    queries = torch.randn(sum(query_lengths), size, device=backend.device, requires_grad=True)
    keys_values = torch.randn(sum(key_lengths), 2 * size, device=backend.device, requires_grad=True)
    sentences = zip(queries.split(query_lengths), keys_values.split(key_lengths), strict=True)
    expected = torch.cat(
        [attend_within_sentence(*sentence, head_count, is_causal) for sentence in sentences]
    )
    layouts = make_layout(query_lengths, backend.device), make_layout(key_lengths, backend.device)
    actual = ops.multi_head_attention(
        AttentionInputs(queries, keys_values, *layouts, head_count, is_causal)
    )
    assert_outputs_and_gradients_close([actual], [expected], [queries, keys_values])


def test_attend_to_cache_matches_pytorch(backend):
    torch.manual_seed(0)
    queries = 3 * torch.randn(3, 38, device=backend.device)
    cache = torch.randn(6, 76, device=backend.device)
    cache[5] = torch.nan  # the unused end of a cache has any values
    cache_rows = np.array([[4, -1, -1, -1], [0, 2, 3, 1], [0, 2, -1, -1]])
    expected = [
        attend_within_sentence(query[None], cache[rows[rows >= 0]], head_count=2)
        for query, rows in zip(queries, cache_rows, strict=True)
    ]
    contexts, weights = ops.attend_to_cache(queries, cache, cache_rows, head_count=2)
    torch.testing.assert_close(contexts, torch.cat(expected))
    torch.testing.assert_close(weights[0].cpu(), torch.eye(4)[[0, 0]])
