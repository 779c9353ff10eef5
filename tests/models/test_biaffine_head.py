"""`BiaffineHead`: its loss and its predictions against each other and across batches."""

import numpy as np
import pytest
import torch
from backend_helpers import backend, make_layout
from tree_helpers import is_single_root_tree

from mojiscope.models.heads.biaffine import BiaffineHead
from mojiscope.ops.layout import SequenceLayout
from mojiscope.ops.random_state import NO_DROPOUT

__all__ = ["backend"]

LENGTHS = [4, 1, 30]
ROOT_RELATION = 2
ALLOWED_RELATIONS = np.array([[True, True, False], [False, False, True]])


@pytest.fixture
def head(backend):
    torch.manual_seed(0)
    head = BiaffineHead(6, mlp_size=5, dropout=0.5, allowed_relations=ALLOWED_RELATIONS)
    torch.nn.init.normal_(head.arc.weight)
    return head.to(backend.device)


@pytest.fixture
def states(backend, head):
    return torch.randn(sum(LENGTHS), 6).to(backend.device)


def compute_losses(head, states, layout, labels):
    targets = {key: values.to(states.device) for key, values in labels.items()}
    return head.compute_loss_terms(states, layout, targets, NO_DROPOUT).values.cpu()


@torch.no_grad()
def test_predict_returns_trees_with_allowed_relations(head, states):
    labels, _ = head.predict(states, make_layout(LENGTHS, states.device))
    assert all(is_single_root_tree(heads.numpy()) for heads in labels["heads"].split(LENGTHS))
    assert torch.equal(labels["relations"] == ROOT_RELATION, labels["heads"] == 0)


@torch.no_grad()
def test_loss_of_prediction_matches_confidence(head, states):
    layout = make_layout(LENGTHS, states.device)
    labels, confidence = head.predict(states, layout)
    torch.testing.assert_close(compute_losses(head, states, layout, labels), -confidence.log())


@torch.no_grad()
def test_predict_ignores_other_sentences(head, states):
    _, confidence = head.predict(states, make_layout(LENGTHS, states.device))
    expected = [
        head.predict(sentence, make_layout([len(sentence)], states.device)).confidence
        for sentence in states.split(LENGTHS)
    ]
    torch.testing.assert_close(confidence, torch.cat(expected))


def test_loss_of_fillers_is_finite_with_static_layout(head, states):
    layout = make_layout(LENGTHS, states.device)
    static_layout = SequenceLayout(layout.lengths, token_count=sum(LENGTHS), max_length=40)
    labels = dict.fromkeys(["heads", "relations"], torch.zeros(sum(LENGTHS), dtype=torch.int64))
    losses = compute_losses(head, states, static_layout, labels)
    torch.testing.assert_close(losses, compute_losses(head, states, layout, labels))
    gradients = torch.autograd.grad(losses.sum(), list(head.parameters()))
    assert all(tensor.isfinite().all() for tensor in [losses, *gradients])
