"""Greedy decoding and oracle-guided exploration with the arc-hybrid system, for a batch.

An *action* is SHIFT, SWAP, or an arc move with a relation. A state's features are the tokens in
its *slots*: the top three stack items and the buffer front, optionally followed by their leftmost
and then their rightmost descendants. The network projects every token for every slot in advance,
so a state's hidden layer is a sum of rows.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mojiscope.decoding.arc_hybrid import (
    FORBIDDEN_COST,
    LEFT_ARC,
    MOVE_COUNT,
    NO_TOKEN,
    ParserState,
    apply_move,
    build_oracle,
    compute_move_costs,
    count_lost_arcs,
    get_arc_head,
    get_buffer_front,
    get_stack_item,
    get_stack_top,
    is_legal,
    is_terminal,
    make_initial_state,
)
from mojiscope.ops.cpu.cell_kernels import tanh
from mojiscope.ops.cpu.gemm import gemm_kernel
from mojiscope.ops.cpu.gemm_packing import PackedOperand
from mojiscope.ops.cpu.jit import kernel
from mojiscope.ops.types import Flags, Floats, Ints

ILLEGAL, NONZERO_COST, ZERO_COST = range(3)
"""The oracle's labels for an action. `ZERO_COST` marks those with the state's minimum cost."""
MARGIN = 1.0
ITEM_SLOT_COUNT = 4

_MIN_SCORE = -1e30
_SOFTMAX_RANGE = 16  # a score this far below the best does not affect the confidence


class ActionScorer(NamedTuple):
    """The arrays that score the actions of one batch."""

    # (token_count + 2, slot_count, hidden_size); the last rows are the root and the empty slot
    projections: Floats
    weight: PackedOperand  # (hidden_size, action_count), packed in float32
    bias: Floats  # (action_count,)
    action_moves: Ints  # (action_count,)
    action_relations: Ints  # (action_count,)
    allowed_actions: Flags  # (2, action_count): may attach to a word; to the root


@kernel
def _score_actions(
    state: ParserState,
    sentence_start: int,
    scorer: ActionScorer,
    slot_rows: Ints,
    hidden: Floats,
    scores: Floats,
) -> None:
    """Write the `scores` (1, action_count) of `state`, with -inf for illegal actions.

    Args:
        sentence_start: The row of the sentence's first token in `scorer.projections`.
        slot_rows: Output, (slot_count,): each slot's row in `scorer.projections`.
        hidden: A scratch buffer, (1, hidden_size).
    """
    projections = scorer.projections
    root = len(state.items) - 1
    hidden[:] = 0
    for slot in range(len(slot_rows)):
        depth = slot % ITEM_SLOT_COUNT
        is_buffer_slot = depth == ITEM_SLOT_COUNT - 1
        item = get_buffer_front(state) if is_buffer_slot else get_stack_item(state, depth)
        if item != NO_TOKEN and slot >= ITEM_SLOT_COUNT:
            item = state.leftmost[item] if slot < 2 * ITEM_SLOT_COUNT else state.rightmost[item]
        if item == NO_TOKEN:
            row = len(projections) - 1
        elif item == root:
            row = len(projections) - 2
        else:
            row = sentence_start + item
        slot_rows[slot] = row
        for unit in range(projections.shape[2]):
            hidden[0, unit] += projections[row, slot, unit]
    for unit in range(projections.shape[2]):
        hidden[0, unit] = tanh(hidden[0, unit])
    gemm_kernel(scores, hidden, scorer.weight, accumulate=np.False_)

    legal_move_bits = 0
    for move in range(MOVE_COUNT):
        if is_legal(state, move):
            legal_move_bits |= 1 << move
    front_is_root = get_buffer_front(state) == root
    for action, move in enumerate(scorer.action_moves):
        attaches_to_root = front_is_root and move == LEFT_ARC
        if legal_move_bits >> move & 1 and scorer.allowed_actions[int(attaches_to_root), action]:
            # Replace NaN and -inf, so that a legal action wins even with diverged weights.
            score = scores[0, action] + scorer.bias[action]
            scores[0, action] = score if score > _MIN_SCORE else _MIN_SCORE
        else:
            scores[0, action] = -np.inf


@kernel
def decode_greedy(scorer: ActionScorer, lengths: Ints) -> tuple[Ints, Ints, Floats]:
    """Parse sentences of the given `lengths` by always taking the best legal action.

    Returns:
        Each token's head (1-based; 0 is the root), its relation, and the probability of the action
        that attached it.
    """
    row_count, slot_count, hidden_size = scorer.projections.shape
    action_count = len(scorer.action_moves)
    token_count = row_count - 2
    heads = np.empty(token_count, np.int64)
    relations = np.empty(token_count, np.int64)
    confidence = np.empty(token_count, np.float32)
    slot_rows = np.empty(slot_count, np.int64)
    hidden = np.empty((1, hidden_size), np.float32)
    scores = np.empty((1, action_count), np.float32)

    sentence_start = 0
    for word_count in lengths:
        state = make_initial_state(word_count)
        while not is_terminal(state):
            _score_actions(state, sentence_start, scorer, slot_rows, hidden, scores)
            best_action = 0
            for action in range(action_count):
                if scores[0, action] > scores[0, best_action]:
                    best_action = action
            move = scorer.action_moves[best_action]
            if move >= LEFT_ARC:
                token = sentence_start + get_stack_top(state)
                head = get_arc_head(state, move)
                heads[token] = 0 if head == word_count else head + 1
                relations[token] = scorer.action_relations[best_action]
                normalizer = 0.0
                for score in scores[0]:
                    if score > scores[0, best_action] - _SOFTMAX_RANGE:
                        normalizer += np.exp(score - scores[0, best_action])
                confidence[token] = 1 / max(normalizer, 1)
            apply_move(state, move)
        sentence_start += word_count
    return heads, relations, confidence


@kernel
def _compute_max_steps(heads: Ints, lengths: Ints) -> int:
    """Bound the transitions of a batch: two per word, and two per pair that SWAP must reorder."""
    step_count = 0
    sentence_start = 0
    for word_count in lengths:
        order = build_oracle(heads[sentence_start : sentence_start + word_count]).projective_order
        for word in range(word_count):
            step_count += 2
            for earlier_word in range(word):
                if order[earlier_word] > order[word]:
                    step_count += 2
        sentence_start += word_count
    return step_count


@kernel
def _find_best_action(scores: Floats, labels: NDArray[np.int8], label: np.int64) -> int:
    """Return the action with `label` that has the highest of `scores` (1, action_count), or -1."""
    best_action = -1
    for action in range(len(labels)):
        if labels[action] != label:
            continue
        if best_action < 0 or scores[0, action] > scores[0, best_action]:
            best_action = action
    return best_action


@kernel
def run_dynamic_oracle(
    scorer: ActionScorer,
    lengths: Ints,
    heads: Ints,
    relations: Ints,
    exploration: float,
    random_values: Floats,
) -> tuple[Ints, NDArray[np.int8]]:
    """Parse with the oracle, sometimes following the model's errors, and record each state.

    Args:
        heads: (token_count,) gold heads, 0-based within a sentence; its length denotes the root.
        relations: (token_count,) gold relations.
        exploration: The probability of taking a nonzero-cost action that outscores the best
            zero-cost action. It is a tenth as large for an action that is within `MARGIN` of it.
        random_values: Uniform samples from [0, 1), one per step, reused cyclically.

    Returns:
        Each visited state's rows in `scorer.projections` (step_count, slot_count), and the
        oracle's labels for its actions (step_count, action_count).
    """
    _, slot_count, hidden_size = scorer.projections.shape
    action_count = len(scorer.action_moves)
    max_steps = _compute_max_steps(heads, lengths)
    slot_rows = np.empty((max_steps, slot_count), np.int64)
    labels = np.empty((max_steps, action_count), np.int8)
    hidden = np.empty((1, hidden_size), np.float32)
    scores = np.empty((1, action_count), np.float32)
    costs = np.empty(MOVE_COUNT, np.int64)

    step = 0
    sentence_start = 0
    for word_count in lengths:
        root = word_count
        state = make_initial_state(word_count)
        oracle = build_oracle(heads[sentence_start : sentence_start + word_count])
        while not is_terminal(state):
            _score_actions(state, sentence_start, scorer, slot_rows[step], hidden, scores)
            compute_move_costs(state, oracle, costs)
            min_cost = min(costs[0], costs[1], costs[2], costs[3])
            top = get_stack_top(state)
            for action, move in enumerate(scorer.action_moves):
                is_optimal = costs[move] == min_cost
                if is_optimal and move >= LEFT_ARC:
                    # Require the gold relation, unless only one of the two heads is the root.
                    attaches_to_root = get_arc_head(state, move) == root
                    if attaches_to_root == (oracle.heads[top] == root):
                        gold_relation = relations[sentence_start + top]
                        is_optimal = scorer.action_relations[action] == gold_relation
                if scores[0, action] == -np.inf:
                    labels[step, action] = ILLEGAL
                else:
                    labels[step, action] = ZERO_COST if is_optimal else NONZERO_COST

            action = _find_best_action(scores, labels[step], np.int64(ZERO_COST))
            wrong_action = _find_best_action(scores, labels[step], np.int64(NONZERO_COST))
            if wrong_action >= 0 and costs[scorer.action_moves[wrong_action]] != FORBIDDEN_COST:
                difference = scores[0, wrong_action] - scores[0, action]
                probability = exploration if difference > 0 else exploration / 10
                if difference > -MARGIN and random_values[step % len(random_values)] < probability:
                    action = wrong_action
            count_lost_arcs(state, oracle, scorer.action_moves[action], update=np.True_)
            apply_move(state, scorer.action_moves[action])
            step += 1
        sentence_start += word_count
    return slot_rows[:step], labels[:step]
