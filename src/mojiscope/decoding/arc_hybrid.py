"""The arc-hybrid transition system with SWAP, and its static-dynamic oracle.

It follows de Lhoneux, Stymne and Nivre (2017). The words are 0 to n - 1, and the root is n, the
last item of the buffer.
"""

from typing import NamedTuple

import numpy as np

from mojiscope.ops.cpu.jit import kernel
from mojiscope.ops.types import Flags, Ints

MOVE_COUNT = 4
SHIFT, SWAP, LEFT_ARC, RIGHT_ARC = range(MOVE_COUNT)
NO_TOKEN = -1
FORBIDDEN_COST = 2**30
"""The cost of a move that is illegal, or that training must not follow."""

_STACK_SIZE, _BUFFER_START = range(2)


class ParserState(NamedTuple):
    """A parser configuration. Its arrays are updated in place."""

    items: Ints  # (n + 1,): the stack is a prefix, and the buffer is a suffix
    bounds: Ints  # (2,): the size of the stack, and the index at which the buffer starts
    leftmost: Ints  # (n + 1,): each item's descendant through its latest left arc, or itself
    rightmost: Ints  # (n + 1,): the same through its latest right arc


class Oracle(NamedTuple):
    """A gold tree, and which of its arcs can still be built."""

    heads: Ints  # (n,)
    projective_order: Ints  # (n + 1,): each item's index in an in-order traversal
    is_reachable: Flags  # (n,): whether the word's gold arc can still be built


@kernel
def make_initial_state(word_count: int) -> ParserState:
    """Create a state with an empty stack, and all words and the root in the buffer."""
    items = np.arange(word_count + 1)
    return ParserState(items, np.zeros(2, np.int64), items.copy(), items.copy())


@kernel
def is_terminal(state: ParserState) -> bool:
    """Return whether only the root remains."""
    root = len(state.items) - 1
    return bool(state.bounds[_STACK_SIZE] == 0 and state.bounds[_BUFFER_START] == root)


@kernel
def get_stack_item(state: ParserState, depth: int | np.int64) -> int:
    """Return the item `depth` positions below the top of the stack, or `NO_TOKEN`."""
    index = state.bounds[_STACK_SIZE] - 1 - depth
    return int(state.items[index]) if index >= 0 else NO_TOKEN


@kernel
def get_stack_top(state: ParserState) -> int:
    """Return the top of the stack, or `NO_TOKEN`."""
    return get_stack_item(state, np.int64(0))  # a literal would compile another specialization


@kernel
def get_buffer_front(state: ParserState) -> int:
    """Return the first item of the buffer."""
    return int(state.items[state.bounds[_BUFFER_START]])


@kernel
def is_legal(state: ParserState, move: int | np.int64) -> bool:
    """Return whether `move` is legal. Only the last remaining word may attach to the root."""
    stack_size = state.bounds[_STACK_SIZE]
    front = get_buffer_front(state)
    front_is_root = front == len(state.items) - 1
    if move == SHIFT:
        return not front_is_root
    if move == SWAP:
        return bool(not front_is_root and stack_size > 0 and state.items[stack_size - 1] < front)
    if move == LEFT_ARC:
        return bool(stack_size == 1 if front_is_root else stack_size > 0)
    return bool(stack_size > 1)


@kernel
def get_arc_head(state: ParserState, move: int) -> int:
    """Return the head that `move`, `LEFT_ARC` or `RIGHT_ARC`, assigns to the top of the stack."""
    if move == LEFT_ARC:
        return get_buffer_front(state)
    return int(state.items[state.bounds[_STACK_SIZE] - 2])


@kernel
def apply_move(state: ParserState, move: int) -> None:
    """Apply the legal `move` to `state`."""
    items, bounds = state.items, state.bounds
    front = get_buffer_front(state)
    if move == SHIFT:
        items[bounds[_STACK_SIZE]] = front
        bounds[_STACK_SIZE] += 1
        bounds[_BUFFER_START] += 1
        return
    top = items[bounds[_STACK_SIZE] - 1]
    if move == SWAP:
        items[bounds[_BUFFER_START]] = top
        bounds[_BUFFER_START] -= 1
        items[bounds[_BUFFER_START]] = front
    elif move == LEFT_ARC:
        state.leftmost[front] = state.leftmost[top]
    else:
        state.rightmost[get_arc_head(state, move)] = state.rightmost[top]
    bounds[_STACK_SIZE] -= 1


@kernel
def build_oracle(heads: Ints) -> Oracle:
    """Build the oracle for the gold `heads` (n,), in which the root is n."""
    word_count = len(heads)
    root = word_count
    subtree_sizes = np.zeros(word_count, np.int64)
    for word in range(word_count):
        node = word
        while node != root:
            subtree_sizes[node] += 1
            node = heads[node]

    # A word's in-order index is the size of its left subtrees, plus the offset of each subtree
    # that contains it within the subtree of that subtree's head.
    order = np.zeros(word_count + 1, np.int64)
    subtree_offsets = np.zeros(word_count, np.int64)
    for word in range(word_count):
        for earlier_word in range(word):
            if heads[earlier_word] == word:
                order[word] += subtree_sizes[earlier_word]
            if heads[earlier_word] == heads[word]:
                subtree_offsets[word] += subtree_sizes[earlier_word]
        if heads[word] < word:
            subtree_offsets[word] += 1
    for word in range(word_count):
        node = word
        while node != root:
            order[word] += subtree_offsets[node]
            node = heads[node]
    order[root] = word_count
    return Oracle(heads, order, np.ones(word_count, np.bool_))


@kernel
def count_lost_arcs(state: ParserState, oracle: Oracle, move: int, update: bool | np.bool_) -> int:
    """Count the gold arcs that the legal `move` makes unreachable; with `update`, mark them."""
    heads, order, is_reachable = oracle
    items = state.items
    stack_size = state.bounds[_STACK_SIZE]
    front = get_buffer_front(state)
    lost_count = 0
    if move == SHIFT:
        for index in range(state.bounds[_BUFFER_START] + 1, len(items)):
            if items[index] > front and order[items[index]] < order[front]:
                return 0  # a later SWAP returns the word to the buffer
        # A word shifted onto a non-empty stack can never attach to the root.
        loses_head = stack_size > 0 and heads[front] == len(heads)
        for index in range(stack_size):
            item = items[index]
            if heads[front] == item and index < stack_size - 1:
                loses_head = True
            if heads[item] == front and is_reachable[item]:
                lost_count += 1
                is_reachable[item] = not update
        if loses_head and is_reachable[front]:
            lost_count += 1
            is_reachable[front] = not update
    elif move != SWAP:
        top = items[stack_size - 1]
        is_gold_arc = heads[top] == get_arc_head(state, move)
        for word in range(len(heads)):
            if is_reachable[word] and (heads[word] == top or word == top):
                if word != top or not is_gold_arc:
                    lost_count += 1
                is_reachable[word] = not update
    return lost_count


@kernel
def compute_move_costs(state: ParserState, oracle: Oracle, costs: Ints) -> None:
    """Write each move's cost into `costs`. SWAP is static: it is either required or forbidden."""
    order = oracle.projective_order
    requires_swap = (
        is_legal(state, np.int64(SWAP))
        and order[get_stack_top(state)] > order[get_buffer_front(state)]
    )
    for move in range(MOVE_COUNT):
        if is_legal(state, move) and requires_swap == (move == SWAP):
            costs[move] = count_lost_arcs(state, oracle, move, update=np.False_)
        else:
            costs[move] = FORBIDDEN_COST
