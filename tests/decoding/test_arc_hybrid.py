"""The arc-hybrid oracle against brute force."""

from itertools import chain

import numba
import numpy as np
import pytest
from tree_helpers import TREES, convert_to_oracle_heads

from mojiscope.corpora import conllu
from mojiscope.decoding import arc_hybrid
from mojiscope.io.text import read_lines


def is_projective(heads):
    arcs = [sorted(arc) for arc in enumerate(heads, 1)]
    return not any(a < c < b < d for a, b in arcs for c, d in arcs)


@numba.njit
def follow_zero_cost_moves(gold_heads):
    state = arc_hybrid.make_initial_state(len(gold_heads))
    oracle = arc_hybrid.build_oracle(gold_heads)
    heads = np.full(len(gold_heads), -1)
    costs = np.empty(arc_hybrid.MOVE_COUNT, np.int64)
    while not arc_hybrid.is_terminal(state):
        arc_hybrid.compute_move_costs(state, oracle, costs)
        move = costs.argmin()
        if costs[move]:
            raise ValueError("No move has zero cost.")
        if move >= arc_hybrid.LEFT_ARC:
            heads[arc_hybrid.get_stack_top(state)] = arc_hybrid.get_arc_head(state, move)
        arc_hybrid.count_lost_arcs(state, oracle, move, np.True_)
        arc_hybrid.apply_move(state, move)
    return heads


def assert_oracle_rebuilds(trees):
    for gold_heads in map(convert_to_oracle_heads, trees):
        assert follow_zero_cost_moves(gold_heads).tolist() == gold_heads.tolist()


def test_oracle_rebuilds_all_small_trees():
    assert_oracle_rebuilds(chain.from_iterable(TREES.values()))


def test_oracle_rebuilds_real_test_trees(data):
    trees = {
        tuple(sentence.get_heads())
        for path in data.glob("ud-[2c]*/*/*-test.conllu.xz")
        for sentence in conllu.parse_conllu(read_lines(path), path.name)
    }
    assert sum(not is_projective(heads) for heads in list(trees)[:2000]) > 100
    assert_oracle_rebuilds(trees)


def list_successors(stack, front, gold_heads):
    """Map each legal move without SWAP to its error count and the next (stack, front)."""
    successors = {}
    front_is_root = front == len(gold_heads)
    if not front_is_root:
        successors[arc_hybrid.SHIFT] = 0, ((*stack, front), front + 1)
    if stack and (not front_is_root or len(stack) == 1):
        error_count = int(gold_heads[stack[-1]] != front)
        successors[arc_hybrid.LEFT_ARC] = error_count, (stack[:-1], front)
    if len(stack) > 1:
        error_count = int(gold_heads[stack[-1]] != stack[-2])
        successors[arc_hybrid.RIGHT_ARC] = error_count, (stack[:-1], front)
    return successors


def count_min_errors(stack, front, gold_heads):
    """Return the minimum number of wrong arcs over all sequences of moves."""
    totals = [
        error_count + count_min_errors(*configuration, gold_heads)
        for error_count, configuration in list_successors(stack, front, gold_heads).values()
    ]
    return min(totals, default=0)


def assert_costs_match_recursively(state, oracle, stack, front):
    gold_heads = list(oracle.heads)
    costs = np.empty(arc_hybrid.MOVE_COUNT, np.int64)
    arc_hybrid.compute_move_costs(state, oracle, costs)
    successors = list_successors(stack, front, gold_heads)
    assert set(np.flatnonzero(costs != arc_hybrid.FORBIDDEN_COST)) == set(successors)
    min_errors = count_min_errors(stack, front, gold_heads)
    for move, (error_count, configuration) in successors.items():
        assert (
            costs[move] == error_count + count_min_errors(*configuration, gold_heads) - min_errors
        )
        next_state = arc_hybrid.ParserState(*map(np.copy, state))
        next_oracle = arc_hybrid.Oracle(*map(np.copy, oracle))
        arc_hybrid.count_lost_arcs(next_state, next_oracle, move, True)
        arc_hybrid.apply_move(next_state, move)
        assert_costs_match_recursively(next_state, next_oracle, *configuration)


@pytest.mark.parametrize("word_count", TREES)
def test_move_costs_match_brute_force_in_every_state(word_count):
    for heads in filter(is_projective, TREES[word_count]):
        state = arc_hybrid.make_initial_state(word_count)
        oracle = arc_hybrid.build_oracle(convert_to_oracle_heads(heads))
        assert_costs_match_recursively(state, oracle, stack=(), front=0)
