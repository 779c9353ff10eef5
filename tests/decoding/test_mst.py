"""The maximum spanning tree against brute force."""

import numpy as np
import pytest
from tree_helpers import TREES, is_single_root_tree

from mojiscope.decoding.mst import decode_mst, decode_trees


@pytest.mark.parametrize("word_count", TREES)
def test_mst_matches_brute_force(word_count):
    rng = np.random.default_rng(word_count)
    trees = np.array(TREES[word_count])
    words = np.arange(word_count)
    for trial in range(300):
        scores = rng.normal(size=(word_count, word_count + 1)).astype(np.float32)
        if trial % 3 == 0:
            scores = scores.round()  # create ties
        scores[:, 0] += trial % 4  # make the root the best head of several words
        heads = decode_mst(scores)
        assert is_single_root_tree(heads)
        expected = scores[words, trees].sum(1).max()
        assert scores[words, heads].sum() == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("score", [0, np.nan, np.inf, -np.inf])
def test_mst_returns_tree_for_degenerate_scores(score):
    assert is_single_root_tree(decode_mst(np.full((30, 31), score, np.float32)))


def test_decode_trees_ignores_padding():
    scores = np.full((6, 4), 99, np.float32)
    scores[:2, :3] = [[0, 0, 5], [5, 0, 0]]
    scores[2, :2] = [0, 5]
    scores[3:] = [[5, 0, 0, 0], [0, 0, 0, 5], [0, 5, 0, 0]]
    assert decode_trees(scores, np.array([2, 1, 3])).tolist() == [2, 0, 0, 0, 3, 1]
