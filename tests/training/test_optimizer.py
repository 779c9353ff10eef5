"""The optimizer, compared with PyTorch's."""

import pytest
import torch

from mojiscope.tasks.registry import TASKS
from mojiscope.training.optimizer import Optimizer


def make_parameters():
    return {
        name: torch.linspace(-1, 1, 12).view(4, 3).requires_grad_() for name in ("dense", "table")
    }


def backpropagate_loss(parameters, scale, *, sparse):
    rows = torch.nn.functional.embedding(
        torch.tensor([0, 2, 2]), parameters["table"], sparse=sparse
    )
    loss = scale * (parameters["dense"].sin().sum() + rows.square().sum())
    loss.backward()


@pytest.mark.parametrize("name", ["adam", "sgd"])
def test_optimizer_matches_pytorch(name):
    preset = TASKS["tagger"].presets["default"]
    settings = preset.apply_overrides({"optimizer": name, "weight_decay": 0.1})
    actual = make_parameters()
    expected = make_parameters()
    optimizer = Optimizer(actual, settings)
    if name == "adam":
        betas = 0.9, settings.beta2
        reference = torch.optim.AdamW(expected.values(), 0.1, betas, weight_decay=0.1)
    else:
        reference = torch.optim.SGD(expected.values(), 0.1)

    for scale in 0.01, 5, 1:
        backpropagate_loss(actual, scale, sparse=True)
        assert optimizer.step(0.1)
        backpropagate_loss(expected, scale, sparse=False)
        torch.nn.utils.clip_grad_norm_(expected.values(), settings.clip)
        reference.step()
        reference.zero_grad()

    torch.testing.assert_close(actual["dense"], expected["dense"])
    torch.testing.assert_close(actual["table"][::2], expected["table"][::2])
    # Rows without a gradient get no weight decay.
    assert torch.equal(actual["table"][1::2], make_parameters()["table"][1::2])
