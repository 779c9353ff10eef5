"""`select_top_logits` against a full sort in float64."""

import pytest
import torch

from mojiscope import ops


def assert_matches_sort(logits, count):
    values, indices, logsumexp = ops.select_top_logits(logits, count)
    expected_values = logits.sort(descending=True).values[:, :count]
    assert torch.equal(values, expected_values)
    assert torch.equal(logits.gather(1, indices), expected_values)
    assert all(len(set(row)) == count for row in indices.tolist())
    expected_logsumexp = logits.double().logsumexp(1).float()
    torch.testing.assert_close(logsumexp, expected_logsumexp, rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize("scale", [1, 100])
@pytest.mark.parametrize(
    ("class_count", "count"), [(1, 1), (5, 5), (64, 7), (65, 64), (300, 100), (3001, 7)]
)
def test_select_top_logits_matches_sort(backend, class_count, count, scale):
    torch.manual_seed(0)
    assert_matches_sort(scale * torch.randn(9, class_count), count)


def test_select_top_logits_with_ties(backend):
    torch.manual_seed(0)
    assert_matches_sort(torch.randint(3, (4, 200)).float(), 7)


def test_select_top_logits_with_equally_spaced_maxima(backend):
    logits = torch.zeros(1, 640)
    logits[0, 3::64] = torch.arange(1.0, 11)
    assert_matches_sort(logits, 7)


def test_select_top_logits_with_masked_columns(backend):
    logits = torch.full((1, 200), -torch.inf)
    logits[0, 130] = 2
    values, indices, logsumexp = ops.select_top_logits(logits, 3)
    assert values.tolist() == [[2, -torch.inf, -torch.inf]]
    assert indices[0, 0] == 130
    assert logsumexp.item() == pytest.approx(2)


def test_select_top_logits_propagates_nan(backend):
    logits = torch.zeros(2, 200)
    logits[0, 77] = torch.nan
    assert ops.select_top_logits(logits, 3).logsumexp.isnan().tolist() == [True, False]
