"""Greedy decoding and exploration with random weights."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tree_helpers import TREES, convert_to_oracle_heads, is_single_root_tree

from mojiscope.decoding.transition_decoding import (
    ZERO_COST,
    ActionScorer,
    decode_greedy,
    run_dynamic_oracle,
)
from mojiscope.ops.cpu.gemm_packing import pack_weights

LENGTHS = np.full(40, 5)


def make_scorer(rng):
    """Create a random scorer in which relation 0 attaches to words and relation 1 to the root."""
    return ActionScorer(
        projections=rng.standard_normal((LENGTHS.sum() + 2, 4, 8), np.float32),
        weight=pack_weights(rng.standard_normal((8, 6), np.float32)),
        bias=np.zeros(6, np.float32),
        action_moves=np.array([0, 1, 2, 2, 3, 3]),
        action_relations=np.array([0, 0, 0, 1, 0, 1]),
        allowed_actions=np.array([[1, 1, 1, 0, 1, 0], [1, 1, 0, 1, 0, 1]], bool),
    )


@given(st.integers(0, 1000))
def test_dynamic_oracle_always_has_zero_cost_action(seed):
    rng = np.random.default_rng(seed)
    trees = rng.choice(TREES[5], len(LENGTHS))
    heads = np.concatenate([convert_to_oracle_heads(tree) for tree in trees])
    relations = np.where(heads == 5, 1, 0)
    random_values = rng.random(500, np.float32)
    _, labels = run_dynamic_oracle(make_scorer(rng), LENGTHS, heads, relations, 1.0, random_values)
    assert len(labels) >= 2 * LENGTHS.sum()
    assert (labels == ZERO_COST).any(1).all()


@pytest.mark.parametrize("bias", [0, np.nan, -np.inf])
def test_decode_greedy_returns_valid_labelled_trees(bias):
    scorer = make_scorer(np.random.default_rng(0))
    scorer.bias[:] = bias
    heads, relations, confidence = decode_greedy(scorer, LENGTHS)
    assert all(map(is_single_root_tree, heads.reshape(-1, 5)))
    np.testing.assert_array_equal(relations == 1, heads == 0)
    assert ((confidence > 0) & (confidence <= 1)).all()
