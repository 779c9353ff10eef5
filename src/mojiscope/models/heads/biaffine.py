"""A graph-based dependency head with biaffine scores (Dozat and Manning 2017)."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from mojiscope import ops
from mojiscope.decoding.mst import decode_trees
from mojiscope.layers.linear import Linear
from mojiscope.models.heads.head import Head, HeadOutput
from mojiscope.models.network import LossTerms
from mojiscope.ops.layout import SequenceLayout
from mojiscope.ops.random_state import NO_DROPOUT, StepRandomState
from mojiscope.ops.tensors import copy_to_device, to_numpy
from mojiscope.ops.types import Flags, Ints

_DISTANCE_BOUNDARIES = (1, 2, 3, 4, 5, 7, 10, 15, 25)
_BUCKET_COUNT = 2 * len(_DISTANCE_BOUNDARIES) + 2  # left, right, distance 0 and the root
_MASKED_SCORE = -1e9


def _compute_distance_buckets() -> Ints:
    """Return the bucket of each signed distance, up to the last boundary in both directions."""
    distances = np.arange(-_DISTANCE_BOUNDARIES[-1], _DISTANCE_BOUNDARIES[-1] + 1)
    magnitudes = np.digitize(abs(distances), _DISTANCE_BOUNDARIES)
    buckets: Ints = len(_DISTANCE_BOUNDARIES) + np.sign(distances) * magnitudes
    return buckets


class _RoleVectors(NamedTuple):
    """Each token's vector in each role: (token_count + 1, mlp_size), with the root's row last."""

    arc_dependent: Tensor
    arc_head: Tensor
    relation_dependent: Tensor
    relation_head: Tensor


class BiaffineHead(Head):
    """Scores every arc, decodes the maximum spanning tree, and labels its arcs.

    Each dependent also adds a score for the signed distance to its head.

    Args:
        allowed_relations: (2, relation_count): whether a relation may attach to a word, and
            whether it may attach to the root.
    """

    supports_graph_capture = True

    def __init__(
        self, input_size: int, *, mlp_size: int, dropout: float, allowed_relations: Flags
    ) -> None:
        super().__init__()
        self.mlp_size = mlp_size
        self.dropout = dropout
        buckets = torch.from_numpy(_compute_distance_buckets())
        self.distance_buckets = nn.Buffer(buckets, persistent=False)
        penalties = np.where(allowed_relations, np.float32(0), _MASKED_SCORE)
        self.relation_penalties = nn.Buffer(torch.from_numpy(penalties), persistent=False)
        self.root = nn.Parameter(torch.empty(1, input_size).normal_(0, 0.1))
        self.roles = Linear(input_size, 4 * mlp_size)
        self.arc = Linear(mlp_size, mlp_size)
        nn.init.zeros_(self.arc.weight)
        self.distance = Linear(mlp_size, _BUCKET_COUNT)
        self.distance.weight.data.normal_(0, 0.5)
        self.relation = Linear(3 * mlp_size, allowed_relations.shape[1])

    def compute_loss_terms(
        self,
        states: Tensor,
        layout: SequenceLayout,
        targets: Mapping[str, Tensor],
        random_state: StepRandomState,
    ) -> LossTerms:
        """Return each token's negative log-likelihood of its gold head and relation."""
        roles = self._project_roles(states, random_state)
        arc_scores = self._score_arcs(roles, layout)
        arc_losses = nn.functional.cross_entropy(arc_scores, targets["heads"], reduction="none")
        relation_scores = self._score_relations(roles, targets["heads"], layout)
        relation_losses = nn.functional.cross_entropy(
            relation_scores, targets["relations"], reduction="none"
        )
        return LossTerms(arc_losses + relation_losses, layout.sequence_indices)

    def predict(self, states: Tensor, layout: SequenceLayout) -> HeadOutput:
        """Decode a single-root tree per sentence. The confidence is P(head) * P(relation)."""
        roles = self._project_roles(states, NO_DROPOUT)
        arc_scores = self._score_arcs(roles, layout).log_softmax(1)
        host_heads = decode_trees(to_numpy(arc_scores), layout.packed.lengths)
        heads = copy_to_device(host_heads, states.device)
        head_probabilities = arc_scores.gather(1, heads[:, None])[:, 0].exp()

        relation_scores = self._score_relations(roles, heads, layout)
        relation_probabilities, relations = relation_scores.softmax(1).max(1)
        labels = {"heads": torch.from_numpy(host_heads), "relations": relations.cpu()}
        return HeadOutput(labels, (head_probabilities * relation_probabilities).cpu())

    def _project_roles(self, states: Tensor, random_state: StepRandomState) -> _RoleVectors:
        """Project `states` (token_count, input_size) and the root into the four roles."""
        projected = self.roles(torch.cat([states, self.root]))
        activated = nn.functional.leaky_relu(projected, 0.1)
        return _RoleVectors(*random_state.dropout(activated, self.dropout).chunk(4, 1))

    def _score_arcs(self, roles: _RoleVectors, layout: SequenceLayout) -> Tensor:
        """Return the logits of each token's head: (token_count, 1 + max_length)."""
        queries = self.arc(roles.arc_dependent[:-1]) * self.mlp_size**-0.5
        bucket_scores = self.distance(queries)
        return ops.score_arcs(queries, roles.arc_head, bucket_scores, self.distance_buckets, layout)

    def _score_relations(
        self, roles: _RoleVectors, heads: Tensor, layout: SequenceLayout
    ) -> Tensor:
        """Return the logits (token_count, relation_count) of the arcs from `heads`.

        The biaffine form is diagonal, which costs a hundredth of the full form.
        """
        is_root_arc = heads == 0
        word_rows = layout.starts.index_select(0, layout.sequence_indices) + heads - 1
        head_rows = word_rows.masked_fill_(is_root_arc, len(heads))
        dependent_vectors = roles.relation_dependent[:-1]
        head_vectors = roles.relation_head.index_select(0, head_rows)
        features = torch.cat([dependent_vectors, head_vectors, dependent_vectors * head_vectors], 1)
        scores: Tensor = self.relation(features)
        return scores + self.relation_penalties.index_select(0, is_root_arc.long())
