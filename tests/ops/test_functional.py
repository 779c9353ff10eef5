"""The operations without a layer of their own, against PyTorch or their definitions."""

import pytest
import torch
from backend_helpers import assert_outputs_and_gradients_close, make_layout

from mojiscope import ops

LINEAR_SHAPES = [(1, 1, 1), (5, 7, 7), (13, 20, 70)]


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize(("row_count", "input_size", "output_size"), LINEAR_SHAPES)
def test_linear_matches_pytorch(backend, row_count, input_size, output_size, transposed):
    torch.manual_seed(0)
    inputs = torch.randn(row_count, input_size, device=backend.device, requires_grad=True)
    weight = torch.randn(input_size, output_size, device=backend.device)
    if transposed:
        weight = weight.T.contiguous().T
    weight.requires_grad_()
    bias = torch.randn(output_size, device=backend.device, requires_grad=True)
    expected = inputs @ weight + bias
    with torch.no_grad():
        torch.testing.assert_close(ops.prepack_linear(weight, bias)(inputs), expected)
        torch.testing.assert_close(ops.linear(inputs, weight), inputs @ weight)
    actual = ops.linear(inputs, weight, bias)
    assert_outputs_and_gradients_close([actual], [expected], [inputs, weight, bias])


@pytest.mark.parametrize("label_smoothing", [0.0, 0.1])
@pytest.mark.parametrize(("row_count", "class_count"), [(6, 50), (70, 5000)])
def test_cross_entropy_matches_pytorch(backend, row_count, class_count, label_smoothing):
    torch.manual_seed(0)
    inputs = torch.randn(row_count, class_count, device=backend.device, requires_grad=True)
    targets = torch.randint(class_count, (row_count,), device=backend.device)
    expected = torch.nn.functional.cross_entropy(
        30 * inputs, targets, reduction="none", label_smoothing=label_smoothing
    )
    actual = ops.cross_entropy(30 * inputs, targets, label_smoothing=label_smoothing)
    assert_outputs_and_gradients_close([actual], [expected], [inputs])


@pytest.mark.parametrize(("lengths", "vector_size"), [([1], 1), ([3, 1, 7], 19)])
def test_score_arcs_matches_definition(backend, lengths, vector_size):
    torch.manual_seed(0)
    token_count = sum(lengths)
    shapes = [(token_count, vector_size), (token_count + 1, vector_size), (token_count, 5)]
    inputs = [torch.randn(shape, device=backend.device, requires_grad=True) for shape in shapes]
    queries, keys, bucket_scores = inputs
    buckets = {-2: 0, -1: 1, 0: 2, 1: 3, 2: 3}

    expected = queries.new_full((token_count, 1 + max(lengths)), -torch.inf)
    for sentence in torch.arange(token_count).split(lengths):
        for token in sentence.tolist():
            expected[token, 0] = queries[token] @ keys[-1] + bucket_scores[token, -1]
            for column, head in enumerate(sentence.tolist(), 1):
                bucket = buckets[max(-2, min(head - token, 2))]
                expected[token, column] = queries[token] @ keys[head] + bucket_scores[token, bucket]

    distance_buckets = torch.tensor(list(buckets.values()), device=backend.device)
    actual = ops.score_arcs(*inputs, distance_buckets, make_layout(lengths, backend.device))
    assert_outputs_and_gradients_close([actual], [expected], inputs)
