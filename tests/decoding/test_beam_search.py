"""Beam search with fixed scores."""

import numpy as np
import pytest
import torch

from mojiscope.decoding.beam_search import END_ID, beam_search
from mojiscope.decoding.repetition import compute_repetition_limit


def test_beam_search_finds_top_tokens_in_large_vocabulary():
    scores = torch.randn(20, 3000).log_softmax(1)

    def advance(token_ids, sentence_indices, parent_rows):
        if token_ids[0] == END_ID:
            return scores[sentence_indices]
        return torch.zeros(len(token_ids), scores.shape[1])

    results = beam_search(
        advance, max_lengths=np.full(20, 1), beam_size=5, length_penalty=0, repetition_limits=None
    )
    for row, hypotheses in zip(scores, results, strict=True):
        expected = row[2:].topk(5).indices + 2
        assert [token_ids[0] for _, token_ids in hypotheses] == expected.tolist()


@pytest.mark.parametrize(("limits", "expected_count"), [(None, 30), (np.array([10]), 5)])
def test_beam_search_ends_repetition_at_limit(limits, expected_count):
    def advance(token_ids, sentence_indices, parent_rows):
        """Prefer to alternate between the tokens 2 and 3."""
        rows = [[-9.0, -5, -9, 0] if token == 2 else [-9.0, -5, 0, -9] for token in token_ids]
        return torch.tensor(rows)

    [[(_, token_ids)]] = beam_search(
        advance, max_lengths=np.array([60]), beam_size=1, length_penalty=0, repetition_limits=limits
    )
    assert token_ids == [2, 3] * expected_count


@pytest.mark.parametrize(("token_ids", "expected"), [([1, 2, 3], 10), ([9, *[1, 2] * 4, 9], 16)])
def test_repetition_limit_is_twice_longest_source_repetition(token_ids, expected):
    assert compute_repetition_limit(np.array(token_ids)) == expected


def test_beam_search_fills_beam_when_banned_tokens_rank_first():
    logits = torch.arange(0.0, -20, -1)  # UNKNOWN_ID and END_ID are the most probable

    def advance(token_ids, sentence_indices, parent_rows):
        return logits.repeat(len(token_ids), 1)

    [hypotheses] = beam_search(
        advance, max_lengths=np.array([1]), beam_size=3, length_penalty=0, repetition_limits=None
    )
    log_probabilities = logits.log_softmax(0)
    expected_scores = log_probabilities[2:5] + log_probabilities[END_ID]
    assert [token_ids for _, token_ids in hypotheses] == [[2], [3], [4]]
    assert [score for score, _ in hypotheses] == pytest.approx(expected_scores.tolist())
