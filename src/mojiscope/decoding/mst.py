"""The single-root maximum spanning tree: Chu-Liu-Edmonds with path contraction, in O(n²).

Node 0 is the root, nodes 1 to n are the words, and higher nodes are contracted cycles.
"""

import numpy as np
from numpy.typing import NDArray

from mojiscope.ops.cpu.jit import kernel
from mojiscope.ops.types import Floats, Ints

_MAX_SCORE = 1e4
_ROOT_PENALTY = 1e8
"""Exceeds any gain from a second root arc, so the best tree has exactly one."""


@kernel
def _initialize_arcs(scores: Floats) -> tuple[NDArray[np.float64], NDArray[np.int32]]:
    """Return the weight and the dependent of each arc, indexed by (word, head). Row 0 is unused."""
    node_count = len(scores) + 1
    weights = np.empty((node_count, node_count))
    dependents = np.empty((node_count, node_count), np.int32)
    for word in range(1, node_count):
        for head in range(node_count):
            score = scores[word - 1, head]
            clamped = min(score, _MAX_SCORE) if score > -_MAX_SCORE else -_MAX_SCORE  # also NaN
            weights[word, head] = clamped - (_ROOT_PENALTY if head == 0 else 0)
            dependents[word, head] = word
    return weights, dependents


@kernel
def _expand_cycles(
    arc_heads: Ints, arc_dependents: Ints, parent_cycles: Ints, word_count: int
) -> Ints:
    """Return each word's head, given the incoming arc and the enclosing cycle of every node.

    Outer cycles come first: an arc into a cycle replaces the arcs of all the nodes that it enters.
    """
    heads = np.empty(word_count, np.int64)
    is_replaced = np.zeros(len(arc_heads), np.bool_)
    for node in range(len(arc_heads) - 1, 0, -1):
        if is_replaced[node]:
            continue
        inner_node = arc_dependents[node]
        heads[inner_node - 1] = arc_heads[node]
        while inner_node != node:
            is_replaced[inner_node] = True
            inner_node = parent_cycles[inner_node]
    return heads


@kernel
def decode_mst(scores: Floats) -> Ints:
    """Return each word's head in the best tree for `scores` (word_count, 1 + word_count).

    Heads are 1-based, and 0 is the root. Non-finite scores still give a valid tree.
    """
    size = len(scores) + 1
    # A node's row holds its best arc from each original node, and the word that this arc enters.
    weights, dependents = _initialize_arcs(scores)
    node_rows = np.arange(2 * size)
    outermost_nodes = np.arange(size)  # the largest cycle that contains each original node
    parent_cycles, arc_heads, arc_dependents, path, visited_by = np.zeros((5, 2 * size), np.int64)
    visited_by[0] = -1
    node_count = size

    for start_word in range(1, size):
        # Follow the best incoming arcs until the path reaches the root or an earlier path.
        node = outermost_nodes[start_word]
        path_length = 0
        while visited_by[node] == 0:
            visited_by[node] = start_word
            path[path_length] = node
            path_length += 1

            row = node_rows[node]
            best_head = 0
            for head in range(size):
                if outermost_nodes[head] != node and weights[row, head] > weights[row, best_head]:
                    best_head = head
            arc_heads[node] = best_head
            arc_dependents[node] = dependents[row, best_head]
            best_weight = weights[row, best_head]
            for head in range(size):
                weights[row, head] -= best_weight
            node = outermost_nodes[best_head]
            if visited_by[node] != start_word:
                continue

            # The path has closed a cycle. Contract it into a new node, which reuses `row`.
            cycle = node_count
            node_count += 1
            node_rows[cycle] = row
            while parent_cycles[node] == 0:
                path_length -= 1
                member = path[path_length]
                parent_cycles[member] = cycle
                member_row = node_rows[member]
                for head in range(size):
                    if weights[member_row, head] > weights[row, head]:
                        weights[row, head] = weights[member_row, head]
                        dependents[row, head] = dependents[member_row, head]
            for word in range(size):
                if parent_cycles[outermost_nodes[word]] == cycle:
                    outermost_nodes[word] = cycle
            node = cycle

    return _expand_cycles(arc_heads[:node_count], arc_dependents, parent_cycles, len(scores))


@kernel
def decode_trees(scores: Floats, lengths: Ints) -> Ints:
    """Return each word's head in the best tree of its sentence, for sentences of `lengths`.

    `scores` is (token_count, 1 + max_length); the columns past a sentence's end are ignored.
    """
    heads = np.empty(len(scores), np.int64)
    start = 0
    for length in lengths:
        sentence_heads = decode_mst(scores[start : start + length, : length + 1])
        for word in range(length):
            heads[start + word] = sentence_heads[word]
        start += length
    return heads
