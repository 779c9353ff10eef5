"""A transition-based dependency head (Kiperwasser and Goldberg 2016)."""

from collections.abc import Mapping
from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn

from mojiscope import ops
from mojiscope.decoding.arc_hybrid import LEFT_ARC, MOVE_COUNT, RIGHT_ARC, SHIFT, SWAP
from mojiscope.decoding.transition_decoding import (
    ILLEGAL,
    ITEM_SLOT_COUNT,
    MARGIN,
    NONZERO_COST,
    ZERO_COST,
    ActionScorer,
    decode_greedy,
    run_dynamic_oracle,
)
from mojiscope.layers.init import init_xavier_uniform
from mojiscope.layers.linear import Linear
from mojiscope.models.heads.head import Head, HeadOutput
from mojiscope.models.network import LossTerms
from mojiscope.ops.cpu.gemm_packing import pack_weights
from mojiscope.ops.layout import SequenceLayout
from mojiscope.ops.random_state import StepRandomState
from mojiscope.ops.tensors import copy_to_device, to_numpy
from mojiscope.ops.types import Flags, Ints

_MASKED_SCORE = -1e9
_RANDOM_VALUES_PER_TOKEN = 4


class TransitionHead(Head):
    """Scores an action as the sum of two MLPs: one for its move, one for its move and relation.

    Args:
        use_descendants: Add each item's leftmost and rightmost descendant to a state's features.
        loss: The loss between the oracle's zero-cost actions and the others.
        exploration: The probability that training follows a wrong action that scores best.
        allowed_relations: (2, relation_count): whether a relation may attach to a word, and
            whether it may attach to the root.
    """

    def __init__(
        self,
        input_size: int,
        *,
        mlp_size: int,
        use_descendants: bool,
        loss: Literal["cross_entropy", "hinge"],
        exploration: float,
        allowed_relations: Flags,
    ) -> None:
        super().__init__()
        self.loss = loss
        self.exploration = float(exploration)
        self.slot_count = 3 * ITEM_SLOT_COUNT if use_descendants else ITEM_SLOT_COUNT

        # The actions are SHIFT, SWAP, LEFT_ARC with each relation, and RIGHT_ARC with each.
        relation_count = allowed_relations.shape[1]
        arc_moves = np.repeat([LEFT_ARC, RIGHT_ARC], relation_count)
        self.action_moves = np.array([SHIFT, SWAP, *arc_moves])
        self.action_relations = np.array([0, 0, *range(relation_count), *range(relation_count)])
        always_allowed = np.ones((2, 2), bool)
        self.allowed_actions = np.hstack([always_allowed, allowed_relations, allowed_relations])

        action_count = len(self.action_moves)
        self.root_and_empty = nn.Parameter(torch.empty(2, input_size).normal_(0, 0.1))
        self.project = Linear(input_size, self.slot_count * 2 * mlp_size)  # both MLPs, every slot
        self.unlabelled = init_xavier_uniform(mlp_size, MOVE_COUNT)
        self.labelled = init_xavier_uniform(mlp_size, action_count)
        self.bias = nn.Parameter(torch.zeros(action_count))

    def compute_loss_terms(
        self,
        states: Tensor,
        layout: SequenceLayout,
        targets: Mapping[str, Tensor],
        random_state: StepRandomState,
    ) -> LossTerms:
        """Return one loss term for each parser state that the dynamic oracle visits."""
        projections = self._project_slots(states)
        weight = self._build_output_weight()
        lengths = layout.packed.lengths
        gold_heads = to_numpy(targets["heads"])
        random_value_count = _RANDOM_VALUES_PER_TOKEN * len(states)
        slot_rows, action_labels = run_dynamic_oracle(
            scorer=self._build_scorer(projections, weight),
            lengths=lengths,
            heads=np.where(gold_heads == 0, lengths.repeat(lengths), gold_heads - 1),
            relations=to_numpy(targets["relations"]),
            exploration=self.exploration,
            random_values=random_state.rng.random(random_value_count, np.float32),
        )

        # The oracle runs outside autograd, so score the visited states again, in one batch.
        scores = self._score_states(projections, weight, slot_rows)
        losses = self._compute_losses(scores, copy_to_device(action_labels, states.device))
        # Every state has a token in some slot, and tokens precede the root and the empty slot.
        token_rows = copy_to_device(slot_rows.min(1), states.device)
        return LossTerms(losses, layout.sequence_indices.index_select(0, token_rows))

    def predict(self, states: Tensor, layout: SequenceLayout) -> HeadOutput:
        """Decode a single-root tree per sentence. The confidence is P(attaching action)."""
        scorer = self._build_scorer(self._project_slots(states), self._build_output_weight())
        heads, relations, confidence = decode_greedy(scorer, layout.packed.lengths)
        labels = {"heads": torch.from_numpy(heads), "relations": torch.from_numpy(relations)}
        return HeadOutput(labels, torch.from_numpy(confidence))

    def _project_slots(self, states: Tensor) -> Tensor:
        """Project `states`, the root and the empty slot: (token_count + 2, slot_count, width)."""
        projected: Tensor = self.project(torch.cat([states, self.root_and_empty]))
        return projected.view(len(projected), self.slot_count, -1)

    def _build_output_weight(self) -> Tensor:
        """Merge the output layers of the two MLPs: (2 * mlp_size, action_count)."""
        action_moves = copy_to_device(self.action_moves, self.unlabelled.device)
        return torch.cat([self.unlabelled.index_select(1, action_moves), self.labelled])

    def _build_scorer(self, projections: Tensor, weight: Tensor) -> ActionScorer:
        return ActionScorer(
            projections=to_numpy(projections),
            weight=pack_weights(to_numpy(weight)),
            bias=to_numpy(self.bias),
            action_moves=self.action_moves,
            action_relations=self.action_relations,
            allowed_actions=self.allowed_actions,
        )

    def _score_states(self, projections: Tensor, weight: Tensor, slot_rows: Ints) -> Tensor:
        """Return the scores (step_count, action_count) for `slot_rows` (step_count, slot_count)."""
        flat_rows = slot_rows * self.slot_count + np.arange(self.slot_count)
        flat_indices = copy_to_device(flat_rows.ravel(), projections.device)
        slot_vectors = projections.flatten(0, 1).index_select(0, flat_indices)
        hidden = slot_vectors.unflatten(0, slot_rows.shape).sum(1).tanh()
        return ops.linear(hidden, weight, self.bias)

    def _compute_losses(self, scores: Tensor, action_labels: Tensor) -> Tensor:
        """Return each state's loss, given the oracle's `action_labels` for its `scores`."""
        correct_scores = scores.masked_fill(action_labels != ZERO_COST, _MASKED_SCORE)
        if self.loss == "hinge":
            wrong_scores = scores.masked_fill(action_labels != NONZERO_COST, _MASKED_SCORE)
            return (MARGIN + wrong_scores.amax(1) - correct_scores.amax(1)).relu()
        legal_scores = scores.masked_fill(action_labels == ILLEGAL, _MASKED_SCORE)
        return (_compute_logsumexp(legal_scores) - _compute_logsumexp(correct_scores))[:, 0]


def _compute_logsumexp(scores: Tensor) -> Tensor:
    """Compute `scores.logsumexp(1, keepdim=True)` by `log_softmax`, much faster on masked rows."""
    max_scores, max_indices = scores.max(1, keepdim=True)
    return max_scores - scores.log_softmax(1).gather(1, max_indices)
