"""Dropout and noise."""

import numpy as np
import pytest
import torch
from scipy.stats import kstest

from mojiscope.ops.random_state import NO_DROPOUT, DeviceRandomState, StepRandomState


def test_dropout_matches_rate_and_preserves_mean():
    outputs = StepRandomState(1).dropout(torch.ones(300, 300), 0.25)
    assert (outputs == 0).float().mean().item() == pytest.approx(0.25, abs=0.01)
    assert outputs.mean().item() == pytest.approx(1, abs=0.01)


def test_gaussian_noise_matches_std():
    outputs = StepRandomState(1).add_gaussian_noise(torch.ones(300, 300), 0.5)
    assert outputs.std().item() == pytest.approx(0.5, abs=0.01)


def test_inactive_state_is_identity():
    inputs = torch.ones(3)
    assert NO_DROPOUT.dropout(inputs, 0.5) is inputs
    assert NO_DROPOUT.add_gaussian_noise(inputs, 0.5) is inputs
    assert not NO_DROPOUT.sample_bernoulli(np.ones(3)).any()


def make_device_state(key, device):
    return DeviceRandomState(torch.tensor(key, device=device))


def test_device_state_matches_distributions(backend):
    state = make_device_state(1, backend.device)
    inputs = torch.ones(300, 300, device=backend.device, requires_grad=True)
    outputs = state.dropout(inputs, 0.25)
    assert (outputs == 0).float().mean().item() == pytest.approx(0.25, abs=0.01)
    assert outputs.mean().item() == pytest.approx(1, abs=0.01)
    assert torch.equal(torch.autograd.grad(outputs.sum(), inputs)[0], outputs)
    noisy = state.add_gaussian_noise(inputs, 0.5).numpy(force=True)
    assert kstest((noisy.ravel() - 1) / 0.5, "norm").statistic < 0.01


def test_device_state_masks_are_independent(backend):
    masks = []
    for key in (1, 2):
        state = make_device_state(key, backend.device)
        for _ in range(2):
            masks.extend(state.sample_dropout_mask(0.5, (2, 100, 100), backend.device))
    correlations = torch.stack(masks).flatten(1).corrcoef()
    assert correlations.triu(1).abs().max() < 0.04


def test_device_state_ignores_row_capacity(backend):
    small, large = (
        make_device_state(1, backend.device).sample_dropout_mask(0.5, shape, backend.device)
        for shape in [(2, 5, 7), (2, 90, 7)]
    )
    assert torch.equal(small, large[:, :5])
