"""The best well-formed sequence of entity tags.

Labels are BIOES tags in the order O, every type's B, and likewise I, E and S. Between two words a
path is either outside all entities or inside one of some type, so a step is linear in the types.
"""

import numpy as np
from numpy.typing import NDArray

from mojiscope.ops.layout import PackedLayout
from mojiscope.ops.types import Ints

LABEL_PREFIXES = "BIES"
_BETWEEN = -1
"""The state between entities. The state inside an entity is the index of its type."""


def decode_tags(scores: NDArray[np.float32], layout: PackedLayout) -> Ints:
    """Return the label ids (token_count,) with the highest sum of `scores` in each sentence.

    `scores` is (token_count, 1 + 4 * type_count), in the text order of `layout`.
    """
    type_count = scores.shape[1] // len(LABEL_PREFIXES)
    step_tokens = np.split(layout.token_indices[0], layout.batch_sizes.cumsum()[:-1])
    closing_labels, is_beginning = _compute_backpointers(scores, step_tokens, type_count)
    labels = np.empty(len(scores), np.int64)
    states = np.full(len(layout.lengths), _BETWEEN)
    for tokens in reversed(step_tokens):
        step_states = states[: len(tokens)]
        inner_labels = 1 + step_states + np.where(is_beginning[tokens, step_states], 0, type_count)
        step_labels = np.where(step_states == _BETWEEN, closing_labels[tokens], inner_labels)
        labels[tokens] = step_labels
        prefix_indices, type_indices = np.divmod(step_labels - 1, type_count)
        continues_entity = (prefix_indices == 1) | (prefix_indices == 2)  # I or E
        step_states[:] = np.where(continues_entity, type_indices, _BETWEEN)
    return labels


def _compute_backpointers(
    scores: NDArray[np.float32], step_tokens: list[Ints], type_count: int
) -> tuple[Ints, NDArray[np.bool_]]:
    """Run the forward pass over `step_tokens`, the tokens at each position of a sentence.

    Return each token's label on the best path that is between entities after it, and for each type
    whether the best path that is inside an entity after it has B there, and not I.
    """
    closing_labels = np.empty(len(scores), np.int64)
    is_beginning = np.empty((len(scores), type_count), bool)
    # The labels after which a path is between entities: O, and each E and S.
    closing_candidates = np.r_[0, 1 + 2 * type_count : 1 + 4 * type_count]
    between_scores = np.zeros((len(step_tokens[0]), 1))
    inside_scores = np.full((len(step_tokens[0]), type_count), -np.inf)
    for tokens in step_tokens:
        between_scores = between_scores[: len(tokens)]
        inside_scores = inside_scores[: len(tokens)]
        step_scores = scores[tokens]
        begin, inner, end, single = step_scores[:, 1:].reshape(-1, 4, type_count).swapaxes(0, 1)
        closing_scores = np.hstack(
            [between_scores + step_scores[:, :1], inside_scores + end, between_scores + single]
        )
        begin_scores = between_scores + begin
        inner_scores = inside_scores + inner
        closing_labels[tokens] = closing_candidates[closing_scores.argmax(1)]
        is_beginning[tokens] = begin_scores >= inner_scores
        between_scores = closing_scores.max(1, keepdims=True)
        inside_scores = np.maximum(begin_scores, inner_scores)
    return closing_labels, is_beginning
